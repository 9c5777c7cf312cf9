"""The times that a model predicts for a cohort's rows, each sampled and recorded as its row was."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.factors import Factors
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.recording import Recording
from bayesresid.observation.rows import Rows

#: Each law is tabulated at this many times: the fewest if every row has its own covariates.
_FEWEST, _MOST = 96, 768
#: Enough nodes, in an integral over the onset, for sums at thousands of draws.
NODES = 48


@dataclass(frozen=True)
class Predictive:
    """The tail of each row's law is tabulated from the likelihood's own factors, and inverted."""

    recording: Recording
    rows: Rows

    @property
    def cohort(self) -> Cohort:
        return self.recording.cohort

    def draw(self, models: SurvivalModel, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """A recorded time and an event flag, with the axes (draw, row)."""
        times = np.empty((len(models), len(self.cohort)))
        for rows, profile, factors in self._tables:
            for block in blocks_of(len(models), max(len(rows), len(factors))):
                some = models[block]
                tails = np.exp(some.log_chances(factors)).reshape(len(some), -1, len(self._times))
                # Rounding error must not make a tail rise.
                flat = np.minimum.accumulate(np.nan_to_num(tails), -1).reshape(len(some), -1)
                times[block, rows] = self._invert(flat, profile * len(self._times), rows, rng)
        return self.recording(times, rng)

    def _invert(
        self, tails: np.ndarray, first: np.ndarray, rows: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Times from entry, within each row's limits. Its table starts at the column `first`."""
        cohort, grid, shape = self.cohort, self._times, (len(tails), len(rows))

        def tail(place: np.ndarray) -> np.ndarray:
            return np.take_along_axis(tails, np.broadcast_to(first + place, shape), 1)

        def tail_at(time: np.ndarray) -> np.ndarray:
            place, part = np.divmod(np.interp(time, grid, np.arange(len(grid))), 1)
            low = place.astype(int)
            return (1 - part) * tail(low) + part * tail(np.minimum(low + 1, len(grid) - 1))

        entry, start, end = (x[rows] for x in (cohort.entry_time, cohort.start, cohort.truncation))
        if (width := self.rows.seen.onset_width[rows]).any():
            # Of an onset's unit, the parts that fewer outlast are less likely.
            parts = entry + width * (np.arange(5)[:, None] - 2) / 5
            rate = cohort.onset_rate or OnsetRate()
            totals = np.cumsum([rate.rate(each) * tail_at(each + start) for each in parts], 0)
            chosen = (totals < rng.random(shape) * totals[-1]).sum(0)
            entry = parts[chosen, np.arange(len(rows))]
        target = rng.uniform(0, 1, shape)
        target = target * tail_at(entry + start) + (1 - target) * tail_at(entry + end) * (
            end < np.inf
        )
        low, high = np.zeros(shape, int), np.full(shape, len(grid) - 1)
        for _ in range(len(grid).bit_length()):
            beyond = tail(middle := (low + high) // 2) >= target
            low, high = np.where(beyond, middle, low), np.where(beyond, high, middle)
        part = (tail(low) - target) / np.maximum(tail(low) - tail(high), 1e-300)
        found = grid[low] + part.clip(0, 1) * (grid[high] - grid[low])
        return np.clip(found - entry, start, np.nextafter(end, 0))

    @cached_property
    def _profiles(self) -> tuple[np.ndarray, np.ndarray]:
        """One row of each law and covariates, and which of them each row has."""
        keys = np.vstack([self.cohort.trait("law"), *self.rows.covariates.values()])
        _, example, profile = np.unique(keys, return_index=True, return_inverse=True, axis=1)
        return example, profile.ravel()

    @cached_property
    def _times(self) -> np.ndarray:
        """Close together where rows enter or end, and even in log time from far below to above."""
        cohort, entry = self.cohort, self.cohort.entry_time
        count = np.clip(_FEWEST * len(cohort) // len(self._profiles[0]), _FEWEST, _MOST)
        seen = np.r_[entry, entry + cohort.midpoints]
        dense = np.quantile(seen[seen > 0], np.linspace(0, 1, count // 3))
        even = np.geomspace(min(dense[1], cohort.scale) / 30, 10 * dense[-1], count // 2)
        far = even[-1] * np.geomspace(1, 1e4, count // 6)
        return np.unique(np.r_[0, dense, even, far].clip(0, cohort.window))

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray, Factors]]:
        return list(self._tabulated())

    def _tabulated(self) -> Iterator[tuple[np.ndarray, np.ndarray, Factors]]:
        """For a few profiles at a time: their rows, each row's profile, and the tails."""
        (example, profile), times = self._profiles, self._times
        seen = replace(self.rows.seen.within(nodes=NODES), law=self.cohort.trait("law"))
        for block in blocks_of(len(example), 25 * len(times)):
            rows = np.flatnonzero((profile >= block.start) & (profile < block.stop))
            tails = seen[np.repeat(example[block], len(times))]
            lower, end = np.resize(times, len(tails)), self.cohort.window or np.inf
            # Equal ends would mean a density.
            lower = np.minimum(lower, end * (1 - 1e-9))
            upper, zeros = np.full(len(tails), end), np.zeros(len(tails))
            tails = replace(tails, lower=lower, upper=upper, onset_width=zeros)
            yield rows, profile[rows] - block.start, tails
