"""The factors of a likelihood, each written as a sum of a lifetime's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bayesresid.cohort.onset_rate import OnsetRate
from bayesresid.cohort.schemes import Law
from bayesresid.families.lifetime import AREA, DENSITY, SURVIVAL
from bayesresid.numerics.arrays import Array, log
from bayesresid.observation.jumps import EXACT, jumps_after, jumps_from_entry

_ARRAYS = ("law", "lower", "upper", "onset_width", "onset_middle", "weight")


def _unit_rule(nodes: int, power: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss–Legendre about the middle of a unit. A power above 1 crowds it towards the start."""
    roots, weights = np.polynomial.legendre.leggauss(nodes)
    roots = (1 + roots) / 2
    return roots**power - 0.5, weights * roots ** (power - 1)


#: An onset that is known to a unit is averaged over it. The second rule is for times within this
#: many units of 0, where S can have an infinite slope.
_WITHIN_UNIT, _NEAR_ZERO, _NEAR = _unit_rule(5, 1), _unit_rule(16, 3), 1.75


@dataclass(frozen=True)
class Terms:
    """Factor k is Σ coefficient · term(time), over the terms whose `factor` is k.

    This is all that the likelihood reads, whatever the design. The fields are arrays or tensors.
    """

    term: Array
    log_time: Array
    coefficient: Array
    factor: Array
    #: Each factor's power in the likelihood.
    weight: Array
    #: Whether a term belongs to those who have no lifetime: the cured, or new users.
    background: Array
    #: For each effect, its predictors at each term.
    covariates: Mapping[str, Array]

    @property
    def arrays(self) -> dict[str, Array]:
        own = {name: each for name, each in vars(self).items() if name != "covariates"}
        return own | {f"{name}_predictors": each for name, each in self.covariates.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `arrays`. Other names are passed over."""
        own = {name: arrays[name] for name in cls.__dataclass_fields__ if name != "covariates"}
        names = (name for name in arrays if name.endswith("_predictors"))
        return cls(**own, covariates={n.removesuffix("_predictors"): arrays[n] for n in names})


@dataclass(frozen=True)
class Setting:
    """What all of a cohort's factors share."""

    onset_rate: OnsetRate | None = None
    #: Whether some are cured, and so outlast every time.
    cure: bool = False
    #: The window over which new users are spread evenly.
    window: float | None = None
    #: A typical lifetime, and the number of nodes, for integrals over the onset.
    scale: float = 1.0
    nodes: int = EXACT


class _Ends(NamedTuple):
    """Multiples of a law's density, or of its tail, at some times."""

    factor: np.ndarray
    time: np.ndarray
    coefficient: np.ndarray
    is_density: np.ndarray
    background: np.ndarray

    def at(self, chosen: np.ndarray) -> _Ends:
        return self if chosen.all() else _Ends(*(each[chosen] for each in self))

    def spread(self, times: np.ndarray, multiples: np.ndarray) -> _Ends:
        """Each end becomes a row of these matrices."""
        coefficient = self.coefficient[:, None] * multiples
        end, node = np.nonzero(coefficient)
        copies = _Ends(*(each[end] for each in self))
        return copies._replace(time=times[end, node], coefficient=coefficient[end, node])


@dataclass(frozen=True)
class Factors:
    """Each is the mass that a law puts on [lower, upper), or its density where those are equal.

    It enters the likelihood to the power `weight`, which is negative for a normaliser. Factors lie
    along the last axis.
    """

    law: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    #: Both ends move together over this width, where the onset is known only to a unit.
    onset_width: np.ndarray
    #: The middle of that unit, if the counts of onsets change within it, and otherwise 0.
    onset_middle: np.ndarray
    weight: np.ndarray
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    setting: Setting = Setting()

    def __len__(self) -> int:
        return len(self.law)

    def __getitem__(self, index: Any) -> Self:
        covariates = {name: each[..., index] for name, each in self.covariates.items()}
        own: Any = {name: getattr(self, name)[index] for name in _ARRAYS}
        return replace(self, covariates=covariates, **own)

    def __add__(self, other: Self) -> Self:
        own: Any = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in _ARRAYS}
        covariates = {n: np.hstack([x, other.covariates[n]]) for n, x in self.covariates.items()}
        return replace(self, covariates=covariates, **own)

    def within(self, **setting: Any) -> Self:
        return replace(self, setting=replace(self.setting, **setting))

    @property
    def holds_density(self) -> np.ndarray:
        """Which of them read the lifetime's density, which is less smooth than its other terms."""
        return (self.lower == self.upper) & ((self.law == Law.LIFETIME) | (self.law == Law.WHOLE))

    @cached_property
    def all_alike(self) -> bool:
        arrays = [getattr(self, name) for name in _ARRAYS[:-1]]
        return not self.covariates and all((each == each[:1]).all() for each in arrays)

    @cached_property
    def terms(self) -> Terms:
        ends, parts = self._ends(), []
        for law in map(Law, np.flatnonzero(np.bincount(self.law, minlength=1)).tolist()):
            parts += _TERMS_OF[law](ends.at(self.law[ends.factor] == law), self.setting)
        parts = parts or [(ends, SURVIVAL)]
        ends = _joined([each for each, _ in parts])
        term = [np.broadcast_to(np.int64(term), each.time.shape) for each, term in parts]
        return Terms(
            term=np.concatenate(term),
            log_time=log(ends.time),
            coefficient=ends.coefficient,
            factor=ends.factor,
            weight=np.asarray(self.weight, float),
            background=ends.background,
            covariates={name: each[..., ends.factor] for name, each in self.covariates.items()},
        )

    def _ends(self) -> _Ends:
        exact, open_ended = self.lower == self.upper, self.upper == np.inf
        place, ones, no = np.arange(len(self)), np.ones(len(self)), np.zeros(len(self), bool)
        parts = [_Ends(place, self.lower, ones, exact, no)]
        if (bounded := ~exact & ~open_ended).any():
            parts.append(_Ends(place, self.upper, -ones, no, no).at(bounded))
        if self.onset_width.any():
            parts = [each for part in parts for each in self._over_the_unit(part)]
        if self.setting.cure:
            parts.append(_Ends(place, 0 * ones, ones, no, ~no).at(open_ended))
        if (window := self.setting.window) is not None:
            share = np.where(exact, 1, np.minimum(self.upper, window) - self.lower) / window
            parts.append(_Ends(place, 0 * ones, share, no, ~no))
            parts.append(_Ends(place, window * ones, -share, no, ~no))
        return _joined(parts)

    def _over_the_unit(self, ends: _Ends) -> list[_Ends]:
        whole = self.onset_width[ends.factor]
        parts, (ends, width) = [ends.at(whole == 0)], self._in_periods(ends.at(whole > 0))
        near = self.lower[ends.factor] < _NEAR * self.onset_width[ends.factor]
        growth = self.setting.onset_rate.growth if self.setting.onset_rate else 0.0
        for rows, (places, weights) in ((near, _NEAR_ZERO), (~near, _WITHIN_UNIT)):
            wide, shifts = ends.at(rows), width[rows, None] * places
            shares = weights * np.exp(-growth * shifts)
            times = np.maximum(wide.time[:, None] + shifts, 0)
            parts.append(wide.spread(times, shares / shares.sum(1, keepdims=True)))
        return parts

    def _in_periods(self, ends: _Ends) -> tuple[_Ends, np.ndarray]:
        """Each end, cut wherever the counts of onsets change in its unit; and each width."""
        middle, width = self.onset_middle[ends.factor, None], self.onset_width[ends.factor, None]
        if (rate := self.setting.onset_rate) is None or not middle.any():
            return ends, width[:, 0]
        half, changes = width / 2 * (middle > 0), np.r_[0, rate.ends[:-1], np.inf]
        first = np.searchsorted(changes, middle - half, "right") - 1
        most = (np.searchsorted(changes, middle + half) - first).max()
        edges = changes.take(first + np.arange(most + 1), mode="clip") - middle
        edges = edges.clip(-width / 2, width / 2)
        edges[:, :1] = -width / 2
        edges[:, 1:] = np.where(middle > 0, edges[:, 1:], width / 2)
        centres, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
        shares = widths * np.where(middle > 0, rate.rate(middle + centres), 1.0)
        shares /= shares.sum(1, keepdims=True)
        return ends.spread(ends.time[:, None] + centres, shares), widths[shares > 0]


