"""Arithmetic that knows nothing of lifetimes: dual numbers, special functions, compilation."""
