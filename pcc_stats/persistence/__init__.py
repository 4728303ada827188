"""Saved models: one archive of JSON and arrays."""