type _Parts = list[tuple[_Ends, Any]]


def _joined(parts: list[_Ends]) -> _Ends:
    return parts[0] if len(parts) == 1 else _Ends(*map(np.concatenate, zip(*parts, strict=True)))


def _lifetime(ends: _Ends, _: Setting) -> _Parts:
    return [(ends, np.where(ends.is_density, DENSITY, SURVIVAL))]


def _residual(ends: _Ends, setting: Setting) -> _Parts:
    if setting.onset_rate is not None:
        places, sizes = jumps_from_entry(setting.onset_rate, setting.scale, setting.nodes)
        ends = ends.spread(ends.time[:, None] + places, sizes)
    return [(ends, np.where(ends.is_density, SURVIVAL, AREA))]


def _age(ends: _Ends, setting: Setting) -> _Parts:
    """The density's g(t) holds no parameter, and is left to `log_constants`."""
    if (rate := setting.onset_rate) is None:
        return _residual(ends, setting)
    tails = ends.at(~ends.is_density)
    places, sizes = jumps_after(rate, tails.time, setting.scale, setting.nodes)
    tails = tails.spread(np.c_[tails.time, places], np.c_[rate.rate(tails.time), sizes])
    return [(ends.at(ends.is_density), SURVIVAL), (tails, AREA)]


def _whole(ends: _Ends, setting: Setting) -> _Parts:
    """A whole length outlasts t if its onset is further back than t, or if it lives to t."""
    tails = ends.at(~ends.is_density)
    onsets = (setting.onset_rate or OnsetRate()).cumulative(tails.time)
    living = tails.spread(tails.time[:, None], onsets[:, None])
    return [(ends.at(ends.is_density), DENSITY), (living, SURVIVAL), *_age(tails, setting)]


_TERMS_OF = {Law.LIFETIME: _lifetime, Law.RESIDUAL: _residual, Law.AGE: _age, Law.WHOLE: _whole}


def log_constants(factors: Factors) -> np.ndarray:
    """What the terms leave out of each density, since no parameter changes it."""
    rate, time = factors.setting.onset_rate or OnsetRate(), factors.lower
    constants = {
        Law.LIFETIME: lambda t: 1 / t,
        Law.AGE: rate.rate,
        Law.WHOLE: lambda t: rate.cumulative(t) / t,
    }
    found = np.zeros(len(factors))
    for law, constant in constants.items():
        rows = (factors.law == law) & (time == factors.upper)
        found[rows] = np.log(np.maximum(constant(time[rows]), 1e-300))
    return found
