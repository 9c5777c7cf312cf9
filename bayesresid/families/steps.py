"""A survival curve that falls in steps."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesresid.families.lifetime import DENSITY, SURVIVAL, Lifetime
from bayesresid.numerics.arrays import Array, log


class Steps(Lifetime):
    """A batch of curves: S is `levels[j]` up to and at `edges[j]`, and then has a tail.

    The tail starts at `tail_level` and decays exponentially, with the area `tail_area`; from a
    level of 0, that area lies at infinity. Nothing is known past `horizon`: S is NaN there, and a
    quantile that lies there is `unreached`. A step function has no density, so each fall is
    spread over the step before it. Every parameter starts with the axes (draw, 1), and a curve
    with fewer steps than the others repeats its last.
    """

    name = "steps"
    vector_parameters = ("edges", "levels")
    edges: np.ndarray
    levels: np.ndarray
    tail_level: np.ndarray
    tail_area: np.ndarray
    horizon: np.ndarray
    unreached: np.ndarray

    @classmethod
    def of(
        cls,
        edges: np.ndarray,
        levels: np.ndarray,
        tail_level: float = 0.0,
        tail_area: float = 0.0,
        horizon: float = np.inf,
        unreached: float = np.nan,
    ) -> Self:
        """A batch of one."""
        named = {"edges": edges, "levels": levels, "horizon": horizon, "unreached": unreached}
        named |= {"tail_level": tail_level * (tail_area > 0), "tail_area": tail_area}
        return cls.restore({name: np.asarray(each)[None, None] for name, each in named.items()})

    @cached_property
    def _widths(self) -> np.ndarray:
        return np.diff(self.edges[:, 0], prepend=0.0)

    @cached_property
    def _areas(self) -> np.ndarray:
        """The area under S from the start of each step on."""
        return (self._widths * self.levels[:, 0])[:, ::-1].cumsum(1)[:, ::-1] + self.tail_area

    @cached_property
    def _tail_rate(self) -> np.ndarray:
        return self.tail_level / np.where(self.tail_area > 0, self.tail_area, 1.0)

    @cached_property
    def log_mean(self) -> Array:  # type: ignore[override]
        return np.log(self._areas[:, :1])

    def log_term(self, term: Array, log_time: Array) -> Array:
        edges, levels = self.edges[:, 0], self.levels[:, 0]
        log_time = np.broadcast_arrays(log_time, self.horizon)[0]
        # Edges are compared in log time, so that rounding cannot move a time past its own edge.
        passed = np.array(list(map(np.searchsorted, np.log(edges), log_time, strict=True)))
        in_tail, step = passed == edges.shape[1], np.minimum(passed, edges.shape[1] - 1)
        time = np.exp(np.minimum(log_time, 600.0))

        def here(values: np.ndarray) -> np.ndarray:
            return np.take_along_axis(values, step, 1)

        def by_term(density: Array, survival: Array, area: Array) -> np.ndarray:
            return np.where(term == DENSITY, density, np.where(term == SURVIVAL, survival, area))

        following = np.c_[levels[:, 1:], self.tail_level]
        following = np.where(edges == edges[:, -1:], self.tail_level, following)
        level, width, mean = here(levels), here(self._widths), self.mean
        with np.errstate(invalid="ignore", divide="ignore"):
            fall = (level - here(following)) / width
        left = np.maximum(here(self._areas) - level * (time - here(edges) + width), 0)
        on_steps = by_term(time * fall, level, left / mean)
        start = by_term(
            time * self.tail_level * self._tail_rate, self.tail_level, self.tail_area / mean
        )
        decay = self._tail_rate * np.maximum(time - edges[:, -1:], 0)
        value = log(np.where(in_tail, start, on_steps)) - decay
        return np.where(log_time > np.log(self.horizon), np.nan, value)

    def proportional(self, log_hazard_ratios: np.ndarray, shares: np.ndarray) -> Self:
        """The mix of the curves that have these hazard ratios, each with the axes (draw, 1, k)."""
        levels = sum(
            shares[..., [k]] * self.levels ** np.exp(log_hazard_ratios[..., [k]])
            for k in range(shares.shape[-1])
        )
        return self.with_parameters(self.parameters | {"levels": np.minimum(levels, 1)})

    def quantile(self, probability: Any) -> np.ndarray:
        left = 1 - np.atleast_1d(probability)
        edges = np.c_[np.zeros(len(self.edges)), self.edges[:, 0]]
        above = np.array([np.searchsorted(-levels, -left) for levels in self.levels[:, 0]])
        time = np.take_along_axis(edges, above, 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            later = np.log(self.tail_level / left) / self._tail_rate
        time = time + np.where(self.tail_level > left, later, 0.0)
        return np.where(time > self.horizon, self.unreached, time)
