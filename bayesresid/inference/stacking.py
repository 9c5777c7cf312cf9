"""The posterior of a stack's weights, sampled on stand-ins where the units are many."""

import numpy as np

from bayesresid.inference import nuts
from bayesresid.inference.compiled import LogDensity
from bayesresid.inference.compress import Compressor
from bayesresid.inference.cubature import merge_cells
from bayesresid.inference.models.weights import WeightsModel, simplex
from bayesresid.inference.newton import maximise, whitening
from bayesresid.inference.posterior import probes_of

_COMPRESS_FROM = 1000
#: The first width of the cells, in log density, whose units are merged.
_WIDTH = 0.1


def sample_weights(
    model: WeightsModel, options: nuts.Sampling, rng: np.random.Generator
) -> tuple[np.ndarray, nuts.Trace]:
    """Draws of the weights, with the run of NUTS that gave them."""
    width, free = _WIDTH, len(model.concentration) - 1
    while True:
        merged = merge_units(model, width) if len(model.counts) > _COMPRESS_FROM else model
        density = LogDensity.of(merged)
        mode = maximise(density, np.outer([0, -30, 30], np.ones(free)))
        whitened = density.viewed(mode.point, whitening(mode.information, np.ones(free, bool)))
        trace = nuts.sample(whitened, options, rng, simplex)
        probes = probes_of(trace)
        if np.std(LogDensity.of(model)(probes)[0] - density(probes)[0]) < Compressor.tolerance:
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
