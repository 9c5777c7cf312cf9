"""The PyMC models that are sampled or optimised. Compiled code is keyed on these files."""
