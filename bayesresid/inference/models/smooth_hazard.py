"""The flexible family's knots and smoothing prior."""

import numpy as np

from bayesresid.cohort import Cohort, Design
from bayesresid.families import Flexible, Lifetime
from bayesresid.families.lifetime import RESIDUAL, SURVIVAL
from bayesresid.inference.models.space import Coordinate, Space, believe, shared_prior
from bayesresid.inference.prior import Prior
from bayesresid.numerics.arrays import Array

# Times below are in units of the cohort's scale: its total time over its events.
_KNOT_OFFSET = 0.04
_LAST_KNOT = 8.0
_MAX_PIECES = 64
#: The process runs in log(t + this), so it stops varying near 0, where data are blind.
_PROCESS_OFFSET = 0.08
_CORRELATION_LENGTH = 0.5
#: Hazards can turn sharply where most lifetimes end: about this time, give or take in log time.
_ROUGHEST, _ROUGH_WIDTH = 1.2, 0.6
#: The share of that roughness that is left far earlier and far later.
_CALM = 0.28
_LEVEL_SD = 4.0
_TREND_OFFSET = 0.01
_SLOPE, _SLOPE_SD = 0.2, 1.0
_NEGLIGIBLE_SD = 0.05
#: The sd of the log factor by which time is stretched after the end of follow-up.
TAIL_SD = 0.25
#: Knots this close, as a factor, make a step in the hazard.
_STEP = 1 + 1e-8


