"""The times as they were observed, and the events that a model expects among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesresid.cohort import Cohort, Design
from bayesresid.errors import DataError
from bayesresid.families.lifetime import RESIDUAL, SURVIVAL
from bayesresid.inference.compress import Compressor, Nodes
from bayesresid.numerics.arrays import log
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.resample import degrees_of_freedom, total_covariance
from bayesresid.observation.rows import BIASED, Rows
from bayesresid.observation.sample import Sample

FEWEST_EVENTS = 10
#: Stands in for the infinite cumulative hazard at a truncation.
_CERTAIN = 1e4


def why_no_hazard(cohort: Cohort) -> str | None:
    """Why the observed times have no Nelson–Aalen estimate, if they have none."""
    if (_whole_length(cohort) & ~cohort.event).any():
        return (
            "censored whole lengths have no hazard to compare, since longer lifetimes are "
            "censored later; give the time before entry with time_before="
        )
    return None


@dataclass(frozen=True)
class Counts:
    """Each row's part in each cell of time, with the axes (draw, row, cell)."""

    observed: np.ndarray
    expected: np.ndarray
    #: The share of the cell for which the row was at risk.
    at_risk: np.ndarray


@dataclass(frozen=True)
class Observed:
    """Each row is at risk from `entry`, and leaves between `lower` and `upper`.

    Times run from onset where that is known, and otherwise they are the recorded ones. `tails`
    are the rows as if censored, so that their log-likelihood is minus the cumulative hazard.
    """

    tails: Rows
    entry: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Self:
        cohort, rows = sample.cohort, sample.rows
        if reason := why_no_hazard(cohort):
            raise DataError(f"The test is not defined here: {reason}.")
        whole, entry = _whole_length(cohort), cohort.entry_time
        tails = replace(
            rows,
            term=np.select([cohort.design <= Design.BACKWARD, whole], [RESIDUAL, BIASED], SURVIVAL),
            log_time=np.zeros(len(rows)),
            per_mean=np.zeros(len(rows)),
            per_time=None,
            log_upper=None if rows.log_cutoff is None else np.log(entry + cohort.truncation),
            censored=None if rows.censored is None else np.ones(len(rows), bool),
            has_biased=bool(whole.any()),
        )
        return cls(tails, entry, entry + cohort.lower, entry + cohort.upper)

    def __len__(self) -> int:
        return len(self.entry)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(
            self.tails[index], self.entry[index], self.lower[index], self.upper[index]
        )

    @property
    def weight(self) -> np.ndarray:
        return self.tails.weight

    @property
    def event(self) -> np.ndarray:
        return self.upper < np.inf

    @property
    def is_plain(self) -> bool:
        """Whether all rows share one hazard from time 0, and every event's time is exact."""
        exact = np.array_equal(self.lower[self.event], self.upper[self.event])
        return exact and not self.entry.any() and len(self._profiles.rows) == 1

    def grid(self, cells: int, n_events: int) -> np.ndarray:
        """Edges of cells with about equally many events, over the times when many are at risk."""
        if n_events < FEWEST_EVENTS:
            raise DataError(f"The test needs at least {FEWEST_EVENTS} events, not {n_events}.")
        ends, weight = self.upper[self.event], self.weight[self.event]
        # With few events after it, the last edge's residual is skewed and rejects too often.
        shares = np.linspace(0.05, 1 - np.clip(10 / n_events, 0.05, 0.2), cells)
        edges = np.unique(np.quantile(ends, shares, weights=weight, method="inverted_cdf"))
        leaving = np.where(self.event, self.upper, np.nextafter(self.lower, np.inf))
        still_in = np.bincount(np.searchsorted(edges, leaving), self.weight, len(edges) + 1)
        not_yet = np.bincount(np.searchsorted(edges, self.entry), self.weight, len(edges) + 1)
        at_risk = np.cumsum((still_in - not_yet)[::-1])[::-1][1:]
        kept = at_risk > 0.02 * at_risk.max()
        # With late entry the first few at risk would swamp the curve, so it starts after them.
        kept &= np.maximum.accumulate(at_risk) >= 0.25 * at_risk.max()
        edges = edges[kept] if self.entry.any() else np.r_[0.0, edges[kept]]
        if len(edges) < 2:
            raise DataError("The events lie at too few different times to compare two curves.")
        return edges

    def cumulative_hazard(self, models: SurvivalModel, times: np.ndarray) -> np.ndarray:
        """Axes (draw, row, time). Rows that share a hazard are worked out once."""
        profiles = self._profiles
        rows = profiles.rows[np.repeat(np.arange(len(profiles.rows)), len(times))]
        values = _hazard(models, rows, np.tile(times, len(profiles.rows)))
        return values.reshape(len(models), -1, len(times))[:, profiles.original]

    def counts(self, models: SurvivalModel, edges: np.ndarray) -> Counts:
        """Events seen and expected between the edges. An interval's are means, given the model."""
        at_edges = self.cumulative_hazard(models, edges)
        lower = _hazard(models, self.tails, self.lower)[..., None]
        spent = np.minimum(at_edges, lower)
        seen = np.broadcast_to(self.upper[:, None] <= edges, spent.shape).astype(float)
        if (coarse := self.event & (self.lower < self.upper)).any():
            upper = _hazard(models, self.tails[coarse], self.upper[coarse])[..., None]
            width = np.maximum(upper - lower[:, coarse], 1e-8)
            into = np.clip(at_edges[:, coarse] - lower[:, coarse], 0, width)
            into = np.where(seen[:, coarse] == 1, width, into)
            # On the scale of cumulative hazard, the event is a unit exponential cut at `width`.
            seen[:, coarse] = np.expm1(-into) / np.expm1(-width)
            spent[:, coarse] += seen[:, coarse] + into * np.exp(-width) / np.expm1(-width)
        if self.entry.any():
            spent = np.maximum(spent, _hazard(models, self.tails, self.entry)[..., None])
        expected, whole = np.diff(spent), np.diff(at_edges)
        present = (self.entry[:, None] < edges[1:]) & (self.lower[:, None] > edges[:-1])
        at_risk = np.where(whole > 1e-9, expected / np.maximum(whole, 1e-9), present)
        return Counts(np.diff(seen), expected, at_risk)

    @cached_property
    def _profiles(self) -> Nodes:
        return Compressor(self.tails).nodes(panels=1, order=1)


