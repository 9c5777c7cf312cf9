"""A few weighted factors whose likelihood is almost that of many.

Factors of one kind differ in their time, and perhaps in their covariates and the width of their
interval. Their logs are smooth in all of those. So Gauss rules sum them along log t − xβ, and at
each node a few points carry the mean, covariance and skewness of the rest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import qr

from bayesresid.inference.cubature import cubature
from bayesresid.inference.gauss import Line, Nodes, codes
from bayesresid.observation.effects import Target
from bayesresid.observation.factors import Factors
from bayesresid.observation.jumps import EXACT
from bayesresid.observation.likelihood import SurvivalModel

#: The largest sd, over a posterior, of the error in log-likelihood. No posterior mean can then be
#: off by more than this many of its sds. The second is for factors that differ in more than their
#: time, whose error fades slowly.
TOLERANCE, _ROUGH_TOLERANCE = 0.01, 0.05
#: Where the shape varies, the slopes are so uncertain that rows cross the knots. That leaves a
#: ripple which only the rows themselves are free of, and which follows no smooth quantity.
_RIPPLE_TOLERANCE = 0.5
#: Up to this many patterns for each covariate get nodes of their own, and twice as many a level.
_PATTERNS = 4
_FEW_PATTERNS = 100
_PILOT_ROWS = 500
#: Rows with more leverage than this are never merged into a mean.
_LEVERAGE = 0.01
#: Up to this many factors with covariates are their own reference.
_OWN_REFERENCE = 30_000
#: Intervals narrower than this, in log log time, act like densities.
_NARROW = -3.0


@dataclass(frozen=True)
class Coordinates:
    """Where factors lie: their `position` in log time, and the log of their width in log time."""

    kind: np.ndarray
    position: np.ndarray
    breadth: np.ndarray

    @classmethod
    def of(cls, factors: Factors) -> Self:
        lower, upper = factors.lower, factors.upper
        from_zero, open_ended, exact = lower == 0, upper == np.inf, lower == upper
        interval = np.flatnonzero(~(from_zero | open_ended | exact))
        position = np.log(np.where(from_zero, np.where(open_ended, 1.0, upper), lower))
        breadth = np.zeros(len(factors))
        breadth[interval] = np.log(np.log(upper[interval] / lower[interval]))
        position[interval] += np.exp(breadth[interval]) / 2
        form = from_zero + np.int8(2) * open_ended + np.int8(4) * exact + np.int8(8) * factors.law
        return cls(codes(form, factors.weight < 0, factors.onset_width), position, breadth)


def placed(like: Factors, position: np.ndarray, breadth: np.ndarray, weight: np.ndarray) -> Factors:
    """Factors of these kinds at other coordinates."""
    from_zero, open_ended = like.lower == 0, like.upper == np.inf
    half = np.where(from_zero | open_ended | (like.lower == like.upper), 0, np.exp(breadth) / 2)
    lower = np.where(from_zero, 0.0, np.exp(position - half))
    upper = np.where(open_ended, np.inf, np.exp(position + half))
    return replace(like, lower=lower, upper=upper, weight=weight)


def covariate_rows(factors: Factors) -> list[np.ndarray]:
    return [row for each in factors.covariates.values() for row in np.atleast_2d(each)]


class Compressor:
    """Merges equal factors once, and then gives fewer at any level of detail.

    The levels end in the distinct factors themselves, which is all that it gives if not `enabled`.
    """

    def __init__(self, factors: Factors, enabled: bool = True) -> None:
        self._rows = factors
        factors, self._normaliser = _without_shared_normaliser(factors)
        self.enabled, at = enabled, Coordinates.of(factors)
        kind = codes(at.kind, at.breadth, *covariate_rows(factors))
        line = Line(at.position, factors.weight, kind)
        first, self._line = line.first, line.of_distinct()
        self._merged = replace(factors[first], weight=line.weight)
        self.distinct = self._normalised(self._merged)
        self._at = Coordinates(at.kind[first], at.position[first], at.breadth[first])
        self._varied = bool(factors.covariates) or len(np.unique(self._at.breadth)) > 200
        self._made: dict[tuple[int, tuple[float, ...]], Factors] = {}

    def at_level(self, level: int, knots: tuple[float, ...], near: SurvivalModel) -> Factors:
        """Each level doubles the panels. With covariates, they suit models `near` this one."""
        if not self.enabled:
            return self.distinct
        # Across knots, the integrals over the onset are what limits the accuracy.
        slower = knots and self.distinct.setting.onset_rate is not None and not self._varied
        own = level // 2 if slower else level
        if self.distinct.covariates or (own, knots) not in self._made:
            self._made[own, knots] = self._normalised(self._compressed(own, knots, near))
        return self._with_nodes(self._made[own, knots], level)

    def reference(self, level: int, knots: tuple[float, ...], near: SurvivalModel) -> Factors:
        """Factors so much finer than this level's that they show its error."""
        own = self._varied and len(self.distinct) <= _OWN_REFERENCE
        finer = self.distinct if own else self.at_level(level + 2, knots, near)
        return self._with_nodes(finer, level + 4)

    def pilot(self) -> Factors | None:
        """A sample of the rows, from which to find the effects roughly, if they have any."""
        count = len(self._rows) // 2  # with covariates, each row has its own normaliser
        if not (self.enabled and self._rows.covariates and count):
            return None
        rows = np.random.default_rng(0).choice(count, min(count, _PILOT_ROWS), replace=False)
        return self._with_nodes(self._rows[np.r_[rows, count + rows]], 0)

    @property
    def is_rough(self) -> bool:
        return self._varied or self.distinct.setting.onset_rate is not None

    def ripples(self, knots: tuple[float, ...]) -> bool:
        has_shape = "shape" in self.distinct.covariates
        return bool(knots and has_shape and self._patterned.max() > _FEW_PATTERNS)

    def tolerance(self, knots: tuple[float, ...]) -> float:
        if self.ripples(knots):
            return _RIPPLE_TOLERANCE
        return _ROUGH_TOLERANCE if self.is_rough else TOLERANCE

    def is_exact(self, factors: Factors) -> bool:
        return len(factors) == len(self.distinct) and factors.setting.nodes == EXACT

    def _normalised(self, factors: Factors) -> Factors:
        if self._normaliser is None:
            return factors
        copies = self._normaliser[np.zeros(len(factors), np.intp)]
        return factors + replace(copies, weight=-factors.weight, covariates=factors.covariates)

    def _with_nodes(self, factors: Factors, level: int) -> Factors:
        """Integrals over the onset grow finer with the level too."""
        if factors.setting.onset_rate is None:
            return factors
        return factors.within(nodes=min(int(10.7 * 1.5**level), EXACT))

    def _compressed(self, level: int, knots: tuple[float, ...], near: SurvivalModel) -> Factors:
        factors, at = self._merged, self._at
        # Between so many knots, the mean of the covariates at each node is often enough.
        means_only = self.ripples(knots) and level == 0
        level = max(level - self.ripples(knots), 0)
        # With late entry, the longest time must stay, or a steep hazard could gain without limit.
        rule = 2 << level, (2 if knots else 4) + min(level, 2), np.log(knots), (0, 1)
        if not self._varied:
            nodes = self._line.nodes(*rule)
            return placed(factors[nodes.like], nodes.position, at.breadth[nodes.like], nodes.weight)

        columns, patterned = self._columns[0], self._patterned
        by_pattern = patterned.max() / (at.kind.max() + 1.0) < _PATTERNS * len(columns) * 2**level
        width = 1.2 * 0.6**level
        cells = [patterned if by_pattern else at.kind, np.maximum(at.breadth, _NARROW) // width]
        cells += [each for each in factors.covariates.values() if each.ndim == 1]
        for target, factor in ((Target.SHAPE, 1.0), (Target.BACKGROUND, 2.0)):
            if (predictor := near.predictor(target, factors.covariates)) is not None:
                cells.append(np.round(predictor[0] / (factor * width)))
        if means_only:
            cells.append(np.arange(1, len(factors) + 1) * (self._leverage > _LEVERAGE))
        line = Line(at.position - _stretch(near, factors), factors.weight, codes(*cells))
        fewer = self._with_moments(line.nodes(*rule), near, by_pattern, means_only)
        return fewer if len(fewer) < 0.6 * len(factors) else factors

    @cached_property
    def _patterned(self) -> np.ndarray:
        return codes(self._at.kind, *self._columns[0])

    @cached_property
    def _columns(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Independent covariates, and the affine map from them to each effect's predictors."""
        matrices = {n: each for n, each in self._merged.covariates.items() if each.ndim == 2}
        stacked = np.vstack([np.ones((1, len(self._merged))), *matrices.values()])
        gram = stacked @ stacked.T
        gram[0] *= 1e3  # so that the constant is chosen first
        gram[:, 0] *= 1e3
        triangle, order = qr(gram, mode="r", pivoting=True)
        sizes = np.abs(np.diag(triangle))
        chosen = np.r_[0, [k for k in order[sizes > 1e-8 * len(self._merged)] if k]].astype(int)
        basis = stacked[chosen]
        maps = {n: np.linalg.solve(basis @ basis.T, basis @ x.T).T for n, x in matrices.items()}
        return basis[1:], maps

    @cached_property
    def _leverage(self) -> np.ndarray:
        """The share of the information on its own linear predictor that each row holds."""
        columns, weight = self._columns[0], np.abs(self._merged.weight)
        precision = np.linalg.inv((columns * self._merged.weight.clip(0)) @ columns.T)
        return weight * ((precision @ columns) * columns).sum(0)

    def _with_moments(
        self, nodes: Nodes, near: SurvivalModel, by_pattern: bool, means_only: bool
    ) -> Factors:
        factors, (columns, maps) = self._merged, self._columns
        others = np.r_[self._at.breadth[None], columns]
        kept, made = np.ones(len(factors), bool), []
        # Factors that differ in something else can share a position, so only panels are merged.
        for panel in nodes.panels():
            own, weight = others[:, panel.members], np.abs(factors.weight[panel.members])
            varies = np.ptp(own, axis=1) > 0
            position = nodes.position[panel.nodes]
            if len(panel.members) <= max(2 * int(varies.sum()) * (not means_only), 1) * len(
                position
            ):
                continue
            share = weight / max(weight.sum(), 1e-300)
            trend = (own[varies] * share) @ panel.at_members.T
            if means_only:
                offsets, shares = np.zeros((len(trend), 1)), np.ones(1)
            else:
                offsets, shares = cubature(own[varies] - trend @ panel.at_members, share)
            points = np.repeat(own[:, :1], len(position) * len(shares), 1)
            about = (trend @ panel.at_nodes)[..., None] + offsets[:, None]
            points[varies] = about.reshape(-1, points.shape[1])
            like = np.full(points.shape[1], panel.members[0])
            masses = np.outer(nodes.weight[panel.nodes], shares).ravel()
            made.append((like, np.repeat(position, len(shares)), masses, points))
            kept[panel.members] = False
        if not made:
            return factors
        like, position, weight, points = (np.hstack(each) for each in zip(*made, strict=True))
        new, basis = factors[like], np.r_[np.ones((1, len(like))), points[1:]]
        if not by_pattern:
            new = replace(
                new, covariates={**new.covariates, **{n: m @ basis for n, m in maps.items()}}
            )
        return factors[kept] + placed(new, position + _stretch(near, new), points[0], weight)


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


def _stretch(model: SurvivalModel, factors: Factors) -> np.ndarray | float:
    stretch = model.predictor(Target.TIME, factors.covariates)
    return 0.0 if stretch is None else stretch[0]