def place_knots(cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
    """Knots up to the last time that the likelihood reads, and beyond it.

    They are about evenly spaced in log time, and closer with more events.
    """
    cutoff = cohort.truncation.max(where=cohort.truncation < np.inf, initial=0)
    end = max(cohort.follow_up, cutoff) * (1 + 1e-6) / cohort.scale
    seen, span = np.log1p(np.array([end, max(_LAST_KNOT, 1.5 * end)]) / _KNOT_OFFSET)
    step = max(0.2 * min(1.0, (1000 / cohort.n_events) ** (1 / 6)), span / _MAX_PIECES)
    within = np.linspace(0, seen, int(np.ceil(seen / step)) + 1)
    within[0] = 0.3 * within[1]
    beyond = np.linspace(seen, span, int(np.ceil((span - seen) / step)) + 1)[1:]
    unit = cohort.scale * _KNOT_OFFSET
    return unit * np.expm1(within), unit * np.expm1(beyond)


class SmoothHazardSpace(Space):
    """log h(t) = level + slope · log t + a Matérn-3/2 process: a Weibull hazard that may wander.

    The level and the slope are all but free. The usual priors then act on the mean and the Gini
    coefficient that the hazard implies, as they do in every other family.
    """

    structure = ("smooth hazard",)
    identified = False
    caution = 2.0

    def __init__(self, prior: Prior, cohort: Cohort) -> None:
        self.within, self.beyond = place_knots(cohort)
        knots = np.r_[self.within, self.beyond]
        times = knots / cohort.scale
        trend = np.log(times + _TREND_OFFSET)
        variances, axes = np.linalg.eigh(
            prior.roughness**2 * _process(times)
            + _SLOPE_SD**2 * np.outer(trend, trend)
            + _LEVEL_SD**2
        )
        # Directions in which the prior allows almost nothing are not worth sampling.
        kept = variances > _NEGLIGIBLE_SD**2
        self.knots = tuple(knots)
        self.data = shared_prior(prior, cohort) | {
            "knots": knots,
            "centre": _SLOPE * trend - np.log(cohort.scale),
            "basis": (axes[:, kept] * np.sqrt(variances[kept])).T,
        }
        self.coordinates = {"innovations": Coordinate(np.zeros(kept.sum()))}

    def declare(self, data: dict[str, Array]) -> Lifetime:
        smooth = self._declare_smooth(data)
        believe("mean", smooth.log_mean, data)
        return smooth

    def lifetime(self, values: dict[str, np.ndarray]) -> Flexible:
        log_hazard = _log_hazard(values["innovations"], self.data)
        return _hazard(np.broadcast_to(self.data["knots"], log_hazard.shape), log_hazard)

    def _declare_smooth(self, data: dict[str, Array]) -> Flexible:
        import pymc as pm

        innovations = pm.Normal("innovations", shape=(data["basis"].shape[0],))
        smooth = _hazard(data["knots"], _log_hazard(innovations, data))
        believe("gini", smooth.logit_gini, data)
        return smooth


class OpenTailSpace(SmoothHazardSpace):
    """A smooth hazard whose time is stretched, after the end of follow-up, by an unknown factor.

    Of the tail the rows see only the mean life left at that end. Thanks to the factor it can be a
    coordinate, where otherwise a large cohort would confine the process to a thin, curved ridge.
    """

    structure = ("smooth hazard with an open tail",)

    def __init__(self, prior: Prior, cohort: Cohort) -> None:
        super().__init__(prior, cohort)
        end = self.within[-1]
        # About the information on log life left: the prevalent cases who are censored near the end.
        rows = ~cohort.event & (cohort.design != Design.INCIDENT)
        information = cohort.weight[rows] @ np.exp(2 * (cohort.lower[rows] - end) / cohort.scale)
        from_rows = information / (information + TAIL_SD**-2)
        self.data |= {
            "seen_knots": np.r_[self.within, end * _STEP],
            "log_end": np.log([end, end]),
            "from_rows": np.array(from_rows),
        }
        self.coordinates["tail"] = Coordinate(from_rows * np.log(cohort.scale))

    def declare(self, data: dict[str, Array]) -> Lifetime:
        import pymc as pm

        smooth, knots = self._declare_smooth(data), data["seen_knots"]
        log_life = _log_life_left(smooth, data["log_end"])[0]
        tail = pm.Normal("tail", data["from_rows"] * log_life, TAIL_SD)
        # To the likelihood, a constant hazard with the stretched tail's life left is the same.
        last = -(tail + (1 - data["from_rows"]) * log_life)
        seen = _hazard(
            knots, pm.math.concatenate([smooth.log_hazard[: knots.shape[0] - 1], last[None]])
        )
        believe("mean", seen.log_mean, data)
        return seen

    def lifetime(self, values: dict[str, np.ndarray]) -> Flexible:
        smooth, count, end = super().lifetime(values), len(self.within), self.within[-1]
        log_life = _log_life_left(smooth, self.data["log_end"])
        log_stretch = (values["tail"] - self.data["from_rows"] * log_life)[..., None]
        after = np.r_[end * (_STEP - 1), self.beyond - end] * np.exp(log_stretch)
        knots = smooth.knots[..., :count], end + after
        hazards = smooth.log_hazard[..., :count], smooth.log_hazard[..., count - 1 :] - log_stretch
        return _hazard(np.concatenate(knots, -1), np.concatenate(hazards, -1))


def _process(times: np.ndarray) -> np.ndarray:
    """The covariance of the process, with a roughness of 1."""
    position = np.log(times + _PROCESS_OFFSET)
    distance = np.sqrt(3) * np.abs(position - position[:, None]) / _CORRELATION_LENGTH
    sd = _CALM + (1 - _CALM) * np.exp(-((np.log(times / _ROUGHEST) / _ROUGH_WIDTH) ** 2) / 2)
    return np.outer(sd, sd) * (1 + distance) * np.exp(-distance)


def _log_hazard(innovations: Array, data: dict[str, Array]) -> Array:
    return data["centre"] + innovations @ data["basis"]


def _hazard(knots: Array, log_hazard: Array) -> Flexible:
    return Flexible.restore({"knots": knots, "log_hazard": log_hazard})


def _log_life_left(lifetime: Flexible, log_end: Array) -> Array:
    """log(μ R / S) at a time, which is given twice."""
    terms = lifetime.log_term(np.array([RESIDUAL, SURVIVAL]), log_end)
    return lifetime.log_mean + terms[..., :1] - terms[..., 1:]
