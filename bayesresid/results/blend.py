"""The lifetime that a result reports: a model's lifetime at several covariates, mixed."""

from functools import cached_property
from typing import Any

import numpy as np

from bayesresid.families.lifetime import AREA, RESIDUAL, SURVIVAL, Lifetime
from bayesresid.numerics.arrays import Array, log


class Blend(Lifetime):
    """A batch of lifetimes, each at several nodes and mixed, given that they reach `start`.

    `log_stretch`, `spread` and `shares` have the axes (draw, 1, node). `background` has (draw, 1),
    and is the share who have no lifetime under way. If `levels_off` they are the cured and part of
    the curve. `log_mean` is always that of the others.
    """

    def __init__(
        self,
        base: Lifetime,
        log_stretch: Array,
        spread: Array,
        shares: Array,
        background: Array,
        levels_off: bool = False,
        start: float = 0.0,
    ) -> None:
        self.base, self.log_stretch, self.spread, self.shares = base, log_stretch, spread, shares
        self.background, self.levels_off, self.start = background, levels_off, start
        self.parameters = {}

    def __getitem__(self, index: Any) -> Blend:
        arrays = self.log_stretch, self.spread, self.shares, self.background
        own = (None if each is None else each[index] for each in arrays)
        return Blend(self.base[index], *own, self.levels_off, self.start)  # type: ignore[call-arg, arg-type]

    @cached_property
    def log_mean(self) -> Array:  # type: ignore[override]
        return self._mixed(AREA, np.array([-np.inf]))

    def log_term(self, term: Array, log_time: Array) -> Array:
        if term == RESIDUAL:
            return np.minimum(self._mixed(AREA, log_time) - self.log_mean, 0.0)
        value = self._mixed(term, log_time)
        if not self.levels_off:
            return value
        value = value + np.log1p(-self.background)
        return np.logaddexp(value, log(self.background)) if term == SURVIVAL else value

    def restricted_mean(self, time: Array) -> Array:
        area, cured = super().restricted_mean(time), self.background * self.levels_off
        return cured * time + (1 - cured) * area

    def _at_nodes(self, term: int, log_time: Array) -> np.ndarray:
        return _terms_at_nodes(self.base, self.log_stretch, self.spread, term, log_time)

    @cached_property
    def _log_reached(self) -> Array:
        return self._at_nodes(SURVIVAL, np.log(self.start)) if self.start else 0.0

    def _mixed(self, term: int, log_time: Array) -> np.ndarray:
        terms = self._at_nodes(term, np.maximum(log_time, log(self.start))) - self._log_reached
        top = np.maximum(terms.max(-1), -1e300)
        value = top + log((np.exp(terms - top[..., None]) * self.shares).sum(-1))
        if term != AREA or not self.start:
            return value
        return np.logaddexp(value, log(np.maximum(self.start - np.exp(log_time), 0)))


def susceptible(lifetime: Lifetime) -> Lifetime:
    """The lifetime of those who will have the event."""
    if not isinstance(lifetime, Blend):
        return lifetime
    nodes = lifetime.log_stretch, lifetime.spread, lifetime.shares
    return Blend(lifetime.base, *nodes, lifetime.background, start=lifetime.start)


def log_survival_at_nodes(
    base: Lifetime, log_stretch: Array, spread: Array, times: Array
) -> np.ndarray:
    """From nodes with the axes (draw, node), to log S with (draw, time, node)."""
    spread = None if spread is None else spread[:, None]
    return _terms_at_nodes(base, log_stretch[:, None], spread, SURVIVAL, log(times))


def _terms_at_nodes(
    base: Lifetime, log_stretch: Array, spread: Array, term: int, log_time: Array
) -> np.ndarray:
    """Each node's own term, not given the start, with the axes (draw, time, node)."""
    times, stretch = np.broadcast_arrays(np.atleast_1d(log_time)[..., None], log_stretch)
    shape, flat = times.shape, (len(times), -1)
    if spread is not None and shape[-1] == 1:
        base = base.with_spread(spread[:, 0])
    elif spread is not None:
        base = base.with_spread(np.broadcast_to(spread, shape).reshape(flat))
    return base.log_stretched(term, times.reshape(flat), stretch.reshape(flat)).reshape(shape)
