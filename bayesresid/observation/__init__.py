"""How a lifetime is seen: designs, censoring, truncation, covariates and cure."""
