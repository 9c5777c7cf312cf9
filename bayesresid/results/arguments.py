"""The times and the covariates at which a user asks for a curve."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.cohort import Cohort
from bayesresid.cohort.columns import find_column, listing
from bayesresid.cohort.frames import as_frame
from bayesresid.cohort.labels import label_text, positions_of
from bayesresid.errors import DataError
from bayesresid.results import curves
from bayesresid.results.curves import Curve
from bayesresid.validation import whole_number


def as_numbers(
    given: Any, name: str, below: float = np.inf, above: float = 0.0, infinite: bool = False
) -> np.ndarray:
    try:
        numbers = np.atleast_1d(np.asarray(given, dtype=float))
    except TypeError, ValueError:
        raise DataError(f"{name} must be a number or a list of numbers, not {given!r}.") from None
    wrong = ~((numbers >= above) & ((numbers < below) | infinite))
    if numbers.ndim > 1 or not numbers.size:
        raise DataError(f"{name} must be a number or a flat list of at least one number.")
    if wrong.any():
        raise DataError(
            f"{name} must be at least {above:g} and below {below:g}, not {numbers[wrong][0]:g}."
        )
    return numbers


def as_time(given: Any, name: str) -> float:
    first, *others = as_numbers(given, name)
    if others:
        raise DataError(f"{name} must be one time, not {1 + len(others)}.")
    return first


def as_profiles(newdata: Any) -> pd.DataFrame:
    """A row a curve, each with a label of its own."""
    is_records = isinstance(newdata, list) and all(isinstance(each, Mapping) for each in newdata)
    frame = as_frame(pd.DataFrame(newdata) if is_records else newdata, "newdata")
    if frame.empty:
        raise DataError("newdata has no rows.")
    if frame.index.is_unique and frame.index.nlevels == 1 and frame.index.dtype.kind not in "iu":
        return frame
    labels = pd.Index(
        ", ".join(f"{name} {label_text(value)}" for name, value in row.items())
        for row in frame.to_dict("records")
    )
    return frame.set_axis(labels) if labels.is_unique else frame.reset_index(drop=True)


def everyone_with(cohort: Cohort, used: list[str], profile: pd.DataFrame) -> pd.DataFrame:
    """The cohort's covariates, with everyone given those that the profile names."""
    if unknown := [name for name in profile if not positions_of(name, used)]:
        raise DataError(
            f"The model has no covariate {listing(unknown)}. Name some of {listing(used)}."
        )
    everyone = cohort.keeping(used).covariates
    for name, column in profile.items():
        everyone[find_column(name, used)] = column.iloc[0]
    return everyone


def round_grid(shown: Iterable[Curve], start: float, follow_up: float, points: int) -> np.ndarray:
    """Evenly spaced round times that cover these curves."""
    whole_number("points", points, 2)
    reach = []
    for curve in shown:
        few = Curve(curve.point, None) if curve.point is not None else curve.thinned(1000)
        late = few.values(curves.quantile, [0.9]).interval(0.5, mean=False)["estimate"][0]
        reach.append(late if np.isfinite(late) else 0.0)
    # A heavy tail would otherwise squeeze the whole curve against the axis.
    latest = max(reach)
    end = np.clip(follow_up, latest, 3 * latest) if latest else follow_up
    rough = (end - start) / (points - 1)
    unit = 10 ** np.floor(np.log10(rough))
    step = unit * next(each for each in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if each * unit >= rough)
    first = np.floor(start / step)
    return np.maximum([float(f"{(first + k) * step:.12g}") for k in range(points)], start)
