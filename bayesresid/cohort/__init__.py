"""Validated data, and reading it from files and frames."""

from bayesresid.cohort.cohort import Cohort
from bayesresid.cohort.design import Design

__all__ = ["Cohort", "Design"]
