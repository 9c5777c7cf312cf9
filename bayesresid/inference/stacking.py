"""The posterior of a stack's weights, sampled on stand-ins where the units are many."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from bayesresid.inference import nuts
from bayesresid.inference.approximation import probes_of
from bayesresid.inference.compiled import LogDensity
from bayesresid.inference.compress import TOLERANCE
from bayesresid.inference.cubature import merge_cells
from bayesresid.inference.loo import Loo, importance_loo
from bayesresid.inference.models.weights import WeightsModel, simplex
from bayesresid.inference.newton import maximise, whitening

_COMPRESS_FROM = 1000
#: The first width of the cells, in log density, whose units are merged.
_WIDTH = 0.1
#: A family may trail the best by this much ELPD before it supplies fewer of the draws.
GRACE = 3.0


def stack_weights(
    loos: list[Loo],
    counts: np.ndarray,
    concentration: np.ndarray,
    options: nuts.Sampling,
    rng: np.random.Generator,
) -> tuple[np.ndarray, nuts.Trace, Loo]:
    """Draws of the weights, their run of NUTS, and the stack's own leave-one-out densities."""
    held_out = np.array([each.elpd for each in loos])
    weights, trace = sample_weights(WeightsModel(held_out, counts, concentration), options, rng)
    # Each row is left out of the weights too, or fitting them would flatter the stack.
    own = importance_loo(
        lambda draws, units: log_mixed(weights[draws], held_out[:, units]),
        trace.statistics["lp"].ravel() - np.log(weights) @ concentration,
        counts,
        options.cores,
    )
    diagnostics = replace(trace.diagnostics, max_pareto_k=float(own.pareto_k.max()))
    loo = replace(
        own,
        pareto_k=np.max([each.pareto_k for each in (own, *loos)], axis=0),
        in_sample=log_mixed(weights.mean(0), np.array([each.in_sample for each in loos])),
        subsampling_se=max(each.subsampling_se for each in (own, *loos)),
    )
    return weights, replace(trace, diagnostics=diagnostics), loo


def picking_chances(weights: np.ndarray, loos: list[Loo], counts: np.ndarray) -> np.ndarray:
    """The chance that each draw of the curve comes from each family.

    A stacking weight falls only as 1/√n, so a family that is clearly refuted would still set the
    band. Each weight is discounted by its family's shortfall in ELPD, beyond what chance allows.
    """
    totals = np.array([counts @ each.elpd for each in loos])
    shortfall = np.maximum(totals.max() - totals - GRACE, 0)
    return softmax(np.log(weights) - shortfall, axis=1)


def log_mixed(weights: np.ndarray, log_densities: np.ndarray) -> np.ndarray:
    top = log_densities.max(0)
    return top + np.log(weights @ np.exp(log_densities - top))


def sample_weights(
    model: WeightsModel, options: nuts.Sampling, rng: np.random.Generator
) -> tuple[np.ndarray, nuts.Trace]:
    """Draws of the weights, with the run of NUTS that gave them."""
    width, free = _WIDTH, len(model.concentration) - 1
    while True:
        merged = merge_units(model, width) if len(model.counts) > _COMPRESS_FROM else model
        density = LogDensity.of(merged)
        mode = maximise(density, np.outer([0, -30, 30], np.ones(free)))
        whitened = density.rebased(mode.point, whitening(mode.information, np.ones(free, bool)))
        trace = nuts.sample(whitened, options, rng, simplex)
        probes = probes_of(trace.points)
        if np.std(LogDensity.of(model)(probes)[0] - density(probes)[0]) < TOLERANCE:
            return simplex(trace.points), trace
        width /= 3


def merge_units(model: WeightsModel, width: float) -> WeightsModel:
    """Replace each crowded cell of units by points with its moments.

    The likelihood reads only the differences between a unit's log densities.
    """
    with np.errstate(invalid="ignore"):  # a unit with no finite differences is kept as it is
        relative = model.log_densities - model.log_densities[0]
    merged = merge_cells(relative[1:], model.counts, width)
    points = np.r_[np.zeros((1, len(merged.weight))), merged.points]
    return WeightsModel(
        np.hstack([model.log_densities[:, merged.kept], points]),
        np.r_[model.counts[merged.kept], merged.weight],
        model.concentration,
    )
