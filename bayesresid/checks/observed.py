"""The times as they were observed, and the events that a model expects among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesresid.checks.fitted import CHECK_NODES
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.inference.gauss import codes
from bayesresid.inference.merging import covariate_rows
from bayesresid.nonparametric.rows import tail_sums
from bayesresid.observation.factors import Factors
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import SurveyDesign

FEWEST_EVENTS = 10
#: Stands in for the infinite cumulative hazard at a truncation.
_CERTAIN = 1e4


def require_events(cohort: Cohort) -> None:
    if (count := cohort.n_events) < FEWEST_EVENTS:
        what = "events" if cohort.any("followed") else "observed times"
        raise DataError(f"The test needs at least {FEWEST_EVENTS} {what}, not {count}.")


def degrees_of_freedom(cohort: Cohort) -> float:
    """Those of a variance, which in a survey can rest on few clusters."""
    return SurveyDesign.of(cohort).degrees_of_freedom() if cohort.is_survey else np.inf


def may_be_heaped(cohort: Cohort) -> bool:
    """Whether times that are read as exact are tied so often that they may have been rounded."""
    exact = cohort.lower == cohort.upper
    people = cohort.counts[exact].sum()
    return bool(people > cohort.n_events / 2 and len(np.unique(cohort.lower[exact])) < 0.8 * people)


def why_no_hazard(cohort: Cohort) -> str | None:
    """Why the observed times have no Nelson–Aalen estimate, if they have none."""
    if (cohort.trait("whole_length") & ~cohort.event & ~cohort.cut_off).any():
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
    are the chances of outlasting a time, whose logs fall as the cumulative hazard rises.
    """

    tails: Factors
    entry: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        cohort = spec.cohort
        if reason := why_no_hazard(cohort):
            raise DataError(f"The test is not defined here: {reason}.")
        require_events(cohort)
        onset, zeros = cohort.entry_time, np.zeros(len(cohort))
        tails = replace(
            spec.rows.seen.within(nodes=CHECK_NODES),
            law=cohort.trait("law"),
            lower=zeros,
            upper=onset + cohort.truncation,
            onset_width=zeros,
        )
        return cls(tails, onset + cohort.start, onset + cohort.lower, onset + cohort.upper)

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
        return exact and not self.entry.any() and len(self._profiles[0]) == 1

    def grid(self, cells: int, n_events: int, first: float = 0.05) -> np.ndarray:
        """Edges of cells with about equally many events, over the times when many are at risk."""
        ends, weight = self.upper[self.event], self.weight[self.event]
        # With few events after it, the last edge's residual is skewed and rejects too often.
        shares = np.linspace(first, 1 - np.clip(10 / n_events, 0.05, 0.2), cells)
        edges = np.unique(np.quantile(ends, shares, weights=weight, method="inverted_cdf"))
        leaving = np.where(self.event, self.upper, np.nextafter(self.lower, np.inf))
        still_in = np.bincount(np.searchsorted(edges, leaving), self.weight, len(edges) + 1)
        not_yet = np.bincount(np.searchsorted(edges, self.entry), self.weight, len(edges) + 1)
        at_risk = tail_sums(still_in - not_yet)[1:]
        kept = at_risk > 0.02 * at_risk.max()
        # With late entry the first few at risk would swamp the curve, so it starts after them.
        kept &= np.maximum.accumulate(at_risk) >= 0.25 * at_risk.max()
        edges = edges[kept] if np.ptp(self.entry) else np.union1d(self.entry[0], edges[kept])
        if len(edges) < 2:
            raise DataError("There are too few different times to compare two curves.")
        return edges

    def cumulative_hazard(self, models: SurvivalModel, times: np.ndarray) -> np.ndarray:
        """Axes (draw, row, time). Rows that share a hazard are worked out once."""
        first, profile = self._profiles
        values = _hazard(
            models, self.tails[np.repeat(first, len(times))], np.tile(times, len(first))
        )
        return values.reshape(len(models), -1, len(times))[:, profile]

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
    def _profiles(self) -> tuple[np.ndarray, np.ndarray]:
        """One row of each hazard, and which of them each row has."""
        profile = codes(self.tails.law, self.tails.upper, *covariate_rows(self.tails))
        return np.unique(profile, return_index=True)[1], profile


def largest_multiplier_sums(
    loadings: np.ndarray, cohort: Cohort, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Draws of max |Σᵢ ξᵢ rᵢ| with standard normal ξ, from a root of Σᵢ rᵢ rᵢ′.

    A survey's variance rests on few clusters, so its draws get Student's tails.
    """
    largest = np.abs(rng.standard_normal((draws, len(loadings))) @ loadings).max(1)
    if not cohort.is_survey:
        return largest
    freedom = degrees_of_freedom(cohort)
    return largest / np.sqrt(rng.chisquare(freedom, draws) / freedom)


def simulated_p_value(statistic: float, simulated: np.ndarray) -> float:
    return (1 + int(np.sum(simulated >= statistic))) / (1 + len(simulated))


def matrix_root(products: np.ndarray) -> np.ndarray:
    """R with R′R equal to these sums of products, less any negative part."""
    scale = np.sqrt(np.maximum(np.diag(products), 1e-300))
    scale = np.where(scale > 1e-100, scale, 1.0)
    sizes, axes = np.linalg.eigh(products / np.outer(scale, scale))
    return (axes * np.sqrt(sizes.clip(0))).T * scale


def _hazard(models: SurvivalModel, tails: Factors, times: np.ndarray) -> np.ndarray:
    """The cumulative hazard, but for a constant of each row's own."""
    possible = times < tails.upper
    logs = models.log_chances(replace(tails, lower=np.where(possible, times, 0.0)))
    return np.where(possible, np.fmin(-logs, _CERTAIN), _CERTAIN)
