"""Nonparametric estimators and tests, as pure functions of arrays."""
