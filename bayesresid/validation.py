"""Checks on an option that is a single value."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

from bayesresid.errors import DataError


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not (isinstance(value, Integral) and int(value) >= least):
        raise DataError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) < float("inf")):
        raise DataError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, valid: Collection[Any]) -> None:
    if value not in list(valid):
        raise DataError(f"{name} must be {' or '.join(map(repr, valid))}, not {value!r}.")


def check_keys(given: Mapping[str, Any], valid: Collection[str], owner: str) -> None:
    if unknown := [key for key in given if key not in valid]:
        raise DataError(f"{owner} has no {unknown[0]!r}. It takes: {', '.join(valid)}.")


def refuse_any(faults: Mapping[str, Any]) -> None:
    """Raise the first message whose condition holds."""
    for message, at_fault in faults.items():
        if at_fault:
            raise DataError(message)
