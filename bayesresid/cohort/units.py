"""Units of time, and spans of time as numbers in them."""

from datetime import timedelta
from typing import Any

import numpy as np

from bayesresid.cohort.columns import Origin, listing, vector
from bayesresid.cohort.labels import fold
from bayesresid.errors import DataError

DAY = 86_400.0
_SECONDS = {
    "seconds": 1.0,
    "minutes": 60.0,
    "hours": 3_600.0,
    "days": DAY,
    "weeks": 7 * DAY,
    "months": 365.25 * DAY / 12,
    "years": 365.25 * DAY,
}


def seconds_in(unit: str | None) -> float:
    name = fold(unit).removesuffix("s") + "s"
    if name not in _SECONDS:
        raise DataError(
            f"Dates and spans need unit= to be one of {listing(_SECONDS)}, not {unit!r}."
        )
    return _SECONDS[name]


def in_unit(values: Any, argument: str, origin: Origin, unit: str | None) -> Any:
    """Spans of time as numbers of the unit. Anything else is returned as it is."""
    if isinstance(values, timedelta | np.timedelta64):
        return in_unit([values], argument, origin, unit)[0]
    if np.isscalar(values) or values is None or getattr(values, "ndim", 1) == 0:
        return values
    array = vector(values, argument, origin)
    if array.dtype == object and any(isinstance(x, timedelta | np.timedelta64) for x in array):
        import pandas as pd

        spans = np.array([isinstance(x, timedelta | np.timedelta64) for x in array])
        fix = "Give spans in every row, or numbers in every row."
        origin.refuse(~spans & ~pd.isna(array), argument, "is not a span of time", fix, array)
        array = pd.to_timedelta(pd.Series(array).where(spans)).to_numpy()
    if array.dtype.kind != "m":
        return array
    return array.astype("m8[us]") / np.timedelta64(1, "s") / seconds_in(unit)
