"""The exits that were seen, as the likelihood of their causes reads them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesresid.cohort.schemes import Law
from bayesresid.inference.gauss import codes
from bayesresid.inference.variational import Draws
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.causes.bins import Bins, bin_masses
from bayesresid.results.causes.logits import Logits, columns_of
from bayesresid.results.population import Predictors, at_rows

_RUN = 250
#: The gradient is averaged over draws until about this many exits × draws are reached.
_EVALUATIONS, _MOST_PAIRS = 4000, 16


@dataclass(frozen=True)
class Exits:
    """Exits that are alike in their time and covariates share a row. Rows are in order of time."""

    spec: ModelSpec
    bins: Bins
    #: The lifetime under which a time from entry is spread over the bins.
    model: SurvivalModel
    #: `Bins.chances` for each kind of time, and each row's kind.
    chances: np.ndarray
    kind: np.ndarray
    #: A row of the cohort that each row is like.
    example: np.ndarray
    #: With the axes (row, cause).
    counts: np.ndarray

    @classmethod
    def of(cls, spec: ModelSpec, bins: Bins, model: SurvivalModel) -> tuple[Self, np.ndarray]:
        """With each of the cohort's rows' place among them, which is −1 if it shows no cause."""
        cohort, seen = spec.cohort, spec.rows.seen
        assert cohort.cause is not None
        before_start = (seen.law != Law.RESIDUAL) & (seen.upper < spec.start)
        rows = np.flatnonzero((cohort.cause >= 0) & ~before_start)
        rows = rows[np.argsort(seen.lower[rows], kind="stable")]
        law, lower, upper, weight = (
            x[rows] for x in (seen.law, seen.lower, seen.upper, seen.weight)
        )
        kind = codes(law, bins.holding(lower), bins.holding(upper), lower == upper)
        low, high = (
            np.bincount(kind, weight * x) / np.bincount(kind, weight) for x in (lower, upper)
        )
        chances = bins.chances(law[np.unique(kind, return_index=True)[1]], low, high, cohort)
        columns = (x for each in seen.covariates.values() for x in np.atleast_2d(each[..., rows]))
        row = codes(kind, *columns)
        first = np.unique(row, return_index=True)[1]
        counts = np.zeros((len(first), len(cohort.causes)))
        np.add.at(counts, (row, cohort.cause[rows]), weight)
        place = np.full(len(cohort), -1)
        place[rows] = row
        return cls(spec, bins, model, chances, kind[first], rows[first], counts), place

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self, kind=self.kind[rows], example=self.example[rows], counts=self.counts[rows]
        )

    def sample(self, most: int) -> Self:
        """About this many rows, weighted to stand for all. Rare causes and covariates are kept."""
        if len(self) <= most:
            return self
        size = self.counts @ (1 / np.maximum(self.counts.sum(0), 1e-300))
        size = size * (1 + sum((x**2).sum(0) for x in self.predictors.values() if x.ndim > 1))
        rows, times = systematic(size, most)
        taken = self[rows]
        return replace(taken, counts=taken.counts * times[:, None])

    @cached_property
    def predictors(self) -> Predictors:
        return at_rows(self.spec.rows.covariates, self.example)

    @property
    def columns(self) -> np.ndarray:
        columns = columns_of(self.spec, self.predictors)
        return np.broadcast_to(columns, (len(self), columns.shape[1]))

    def weights(self, model: SurvivalModel) -> np.ndarray:
        """The chance that each row's lifetime is in each bin, with the axes (draw, row, bin)."""
        weights = self.chances[self.kind] * bin_masses(model, self.bins.edges, self.predictors)
        if (rate := self.spec.cohort.onset_rate) and "growth" in model.effects:
            edges = self.bins.edges
            middles = np.minimum((edges + np.r_[edges[1:], edges[-1]]) / 2, rate.horizon)
            weights *= np.exp(np.clip((rate.growth - model.effects["growth"]) * middles, -50, 50))
        return weights / weights.sum(-1, keepdims=True)

    def scores(
        self, logits: Logits, draws: Draws
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each run of rows, its counts and `Logits.scores`."""
        pairs = int(np.clip(_EVALUATIONS // (2 * len(self)), 1, _MOST_PAIRS))
        for run, weights, bins in self._runs:
            yield run.counts, *logits.scores(draws(2 * pairs), run.columns, weights, bins)

    def slopes(self, logits: Logits, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood's gradient and Fisher information, averaged over draws."""
        size = len(logits.column) * (logits.causes - 1)
        gradient, information = np.zeros(size), np.zeros((size, size))
        for counts, chances, scores in self.scores(logits, draws):
            gradient += np.tensordot(counts, scores.mean(0))
            information += fisher(counts.sum(1)[:, None] * chances / len(chances), scores)
        return gradient, information

    @cached_property
    def _runs(self) -> list[tuple[Self, np.ndarray, slice]]:
        """Runs of rows, each with its weights on only the bins that it reaches."""
        found = []
        for start in range(0, len(self), _RUN):
            run = self[start : start + _RUN]
            (weights,) = run.weights(self.model)
            reached = np.flatnonzero(weights.any(0))
            bins = slice(reached[0], reached[-1] + 1)
            found.append((run, weights[:, bins].copy(), bins))
        return found


def fisher(expected: np.ndarray, scores: np.ndarray) -> np.ndarray:
    rooted = (scores * np.sqrt(expected)[..., None]).reshape(-1, scores.shape[-1])
    return rooted.T @ rooted


def systematic(size: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows picked in proportion to their size, and how many rows each then stands for."""
    step = size.sum() / count
    picked = np.searchsorted(size.cumsum(), (np.arange(count) + 0.5) * step)
    rows, times = np.unique(picked, return_counts=True)
    return rows, times * step / size[rows]