def variation(columns: np.ndarray, cohort: Cohort) -> np.ndarray:
    """The covariance of the weighted totals of centred `columns`, with the axes (column, row)."""
    if cohort.cluster is None:
        return (columns * cohort.weight) @ columns.T
    return total_covariance(columns, cohort)


def multiplier_sums(
    loadings: np.ndarray, cohort: Cohort, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Draws of Σᵢ ξᵢ rᵢ with standard normal ξ, from a root of Σᵢ rᵢ rᵢ′.

    A survey's variance rests on few clusters, so its draws get Student's tails.
    """
    sums = rng.standard_normal((draws, len(loadings))) @ loadings
    if cohort.cluster is None:
        return sums
    freedom = degrees_of_freedom(cohort)
    return sums / np.sqrt(rng.chisquare(freedom, (draws, 1)) / freedom)


def root(products: np.ndarray) -> np.ndarray:
    """R with R′R equal to these sums of products, less any negative part."""
    scale = np.sqrt(np.maximum(np.diag(products), 1e-300))
    scale = np.where(scale > 1e-100, scale, 1.0)
    sizes, axes = np.linalg.eigh(products / np.outer(scale, scale))
    return (axes * np.sqrt(sizes.clip(0))).T * scale


def _hazard(models: SurvivalModel, tails: Rows, times: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.fmin(-models.log_likelihood(replace(tails, log_time=log(times))), _CERTAIN)


def _whole_length(cohort: Cohort) -> np.ndarray:
    return (cohort.design == Design.LENGTH_BIASED) & np.isnan(cohort.time_before)
