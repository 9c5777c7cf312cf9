"""The flexible family's knots and smoothing prior."""

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.families import Flexible, Lifetime
from bayesresid.inference.models.space import Coordinate, Space
from bayesresid.inference.prior import Prior
from bayesresid.numerics.arrays import Array

# Times below are in units of the cohort's scale: its total time over its events.
_KNOT_OFFSET = 0.04
_LAST_KNOT = 8.0
_MAX_KNOTS = 64
#: The process is stationary in log(t + this), so it stops varying near 0, where data are blind.
_PROCESS_OFFSET = 0.08
_CORRELATION_LENGTH = 0.8
_LEVEL_SD = 4.0
_TREND_OFFSET = 0.01
_SLOPE, _SLOPE_SD = 0.25, 0.8
_NEGLIGIBLE_SD = 0.05


def place_knots(cohort: Cohort) -> np.ndarray:
    """Knots about evenly spaced in log time, to beyond follow-up, and closer with more events."""
    span = np.log1p(max(_LAST_KNOT, cohort.follow_up / cohort.scale) / _KNOT_OFFSET)
    step = 0.2 * min(1.0, (1000 / cohort.n_events) ** (1 / 6))
    count = min(int(np.ceil(span / step)), _MAX_KNOTS)
    return cohort.scale * _KNOT_OFFSET * np.expm1(np.r_[0.3, 1 : count + 1] * span / count)


class SmoothHazardSpace(Space):
    """log h(t) = level + slope · log t + a Matérn-3/2 process: a Weibull hazard that may wander.

    The level and the slope are all but free. The usual priors then act on the mean and the Gini
    coefficient that the hazard implies, as they do in every other family.
    """

    structure = ("smooth hazard",)
    identified = False
    caution = 2.0

    def __init__(self, prior: Prior, cohort: Cohort) -> None:
        knots = place_knots(cohort)
        times = knots / cohort.scale
        position, trend = np.log(times + _PROCESS_OFFSET), np.log(times + _TREND_OFFSET)
        distance = np.sqrt(3) * np.abs(position - position[:, None]) / _CORRELATION_LENGTH
        process = prior.roughness**2 * (1 + distance) * np.exp(-distance)
        variances, axes = np.linalg.eigh(
            process + _SLOPE_SD**2 * np.outer(trend, trend) + _LEVEL_SD**2
        )
        # Directions in which the prior allows almost nothing are not worth sampling.
        kept = variances > _NEGLIGIBLE_SD**2
        self.knots = tuple(knots)
        self.data = {
            "mean_prior": np.array(prior.log_mean(cohort.scale)),
            "gini_prior": np.array(prior.logit_gini),
            "knots": knots,
            "centre": _SLOPE * trend - np.log(cohort.scale),
            "basis": (axes[:, kept] * np.sqrt(variances[kept])).T,
        }
        self.coordinates = {"innovations": Coordinate(np.zeros(kept.sum()))}

    def declare(self, data: dict[str, Array]) -> Lifetime:
        import pymc as pm

        innovations = pm.Normal("innovations", shape=(data["basis"].shape[0],))
        lifetime = _hazard(innovations, data["knots"], data)
        for name, value in {"mean": lifetime.log_mean, "gini": lifetime.logit_gini}.items():
            centre, sd = data[f"{name}_prior"][0], data[f"{name}_prior"][1]
            pm.Potential(name, pm.logp(pm.Normal.dist(centre, sd), value))
        return lifetime

    def lifetime(self, values: dict[str, np.ndarray]) -> Lifetime:
        innovations = values["innovations"]
        knots = np.broadcast_to(self.data["knots"], (len(innovations), 1, len(self.knots)))
        return _hazard(innovations, knots, self.data)


def _hazard(innovations: Array, knots: Array, data: dict[str, Array]) -> Flexible:
    log_hazard = data["centre"] + innovations @ data["basis"]
    return Flexible.restore({"knots": knots, "log_hazard": log_hazard})
