"""Draws of one posterior from those of a close one, by importance resampling."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from bayesresid.inference import nuts

#: The weighted draws must be worth at least this share of as many unweighted ones.
_LEAST_WORTH = 0.5


def reweighted(
    trace: nuts.Trace,
    log_ratios: np.ndarray,
    options: nuts.Sampling,
    watched: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> nuts.Trace | None:
    """The trace under a density that is higher by `log_ratios`, or None if too much would be lost.

    The resampling is systematic and keeps each chain's order, so R-hat and the ESS still hold.
    """
    log_ratios = log_ratios.reshape(options.chains, options.draws)
    weights = softmax(log_ratios, axis=1)
    if 1 / (weights**2).sum(1).mean() < _LEAST_WORTH * options.draws:
        return None
    marks = (np.arange(options.total) + rng.random()) / options.draws
    chosen = np.searchsorted(np.cumsum(weights), marks).clip(max=options.total - 1)
    points, before = trace.points[chosen], trace.diagnostics
    r_hat, ess = nuts.convergence(watched(points), options)
    if options.has_mixed(before.r_hat, before.ess) and not options.has_mixed(r_hat, ess):
        return None
    statistics = trace.statistics | {"lp": trace.statistics["lp"] + log_ratios}
    statistics = {k: v.ravel()[chosen].reshape(v.shape) for k, v in statistics.items()}
    return nuts.Trace(points, statistics, replace(before, r_hat=r_hat, ess=ess))
