"""A validated sample of lifetimes."""

from __future__ import annotations

import hashlib
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayesresid.cohort.coarsening import Spans
from bayesresid.cohort.columns import (
    Flags,
    Floats,
    Origin,
    as_floats,
    check_rows,
    counted,
    numbers,
    vector,
)
from bayesresid.cohort.description import describe
from bayesresid.cohort.design import Design, design_named, onsets, weighting
from bayesresid.cohort.events import event_flags
from bayesresid.cohort.frames import covariate_frame
from bayesresid.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ARRAYS = (
    *("time", "event", "lower", "upper", "time_before", "truncation", "design"),
    *("counts", "weights", "stratum", "cluster"),
)


class Cohort:
    """Times, event flags and how they were sampled, checked once and then immutable.

    Parameters
    ----------
    time
        The time of each row's event or censoring, or the start of its interval.
    event
        1 where the event was seen and 0 where the row is censored; ``True`` if nobody is censored.
        It may be left out with `upper`, and for backward rows.
    event_value
        The value, or values, that mean the event, in any other coding.
    upper
        The end of each row's interval: blank or infinite where it is right-censored.
    design
        "forward", "backward", "length-biased" or "incident", for all rows or for each.
    time_before
        The time from onset to entry, blank where it is unknown.
    rounding, resolution
        Times were rounded "down", "up" or to the "nearest" multiple of `resolution` (default 1),
        which may differ by row.
    censor_at, truncate_at
        Censor the rows that outlast a cut-off; or drop those at or beyond it, and condition on it.
    counts
        How many people each row stands for.
    weights, strata, clusters
        A survey's design. The scale of the weights does not matter.
    covariates
        A data frame with a row for each time, matched by position.
    unit
        A label for the time unit, such as "years".
    origin
        The columns and rows that errors should name; `read_cohort` supplies it.

    Examples
    --------
    >>> cohort = Cohort([0, 2, 3, 5], [1, 1, 0, 1], unit="years")
    >>> cohort.size, cohort.n_events
    (4, 3)
    >>> cohort.lower, cohort.upper
    (array([0., 2., 3., 5.]), array([ 1.,  2., inf,  5.]))
    """

    time: Floats
    event: Flags
    lower: Floats
    """The likelihood reads a row as lying in [lower, upper), or as exact where they are equal."""
    upper: Floats
    time_before: Floats
    truncation: Floats
    design: NDArray[np.int8]
    counts: Floats
    weights: Floats | None
    stratum: NDArray[np.int64] | None
    cluster: NDArray[np.int64] | None
    unit: str | None
    notes: tuple[str, ...]
    """What was done to the rows in reading them."""
    _covariates: pd.DataFrame | None

    def __init__(
        self,
        time: ArrayLike,
        event: ArrayLike | None = None,
        *,
        event_value: Any = None,
        upper: ArrayLike | None = None,
        design: ArrayLike = "forward",
        time_before: ArrayLike | None = None,
        rounding: str | None = None,
        resolution: ArrayLike | None = None,
        censor_at: float | None = None,
        truncate_at: float | None = None,
        counts: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        covariates: Any = None,
        unit: str | None = None,
        origin: Origin | None = None,
    ) -> None:
        origin = origin or Origin()
        times = numbers(time, "time", origin)
        n = len(times)
        if n == 0:
            raise DataError("There are no rows. Give at least one time.")
        check_rows(n)
        designs, before, onset_notes = onsets(design, time_before, origin, n)
        ends = (
            None if upper is None else as_floats(vector(upper, "upper", origin, n), "upper", origin)
        )
        flags, event_notes = event_flags(
            event,
            event_value,
            origin,
            implied=np.ones(n, bool) if ends is None else np.isfinite(ends),
            optional=(designs == Design.BACKWARD) | (ends is not None),
        )

        spans = Spans.recorded(times, flags, ends, origin)
        if rounding is not None or resolution is not None:
            spans.round(rounding, resolution)
        if truncate_at is not None:
            spans.truncate(truncate_at)
        if censor_at is not None:
            spans.censor(censor_at)
        spans.close()

        state = {
            name: getattr(spans, name) for name in ("time", "event", "lower", "upper", "truncation")
        }
        state |= {"time_before": before, "design": designs}
        state |= weighting(counts, weights, strata, clusters, origin, n)
        state["_covariates"] = covariate_frame(covariates, n)
        notes = [*origin.notes, *event_notes, *onset_notes, *spans.notes]
        empty = (state["counts"] == 0) | (False if weights is None else state["weights"] == 0)
        if empty.any():
            notes.append(f"Dropped {counted(empty.sum(), 'row')} with a count or weight of 0.")
        if not (kept := spans.kept & ~empty).all():
            state = _rows_of(state, np.flatnonzero(kept))
        if not state["event"].any():
            raise DataError(
                f"{origin.name('event')} marks no events among the {counted(kept.sum(), 'row')} "
                "kept, and censored rows alone cannot give a curve. Check its coding "
                "(event_value=) and any cut-off."
            )
        self.__setstate__(
            state | {"unit": None if unit is None else str(unit), "notes": tuple(notes)}
        )

    def __len__(self) -> int:
        return len(self.time)

    @property
    def covariates(self) -> pd.DataFrame:
        """A copy of the other columns, with a row for each time."""
        import pandas as pd

        if self._covariates is None:
            return pd.DataFrame(index=pd.RangeIndex(len(self)))
        return self._covariates.copy()

    @cached_property
    def size(self) -> int:
        """The number of people."""
        return int(self.counts.sum())

    @cached_property
    def n_events(self) -> int:
        """The number of people whose event was seen."""
        return int(self.counts[self.event].sum())

    @cached_property
    def weight(self) -> Floats:
        """Each row's weight in the likelihood: counts × survey weights, adding up to `size`."""
        if self.weights is None:
            return self.counts
        weight = self.counts * (self.weights / self.weights.max())
        weight *= self.size / weight.sum()
        weight.flags.writeable = False
        return weight

    @property
    def entry_time(self) -> Floats:
        """Where each row's time starts: at `time_before` if the design uses that, and else at 0."""
        return np.where(self.design == Design.LENGTH_BIASED, np.nan_to_num(self.time_before), 0.0)

    @property
    def midpoints(self) -> Floats:
        """One time a row, for methods that cannot read an interval."""
        return np.where(self.event, (self.lower + self.upper) / 2, self.lower)

    @cached_property
    def scale(self) -> float:
        """A typical time: weighted total time over weighted events, with intervals at midpoints."""
        # A fold or a resample may hold no event, or no time.
        total = (self.weight * self.midpoints).sum()
        return float(total / (self.weight[self.event].sum() or 1.0)) or 1.0

    @cached_property
    def follow_up(self) -> float:
        """The largest finite time that any row reached, from onset where the design uses that."""
        return float((self.entry_time + np.where(self.event, self.upper, self.lower)).max())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of what the likelihood reads, to tell whether two fits saw the same rows."""
        onset = np.where(self.design == Design.LENGTH_BIASED, self.time_before, np.nan)
        parts = [self.lower, self.upper, np.nan_to_num(onset, nan=-1), self.truncation, self.design]
        # Single precision hides the rounding error left by a change in the weights' scale.
        parts += [self.counts, self.weight.astype(np.float32)]
        digest = hashlib.sha256()
        for part in (*parts, self.stratum, self.cluster):
            if part is not None:
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()[:32]

    def take(self, indices: ArrayLike) -> Cohort:
        """The rows at these positions (repeats allowed), or under this mask, without new checks."""
        rows = np.asarray(indices)
        rows = np.arange(len(self))[rows] if rows.dtype == bool else rows.astype(np.intp)
        return self.from_state(_rows_of(self.__getstate__(), rows) | {"notes": ()})

    def with_design(self, design: str) -> Cohort:
        """The same people with their known onsets ignored ("forward") or used ("length-biased")."""
        target = design_named(design)
        if target not in (Design.FORWARD, Design.LENGTH_BIASED):
            raise DataError(f'with_design takes "forward" or "length-biased", not {design!r}.')
        known = ~np.isnan(self.time_before)
        if target == Design.LENGTH_BIASED and not known.any():
            raise DataError("No onset is known. Give the time before entry with time_before=.")
        if target == Design.FORWARD and (self.design[~known] == Design.LENGTH_BIASED).any():
            raise DataError(
                "A whole length from onset does not tell the residual time. Give the time from "
                "entry, with the time before entry as time_before=."
            )
        designs = np.where(known, target, self.design).astype(np.int8)
        return self.replace(design=designs)

    def replace(self, **state: Any) -> Cohort:
        """A copy with these attributes, which are not checked."""
        return self.from_state(self.__getstate__() | state)

    def describe(self) -> str:
        """How the data were read, in a few sentences."""
        return describe(self)

    def __repr__(self) -> str:
        return self.describe()

    def to_dataset(self) -> xr.Dataset:
        """The whole cohort as plain arrays and text, ready for netCDF."""
        from bayesresid.cohort.storage import to_dataset

        return to_dataset(self.__getstate__(), self.describe())

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Cohort:
        """The cohort that `to_dataset` stored."""
        from bayesresid.cohort.storage import from_dataset

        return cls.from_state(from_dataset(dataset))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Cohort:
        cohort = object.__new__(cls)
        cohort.__setstate__(state)
        return cohort

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*ARRAYS, "_covariates", "unit", "notes")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name in ARRAYS:
            if state[name] is not None:
                state[name].flags.writeable = False
        self.__dict__.update(state)

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError("A Cohort cannot be changed. Make a new one.")

    __delattr__ = __setattr__


def _rows_of(state: dict[str, Any], rows: NDArray[np.intp]) -> dict[str, Any]:
    taken = state | {name: state[name][rows] for name in ARRAYS if state[name] is not None}
    if state["_covariates"] is not None:
        taken["_covariates"] = state["_covariates"].take(rows).reset_index(drop=True)
    return taken
