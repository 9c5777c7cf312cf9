"""Many factors merged into a few weighted ones, by one rule.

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
from bayesresid.observation.likelihood import SurvivalModel

#: Up to this many patterns for each covariate get nodes of their own, and twice as many a level.
_PATTERNS = 4
#: Rows with more leverage than this stay as they are.
_LEVERAGE = 0.01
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
        kind = codes(form, factors.weight < 0, factors.onset_width, factors.onset_middle)
        return cls(kind, position, breadth)


def placed(like: Factors, position: np.ndarray, breadth: np.ndarray, weight: np.ndarray) -> Factors:
    """Factors of these kinds at other coordinates."""
    from_zero, open_ended = like.lower == 0, like.upper == np.inf
    half = np.where(from_zero | open_ended | (like.lower == like.upper), 0, np.exp(breadth) / 2)
    lower = np.where(from_zero, 0.0, np.exp(position - half))
    upper = np.where(open_ended, np.inf, np.exp(position + half))
    return replace(like, lower=lower, upper=upper, weight=weight)


def covariate_rows(factors: Factors) -> list[np.ndarray]:
    return [row for each in factors.covariates.values() for row in np.atleast_2d(each)]


class Merger:
    """Holds the `distinct` factors, in which equal ones are one, and merges those further."""

    def __init__(self, factors: Factors) -> None:
        at = Coordinates.of(factors)
        kind = codes(at.kind, at.breadth, *covariate_rows(factors))
        line = Line(at.position, factors.weight, kind)
        first, self._line = line.first, line.of_distinct()
        self.distinct = replace(factors[first], weight=line.weight)
        self._at = Coordinates(at.kind[first], at.position[first], at.breadth[first])
        #: Whether factors of one kind differ in more than their time.
        self.varied = bool(factors.covariates) or len(np.unique(self._at.breadth)) > 200

    def merged(
        self, level: int, knots: tuple[float, ...], near: SurvivalModel, blur: float = 0.0
    ) -> Factors:
        """Each level doubles the panels. From level 0 up, they also end at the knots.

        With covariates the result suits models `near` this one, and its densities are blurred over
        this share of the way between two knots.
        """
        factors, at = self.distinct, self._at
        if level < 0:
            panels, order, breaks = (4 if knots else 1) << level + 2, 3, np.zeros(0)
        else:
            panels, order, breaks = 2 << level, (2 if knots else 4) + min(level, 2), np.log(knots)
        # With late entry, the longest time must stay, or a steep hazard could gain without limit.
        rule = panels, order, breaks, (0, 1)
        if not self.varied:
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
        if len(columns) and not by_pattern:
            cells.append(np.arange(1, len(factors) + 1) * (self._leverage > _LEVERAGE))
        line = Line(at.position - _stretch(near, factors), factors.weight, codes(*cells))
        kept, merged = self._with_moments(line.nodes(*rule), near, by_pattern)
        if len(kept) + len(merged) >= 0.6 * len(factors):
            return factors
        if blur and knots and factors.covariates:
            merged = _blurred(merged, np.log(knots), _stretch(near, merged), blur)
        return kept + merged

    @cached_property
    def _patterned(self) -> np.ndarray:
        return codes(self._at.kind, *self._columns[0])

    @cached_property
    def _columns(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Independent covariates, and the affine map from them to each effect's predictors."""
        matrices = {n: each for n, each in self.distinct.covariates.items() if each.ndim == 2}
        stacked = np.vstack([np.ones((1, len(self.distinct))), *matrices.values()])
        gram = stacked @ stacked.T
        gram[0] *= 1e3  # so that the constant is chosen first
        gram[:, 0] *= 1e3
        triangle, order = qr(gram, mode="r", pivoting=True)
        sizes = np.abs(np.diag(triangle))
        chosen = np.r_[0, [k for k in order[sizes > 1e-8 * len(self.distinct)] if k]].astype(int)
        basis = stacked[chosen]
        maps = {n: np.linalg.solve(basis @ basis.T, basis @ x.T).T for n, x in matrices.items()}
        return basis[1:], maps

    @cached_property
    def _leverage(self) -> np.ndarray:
        """The share of the information on its own linear predictor that each row holds."""
        columns, weight = self._columns[0], np.abs(self.distinct.weight)
        precision = np.linalg.pinv((columns * self.distinct.weight.clip(0)) @ columns.T)
        return weight * ((precision @ columns) * columns).sum(0)

    def _with_moments(
        self, nodes: Nodes, near: SurvivalModel, by_pattern: bool
    ) -> tuple[Factors, Factors]:
        """The factors that stay as they are, and those that stand for the rest."""
        factors, (columns, maps) = self.distinct, self._columns
        others = np.r_[self._at.breadth[None], columns]
        kept, made = np.ones(len(factors), bool), []
        # Factors that differ in something else can share a position, so only panels are merged.
        for panel in nodes.panels():
            own, weight = others[:, panel.members], np.abs(factors.weight[panel.members])
            varies = np.ptp(own, axis=1) > 0
            position = nodes.position[panel.nodes]
            if len(panel.members) <= max(2 * int(varies.sum()), 1) * len(position):
                continue
            share = weight / max(weight.sum(), 1e-300)
            trend = (own[varies] * share) @ panel.at_members.T
            offsets, shares = cubature(own[varies] - trend @ panel.at_members, share)
            points = np.repeat(own[:, :1], len(position) * len(shares), 1)
            about = (trend @ panel.at_nodes)[..., None] + offsets[:, None]
            points[varies] = about.reshape(-1, points.shape[1])
            like = np.full(points.shape[1], panel.members[0])
            masses = np.outer(nodes.weight[panel.nodes], shares).ravel()
            made.append((like, np.repeat(position, len(shares)), masses, points))
            kept[panel.members] = False
        if not made:
            return factors, factors[:0]
        like, position, weight, points = (np.hstack(each) for each in zip(*made, strict=True))
        new, basis = factors[like], np.r_[np.ones((1, len(like))), points[1:]]
        if not by_pattern:
            new = replace(
                new, covariates={**new.covariates, **{n: m @ basis for n, m in maps.items()}}
            )
        return factors[kept], placed(new, position + _stretch(near, new), points[0], weight)


def _blurred(
    nodes: Factors, knots: np.ndarray, stretch: np.ndarray | float, share: float
) -> Factors:
    """Each density becomes an interval, this share of the way from one knot to the next.

    A density has a kink at each knot. Over many rows those average out, but not at a heavy node.
    """
    exact = nodes.holds_density
    position = np.log(nodes.lower, np.zeros(len(nodes)), where=exact) - stretch
    gaps = np.interp(position, (knots[1:] + knots[:-1]) / 2, np.diff(knots))
    factor = np.exp(exact * share * gaps / 2)
    return replace(nodes, lower=nodes.lower / factor, upper=nodes.upper * factor)


def _stretch(model: SurvivalModel, factors: Factors) -> np.ndarray | float:
    stretch = model.predictor(Target.TIME, factors.covariates)
    return 0.0 if stretch is None else stretch[0]
