"""Simulated cohorts, and studies that measure the estimators on them."""
