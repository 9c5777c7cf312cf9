"""The checks on rows that the nonparametric functions share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesresid.errors import DataError

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.intp]


def non_negative(values: ArrayLike, name: str, rows: int | None = None) -> Floats:
    """`values` as a column of finite, non-negative numbers, of length `rows` if that is given."""
    column = np.asarray(values, dtype=float)
    if column.ndim != 1 or column.size == 0 or rows not in (None, column.size):
        raise DataError(f"`{name}` has shape {column.shape}. Give one value for each row.")
    if not (column.min() >= 0 and column.max() < np.inf):
        raise DataError(f"`{name}` has negative, infinite or missing values. Correct those rows.")
    return column


def row_weights(weight: ArrayLike | None, rows: int) -> Floats:
    """A weight for each row: 1 unless given."""
    if weight is None:
        return np.ones(rows)
    weight = non_negative(weight, "weight", rows)
    if not weight.any():
        raise DataError("Every weight is zero. Give at least one row a positive weight.")
    return weight


def censored_rows(
    time: ArrayLike, event: ArrayLike, weight: ArrayLike | None
) -> tuple[Floats, Flags, Floats]:
    """Right-censored rows as arrays of one length."""
    time = non_negative(time, "time")
    codes = non_negative(event, "event", time.size)
    observed = codes == 1
    if (codes != observed).any():
        raise DataError("`event` has values other than 0 and 1. Code an event 1, a censoring 0.")
    return time, observed, row_weights(weight, time.size)


def tail_sums(values: Floats) -> Floats:
    """The sum of each row and all that follow it."""
    return values[::-1].cumsum(axis=0)[::-1]


def freeze_arrays(result: object) -> None:
    """Make a result's arrays read-only, which a frozen dataclass alone does not."""
    for value in vars(result).values():
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
