"""The flexible family's knots and smoothing prior."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesresid.families import Flexible, Lifetime
from bayesresid.families.flexible import LateFlexible
from bayesresid.families.lifetime import AREA, SURVIVAL
from bayesresid.inference.models.lifetime_prior import (
    Coordinate,
    LifetimePrior,
    add_shared_prior,
    shared_prior,
)
from bayesresid.inference.prior import Prior
from bayesresid.numerics.arrays import Array, namespace
from bayesresid.observation.effects import Target
from bayesresid.observation.spec import ModelSpec

# Times below run from the start of the risk set, in units of the cohort's scale.
_KNOT_OFFSET = 0.04
_LAST_KNOT = 8.0
_MAX_PIECES = 64
#: The process runs in log(t + this), so it stops varying near 0, where data are blind.
_PROCESS_OFFSET = 0.08
#: Its correlation length, where the rows can show fine bumps in the hazard and where they cannot.
_SHORT, _LONG = 0.5, 1.0
#: Beyond this many events, the knots draw closer and the correlation length shortens.
_MANY_EVENTS = 1000
#: Hazards can turn sharply where most lifetimes end: about this time, give or take in log time.
_ROUGHEST, _ROUGH_WIDTH = 1.2, 0.6
#: The share of that roughness that is left far earlier and far later.
_CALM = 0.28
_LEVEL_SD = 4.0
_TREND_OFFSET = 0.01
_SLOPE, _SLOPE_SD = 0.2, 1.0
_LONGEST_LEAD = 0.5
#: A burst is more than this share of events per unit of log time, within a window of five cells.
#: A Weibull has none up to a shape of 5. The clock gains this much for all the events.
_BURST, _CELL, _WINDOW, _FASTER = 2.0, 0.025, 5, 4.0
_NEGLIGIBLE_SD = 0.05
#: The sd of the log factor by which time is stretched after the end of follow-up.
TAIL_SD = 0.25
#: Knots this close, as a factor, make a step in the hazard.
_STEP = 1 + 1e-8
#: A change of shape turns the log hazard about this time, as it would a Weibull's of this shape.
_PIVOT, _TYPICAL_SHAPE = 0.7, 1.8


@dataclass(frozen=True)
class Clock:
    """Log time, which runs faster through any burst of events, such as births at term."""

    #: How far it has gained on log time, at points of that.
    points: np.ndarray
    gained: np.ndarray

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        cohort = spec.cohort
        dated = _dated_events(spec)
        times = (cohort.entry_time + cohort.midpoints - spec.start)[dated] / cohort.scale
        cells = (np.log1p(times / _KNOT_OFFSET) / _CELL).astype(int)
        events = np.convolve(np.bincount(cells, cohort.weight[dated], 1), np.ones(_WINDOW))
        excess = (events - 2 * np.sqrt(events)) / cohort.n_events / _WINDOW - _BURST * _CELL
        gained = _FASTER * np.cumsum(np.r_[0, excess.clip(0)])
        return cls(_CELL * (np.arange(len(gained)) - _WINDOW // 2), gained)

    def gain(self, times: np.ndarray) -> np.ndarray:
        return np.interp(np.log1p(times / _KNOT_OFFSET), self.points, self.gained)

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return np.log1p(times / _KNOT_OFFSET) + self.gain(times)

    def times(self, readings: np.ndarray) -> np.ndarray:
        gained = np.interp(readings, self.points + self.gained, self.gained)
        return _KNOT_OFFSET * np.expm1(readings - gained)


def place_knots(spec: ModelSpec, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """Knots up to the last time that the likelihood reads, and beyond it, from `spec.start`.

    They are about evenly spaced in log time, and closer with more events.
    """
    cohort, factors = spec.cohort, spec.rows.factors
    last = np.where(factors.upper < np.inf, factors.upper, factors.lower) + factors.onset_width / 2
    end = (last.max() - spec.start) * (1 + 1e-6) / cohort.scale
    seen, span = clock(np.array([end, max(_LAST_KNOT, 1.5 * end)]))
    step = max(0.2 * min(1.0, (_MANY_EVENTS / cohort.n_events) ** (1 / 6)), span / _MAX_PIECES)
    within = np.linspace(0, seen, int(np.ceil(seen / step)) + 1)
    within[0] = 0.3 * within[1]
    beyond = np.linspace(seen, span, int(np.ceil((span - seen) / step)) + 1)[1:]
    return cohort.scale * clock.times(within), cohort.scale * clock.times(beyond)


class SmoothHazardPrior(LifetimePrior):
    """log h(t) = level + slope · log t + a Matérn-3/2 process: a Weibull hazard that may wander.

    The level and the slope are all but free. The usual priors then act on the mean and the Gini
    coefficient that the hazard implies, as they do in every other family.
    """

    identified = False
    caution = 2.0

    def __init__(self, prior: Prior, spec: ModelSpec) -> None:
        cohort, self.origin = spec.cohort, spec.start
        clock = Clock.of(spec)
        self.within, self.beyond = place_knots(spec, clock)
        knots = np.r_[self.within, self.beyond]
        times = knots / cohort.scale
        # A hazard can be singular at onset, but not at a late start of the risk set.
        lead = min(self.origin / cohort.scale, _LONGEST_LEAD)
        trend = np.log(times + _TREND_OFFSET + lead) * (1 + lead)
        variances, axes = np.linalg.eigh(
            prior.roughness**2 * _process(times, lead, clock, _correlation_length(spec))
            + _SLOPE_SD**2 * np.outer(trend, trend)
            + _LEVEL_SD**2
        )
        # Directions in which the prior allows almost nothing are not worth sampling.
        kept = variances > _NEGLIGIBLE_SD**2
        self.knots = tuple(self.origin + knots)
        self.data = shared_prior(prior, cohort.scale, 0.0) | {
            "knots": knots,
            "centre": _SLOPE * trend - np.log(cohort.scale),
            "basis": (axes[:, kept] * np.sqrt(variances[kept])).T,
        }
        if self.origin:  # The default prior is on the time beyond it, and a user's on the whole.
            self.data["origin"] = np.array(
                [self.origin, 0.0 if prior.mean is None else self.origin]
            )
        if spec.acts_on(Target.SHAPE):
            self.data["tilt"] = -_TYPICAL_SHAPE * np.log(
                (times + _PROCESS_OFFSET + lead) / (_PIVOT + lead)
            )
        self.coordinates = {"innovations": Coordinate(np.zeros(kept.sum()))}

    @classmethod
    def declare(cls, classes: tuple[Any, ...], data: dict[str, Array]) -> Lifetime:
        return _declare_mean(_declare_smooth(data), data)

    def lifetime(self, values: dict[str, np.ndarray]) -> Flexible:
        return _from_onset(self._smooth(values), self.data)

    def _smooth(self, values: dict[str, np.ndarray]) -> Flexible:
        log_hazard = _log_hazard(values["innovations"], self.data)
        return _hazard(np.broadcast_to(self.data["knots"], log_hazard.shape), log_hazard)


class OpenTailPrior(SmoothHazardPrior):
    """A smooth hazard whose time is stretched, after the end of follow-up, by an unknown factor.

    Of the tail the rows see only the mean life left at that end. Thanks to the factor it can be a
    coordinate, where otherwise a large cohort would confine the process to a thin, curved ridge.
    """

    def __init__(self, prior: Prior, spec: ModelSpec) -> None:
        super().__init__(prior, spec)
        cohort, end = spec.cohort, self.within[-1]
        # About the information on log life left: the prevalent cases who are censored near the end.
        rows = ~cohort.event & cohort.trait("needs_onset_rate")
        information = cohort.weight[rows] @ np.exp(2 * (cohort.lower[rows] - end) / cohort.scale)
        from_rows = information / (information + TAIL_SD**-2)
        count = len(self.within)
        is_last = np.arange(count + 1) == count
        self.data |= {
            "seen_knots": np.r_[self.within, end * _STEP],
            # Products stand for slicing and joining, whose gradients are slow to compile.
            "seen": np.eye(len(self.knots), count + 1) * ~is_last,
            "is_last": is_last.astype(float),
            "log_end": np.log([end, end]),
            "over": np.array([1.0, -1.0]),
            "from_rows": np.array(from_rows),
        }
        self.coordinates["tail"] = Coordinate(from_rows * np.log(cohort.scale))

    @classmethod
    def declare(cls, classes: tuple[Any, ...], data: dict[str, Array]) -> Lifetime:
        import pymc as pm

        smooth, knots = _declare_smooth(data), data["seen_knots"]
        log_life = _log_life_left(smooth, data)[0]
        tail = pm.Normal("tail", data["from_rows"] * log_life, TAIL_SD)
        # To the likelihood, a constant hazard with the stretched tail's life left is the same.
        last = -(tail + (1 - data["from_rows"]) * log_life)
        log_hazard = smooth.log_hazard @ data["seen"] + last * data["is_last"]
        return _declare_mean(_hazard(knots, log_hazard), data)

    def lifetime(self, values: dict[str, np.ndarray]) -> Flexible:
        smooth, count, end = self._smooth(values), len(self.within), self.within[-1]
        log_life = _log_life_left(smooth, self.data)
        log_stretch = (values["tail"] - self.data["from_rows"] * log_life)[..., None]
        after = np.r_[end * (_STEP - 1), self.beyond - end] * np.exp(log_stretch)
        knots = smooth.knots[..., :count], end + after
        hazards = smooth.log_hazard[..., :count], smooth.log_hazard[..., count - 1 :] - log_stretch
        return _from_onset(
            _hazard(np.concatenate(knots, -1), np.concatenate(hazards, -1)), self.data
        )


def _declare_smooth(data: dict[str, Array]) -> Flexible:
    import pymc as pm

    innovations = pm.Normal("innovations", shape=(data["basis"].shape[0],))
    smooth = _hazard(data["knots"], _log_hazard(innovations, data))
    add_shared_prior("gini", smooth.logit_gini, data)
    return smooth


def _declare_mean(lifetime: Flexible, data: dict[str, Array]) -> Flexible:
    log_mean = lifetime.log_mean
    if "origin" in data:
        log_mean = namespace(log_mean).log(data["origin"][1] + lifetime.mean)
    add_shared_prior("mean", log_mean, data)
    return _from_onset(lifetime, data)


def _from_onset(lifetime: Flexible, data: dict[str, Array]) -> Flexible:
    parameters = dict(lifetime.parameters)
    zeros = 0 if lifetime.symbolic else 0 * lifetime.knots  # a batch has every parameter a draw
    if "tilt" in data:
        parameters["tilt"] = data["tilt"] + zeros
    if "origin" not in data:
        return Flexible.restore(parameters)
    origin = data["origin"][0] + (0 if lifetime.symbolic else zeros[..., 0])  # type: ignore[index]
    return LateFlexible.restore(parameters | {"origin": origin})


def _dated_events(spec: ModelSpec) -> np.ndarray:
    """Which rows show a whole lifetime, from its onset to its end."""
    cohort = spec.cohort
    return cohort.event & (cohort.trait("uses_onset") | ~cohort.trait("needs_onset_rate"))


def _correlation_length(spec: ModelSpec) -> float:
    # Covariates slide the rows along the hazard, and could line them up with false bumps.
    if spec.acts_on(Target.TIME):
        return _LONG
    if _dated_events(spec).any():
        return _SHORT
    # Residual times blur the hazard, so bumps that a few cannot show would only widen the band.
    return float(np.clip(_LONG * (_MANY_EVENTS / spec.cohort.n_events) ** 0.4, _SHORT, _LONG))


def _process(times: np.ndarray, lead: float, clock: Clock, length: float) -> np.ndarray:
    """The covariance of the process, with a roughness of 1."""
    position = np.log(times + _PROCESS_OFFSET + lead) * (1 + lead) + clock.gain(times)
    distance = np.sqrt(3) * np.abs(position - position[:, None]) / length
    sd = _CALM + (1 - _CALM) * np.exp(-((np.log(times / _ROUGHEST) / _ROUGH_WIDTH) ** 2) / 2)
    return np.outer(sd, sd) * (1 + distance) * np.exp(-distance)


def _log_hazard(innovations: Array, data: dict[str, Array]) -> Array:
    return data["centre"] + innovations @ data["basis"]


def _hazard(knots: Array, log_hazard: Array) -> Flexible:
    return Flexible.restore({"knots": knots, "log_hazard": log_hazard})


def _log_life_left(lifetime: Flexible, data: dict[str, Array]) -> Array:
    """log(μ R / S) at the end of follow-up."""
    terms = lifetime.log_term(np.array([AREA, SURVIVAL]), data["log_end"])
    return (terms * data["over"]).sum(-1, keepdims=True)
