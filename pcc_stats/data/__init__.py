"""Cohorts, and preprocessing that is learned from training patients alone."""
