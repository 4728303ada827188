"""Judging models: thresholds, performance on new patients, and cross-validation."""
