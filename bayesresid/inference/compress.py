"""A ladder of ever finer compressions of a cohort's factors, which ends in the rows themselves."""

from dataclasses import replace

import numpy as np

from bayesresid.inference.gauss import codes
from bayesresid.inference.merging import Merger, covariate_rows
from bayesresid.observation.factors import Factors
from bayesresid.observation.jumps import EXACT
from bayesresid.observation.likelihood import SurvivalModel

#: The largest sd, over a posterior, of the error in log-likelihood. No posterior mean can then be
#: off by more than this many of its sds. The second is for factors that differ in more than their
#: time, whose error fades slowly.
TOLERANCE, _ROUGH_TOLERANCE = 0.01, 0.05
_FEW_PATTERNS = 100
_PILOT_ROWS = 500
#: Up to this many factors with covariates are their own reference.
_OWN_REFERENCE = 30_000
#: Beyond that, the reference's panels end this far from each knot, in log time, over √n.
_BESIDE_KNOTS = np.array([-5, -1.5, 0, 1.5, 5])


class Compressor:
    """Gives factors at any level of detail, or only the distinct ones if it is not `enabled`."""

    def __init__(self, factors: Factors, enabled: bool = True) -> None:
        self.enabled, self._rows = enabled, factors
        factors, self._normaliser = _without_shared_normaliser(factors)
        self._merger = Merger(factors)
        self.distinct = self._normalised(self._merger.distinct)
        self._has_rate = factors.setting.onset_rate is not None
        #: Whether the error fades slowly with the level.
        self.is_rough = self._merger.varied or self._has_rate
        self.tolerance = _ROUGH_TOLERANCE if self.is_rough else TOLERANCE
        self._made: dict[tuple[int, tuple[float, ...]], Factors] = {}

    def lowest_level(self, knots: tuple[float, ...]) -> int:
        """Below 0 where each node costs many terms, or each of many centres has its own."""
        if any(each.ndim == 1 for each in self.distinct.covariates.values()):
            return -1 if knots else -2
        return -1 if self._has_rate else 0

    def at_level(self, level: int, knots: tuple[float, ...], near: SurvivalModel) -> Factors:
        """With covariates, they suit models `near` this one."""
        if not self.enabled:
            return self.distinct
        # Across knots, the integrals over the onset are what limits the accuracy.
        own = level // 2 if knots and self._has_rate and not self._merger.varied else level
        if self.distinct.covariates or (own, knots) not in self._made:
            merged = self._merger.merged(own, knots, near, blur=0.7 ** max(level, 0))
            self._made[own, knots] = self._normalised(merged)
        return self._with_nodes(self._made[own, knots], level)

    def reference(self, level: int, knots: tuple[float, ...], near: SurvivalModel) -> Factors:
        """Factors so much finer than this level's that they show its error."""
        if self._merger.varied and len(self.distinct) <= _OWN_REFERENCE:
            finer = self.distinct
        elif knots and self.distinct.covariates and self.distinct.holds_density.any():
            # Covariates move some rows across the knots, and only nodes as close to them see that.
            reach = _BESIDE_KNOTS / np.sqrt(self.distinct.weight.clip(0).sum())
            beside = tuple(np.outer(knots, np.exp(reach)).ravel())
            finer = self._normalised(self._merger.merged(max(level, 0) + 1, beside, near))
        else:
            finer = self.at_level(max(level, 0) + 2, knots, near)
        return self._with_nodes(finer, level + 4)

    def pilot(self) -> Factors | None:
        """A sample of the rows, from which to find the effects roughly, if they have any."""
        count = len(self._rows) // 2  # with covariates, each row has its own normaliser
        if not (self.enabled and self._rows.covariates and count):
            return None
        rows = np.random.default_rng(0).choice(count, min(count, _PILOT_ROWS), replace=False)
        return self._with_nodes(self._rows[np.r_[rows, count + rows]], 0)

    def is_exact(self, factors: Factors) -> bool:
        return len(factors) == len(self.distinct) and factors.setting.nodes == EXACT

    def _normalised(self, factors: Factors) -> Factors:
        if self._normaliser is None:
            return factors
        copies = self._normaliser[np.zeros(len(factors), np.intp)]
        return factors + replace(copies, weight=-factors.weight, covariates=factors.covariates)

    def _with_nodes(self, factors: Factors, level: int) -> Factors:
        """Integrals over the onset grow finer with the level too."""
        if not self._has_rate:
            return factors
        return factors.within(nodes=min(int(10.7 * 1.5**level), EXACT))


def _without_shared_normaliser(factors: Factors) -> tuple[Factors, Factors | None]:
    """Set apart a normaliser that differs between rows only by their many covariate values.

    It is put back at each compressed row's own covariates. What the rows cannot show of the model
    then cancels exactly, as it does in the rows themselves.
    """
    half = len(factors) // 2
    seen, sampled = factors[:half], replace(factors[half:], covariates={})
    if not (
        factors.covariates and np.array_equal(seen.weight, -sampled.weight) and sampled.all_alike
    ):
        return factors, None
    patterns = codes(*covariate_rows(seen[:2000])).max() + 1
    return (seen, sampled[:1]) if patterns > _FEW_PATTERNS else (factors, None)
