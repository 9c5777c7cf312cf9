"""Compiled models, data compression, NUTS, optimisation and leave-one-out densities."""
