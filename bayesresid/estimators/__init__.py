"""The Bayesian estimators: the stack and the mixture."""
