"""Survival from onset, from the residual lifetimes of a prevalent cohort."""
