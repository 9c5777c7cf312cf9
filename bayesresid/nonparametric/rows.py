"""Rows as plain arrays. Their times and events come from a `Cohort`, which has checked them."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesresid.errors import DataError

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.intp]


def row_weights(weight: ArrayLike | None, rows: int) -> Floats:
    """A weight for each row: 1 unless given. Resampling or reweighting may have spoilt them."""
    if weight is None:
        return np.ones(rows)
    weight = np.asarray(weight, dtype=float)
    if not np.isfinite(weight).all():
        raise DataError("Some rows have an infinite or missing weight.")
    if not weight.any():
        raise DataError("Every weight is zero. Give at least one row a positive weight.")
    return weight


def censored_rows(
    time: ArrayLike, event: ArrayLike, weight: ArrayLike | None
) -> tuple[Floats, Flags, Floats]:
    """Right-censored rows as arrays of one length."""
    time = np.asarray(time, dtype=float)
    return time, np.asarray(event, dtype=bool), row_weights(weight, time.size)


def tail_sums(values: Floats) -> Floats:
    """The sum of each row and all that follow it."""
    return values[::-1].cumsum(axis=0)[::-1]


def freeze_arrays(value: Any, *classes: type) -> None:
    """Make every array read-only, in sequences, mappings, dataclasses and any other `classes`."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, Mapping):
        freeze_arrays(list(value.values()), *classes)
    elif isinstance(value, list | tuple):
        for each in value:
            freeze_arrays(each, *classes)
    elif is_dataclass(value) or isinstance(value, classes):
        freeze_arrays(vars(value), *classes)
