"""Bins of the lifetime, within each of which the causes keep their shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from bayesresid.cohort import Cohort
from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.schemes import Law
from bayesresid.families.lifetime import Lifetime
from bayesresid.observation.effects import Target
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.results.blend import log_survival_at_nodes
from bayesresid.results.population import Predictors

_BINS, _WITHIN = 40, 16
#: The bins cover these normal scores of the lifetime. Prevalent cases reach far into its tail.
_SCORES = np.linspace(-2.8, 4.0, 69)


@dataclass(frozen=True)
class Bins:
    #: Where each bin begins. The last has no end.
    edges: np.ndarray
    #: Each bin's place on a scale of time on which lifetimes have a spread of about 1.
    places: np.ndarray

    @classmethod
    def of(cls, lifetime: Lifetime, start: float) -> Self:
        """The scale is the mean of the normal score and of standardised log time.

        The first spreads out a peak of exits, and the second keeps apart the two sides of a gap.
        """
        logs = np.log(np.clip(lifetime.quantile(ndtr(_SCORES))[0], 1e-100, 1e100))
        early, middle, late = np.interp([-2, 0, 2], _SCORES, logs)
        scale = (_SCORES + np.clip(4 * (logs - middle) / (late - early), -5, 5)) / 2
        places = np.linspace(scale[0], scale[-1], 2 * _BINS + 1)
        return cls(np.r_[start, np.exp(np.interp(places[2:-1:2], scale, logs))], places[1::2])

    def holding(self, times: np.ndarray) -> np.ndarray:
        return np.maximum(np.searchsorted(self.edges, times, "right") - 1, 0)

    def chances(
        self, law: np.ndarray, lower: np.ndarray, upper: np.ndarray, cohort: Cohort
    ) -> np.ndarray:
        """How likely a lifetime in each bin is to give each exit, up to a factor for the exit."""
        rate = cohort.onset_rate or OnsetRate()
        edges = np.r_[self.edges, 2 * max(self.edges[-1], cohort.follow_up)]
        low, high = lower[:, None], upper[:, None]
        # Only the part of a bin that can hold the lifetime is integrated over.
        residual = (law == Law.RESIDUAL)[:, None]
        first, last = (
            np.maximum(edges[:-1], low),
            np.minimum(edges[1:], np.where(residual, np.inf, high)),
        )
        part = np.maximum(last - first, 0)
        times = first[..., None] + part[..., None] * (np.arange(_WITHIN) + 0.5) / _WITHIN
        since_low, since_high = (np.maximum(times - each[..., None], 0) for each in (low, high))
        onsets = np.where(
            (low == high)[..., None],
            rate.rate(since_low),
            rate.cumulative(since_low) - rate.cumulative(since_high),
        )
        onsets = np.where(residual[..., None], onsets, 1.0)
        onsets = np.where((law == Law.WHOLE)[:, None, None], rate.cumulative(times), onsets)
        found = onsets.mean(-1) * part / np.maximum(np.diff(edges), 1e-300)
        known = ~found.any(1)
        found[known, self.holding(lower[known])] = 1.0
        return found / found.max(1, keepdims=True)


def bin_masses(model: SurvivalModel, edges: np.ndarray, predictors: Predictors) -> np.ndarray:
    """The chance that a lifetime ends in each bin, with the axes (draw, row, bin)."""
    stretch, spread = (model.predictor(each, predictors) for each in (Target.TIME, Target.SHAPE))
    stretch = np.zeros((len(model), 1)) if stretch is None else stretch
    survival = np.exp(log_survival_at_nodes(model.lifetime, stretch, spread, edges))
    return np.maximum(-np.diff(survival, axis=1, append=0.0), 1e-150).transpose(0, 2, 1)
