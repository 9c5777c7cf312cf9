"""What one unit of each covariate does to the median and to the spread of lifetimes."""

import numpy as np

from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.blend import susceptible
from bayesresid.results.population import for_profile

_TINY = np.finfo(float).tiny
_QUARTILES = np.array([0.25, 0.5, 0.75])


def log_ratios(model: SurvivalModel, spec: ModelSpec) -> dict[str, np.ndarray]:
    """For each effect with covariates, its log ratios with the axes (draw, column).

    Those of "time" are of medians, and those of "shape" of log(upper quartile / lower quartile),
    so they mean the same in every family. The others are the coefficients themselves.
    """
    found = {
        each.kind: each.natural(model.effects[each.kind][:, 0])
        for each in spec.effects
        if each.names
    }
    time, shape = spec.effect("time"), spec.effect("shape")
    if time is None or not (spec.start or (shape and found["shape"].any())):
        return found
    shared = [time.names.index(name) for name in shape.names] if shape else []

    def quartiles(columns: np.ndarray) -> np.ndarray:
        predictors = {"time": time.whiten(columns[None])}
        if shape is not None:
            predictors["shape"] = shape.whiten(columns[None, shared])
        lifetime = susceptible(for_profile(model, spec, predictors))
        # A prior's wildest shapes put a quartile below the smallest float.
        return np.log(np.maximum(lifetime.quantile(_QUARTILES), _TINY))

    medians, spreads = found["time"].copy(), np.zeros(found["time"].shape)
    for k, (low, high) in enumerate(spec.steps):
        if spec.start or k in shared:
            before, after = quartiles(low), quartiles(high)
            medians[:, k] = (after[:, 1] - before[:, 1]) / (high[k] - low[k])
            spreads[:, k] = (_log_spread(after) - _log_spread(before)) / (high[k] - low[k])
    spreads = spreads.round(12)  # exactly 0 in a family with no shape
    return found | {"time": medians} | ({"shape": spreads[:, shared]} if shape else {})


def _log_spread(log_quartiles: np.ndarray) -> np.ndarray:
    return np.log(np.ptp(log_quartiles, 1) + _TINY)


def shape_in_words(lower: float, upper: float) -> str:
    """What an interval for a ratio of spreads means."""
    if lower > 1:
        return "more varied: more very short and very long lifetimes"
    if upper < 1:
        return "more alike: fewer very short and very long lifetimes"
    return "" if np.isnan(lower) else "no clear change"
