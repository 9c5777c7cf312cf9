"""Checks of a model against its data."""

from bayesresid.checks.table import check

__all__ = ["check"]
