"""Validated data, and reading it from files and frames."""

from bayesresid.cohort.cohort import Cohort
from bayesresid.cohort.design import Design
from bayesresid.cohort.formula import formula_columns
from bayesresid.cohort.predictors import Predictors
from bayesresid.cohort.reading import read_cohort

__all__ = ["Cohort", "Design", "Predictors", "formula_columns", "read_cohort"]
