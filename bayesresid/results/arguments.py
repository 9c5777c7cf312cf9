"""The times and the covariates at which a user asks for a curve."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort.frames import as_frame
from bayesresid.errors import DataError
from bayesresid.results import curves
from bayesresid.results.curves import Curve


def as_numbers(given: Any, name: str, below: float = np.inf) -> np.ndarray:
    try:
        numbers = np.atleast_1d(np.asarray(given, dtype=float))
    except (TypeError, ValueError):
        raise DataError(f"{name} must be a number or a list of numbers, not {given!r}.") from None
    wrong = ~((numbers >= 0) & (numbers < below))
    if numbers.ndim > 1 or not numbers.size:
        raise DataError(f"{name} must be a number or a flat list of at least one number.")
    if wrong.any():
        raise DataError(
            f"{name} must be at least 0 and below {below:g}, not {numbers[wrong][0]:g}."
        )
    return numbers


def as_profiles(newdata: Any) -> pd.DataFrame:
    """A row a curve, each with a label of its own."""
    is_records = isinstance(newdata, list) and all(isinstance(each, Mapping) for each in newdata)
    frame = as_frame(pd.DataFrame(newdata) if is_records else newdata, "newdata")
    if frame.empty:
        raise DataError("newdata has no rows.")
    return (
        frame
        if frame.index.is_unique and frame.index.nlevels == 1
        else frame.reset_index(drop=True)
    )


def round_grid(shown: Iterable[Curve], follow_up: float, points: int) -> np.ndarray:
    """Evenly spaced round times that cover these curves."""
    reach = []
    for curve in shown:
        few = Curve(curve.point, None) if curve.point is not None else curve
        late = few.values(curves.quantile, [0.9]).interval(0.5, mean=False)["estimate"][0]
        reach.append(late if np.isfinite(late) else 0.0)
    # A heavy tail would otherwise squeeze the whole curve against the axis.
    latest = max(reach)
    end = np.clip(follow_up, latest, 3 * latest) if latest else follow_up
    unit = 10 ** np.floor(np.log10(end / (points - 1)))
    step = next(
        each for each in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if each * unit * (points - 1) >= end
    )
    return np.array([float(f"{k * step * unit:.12g}") for k in range(points)])
