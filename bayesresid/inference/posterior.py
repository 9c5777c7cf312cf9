"""A cohort model's posterior, sampled on as few stand-in rows as give the full data's answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.lifetime import SURVIVAL
from bayesresid.inference import nuts
from bayesresid.inference.compiled import LogDensity
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, maximise, whitening
from bayesresid.observation.likelihood import SurvivalModel

#: How much the stand-ins' error in log-likelihood may vary over the posterior.
COMPRESSION_TOLERANCE = 0.01
_PROBES = 16
#: No prior is wider than this in the sampled coordinates, unless a user makes it so.
_WIDEST = 2.0


@dataclass(frozen=True)
class Posterior:
    """`model` holds the stand-in rows, and `whitened` is its density as NUTS first saw it."""

    model: CohortModel
    whitened: LogDensity
    trace: nuts.Trace
    draws: SurvivalModel


def compression_error(
    model: CohortModel, data: Compressor, level: int, points: np.ndarray
) -> np.ndarray:
    """At each point, the log-likelihood of this level's stand-ins less that of far finer ones."""
    coarse, fine = (data.at_level(each, model.space.knots) for each in (level, level + 2))
    if len(coarse) == len(data.distinct):
        return np.zeros(len(points))
    values = np.array([model.on(rows).density(0.0)(points)[0] for rows in (coarse, fine)])
    return np.diff(np.maximum(values, -1e100), axis=0)[0]


def find_mode(
    model: CohortModel, data: Compressor, *, prior_power: float = 1.0, level: int = 0
) -> tuple[CohortModel, Mode, int]:
    """The mode, with the model on stand-ins that are good all round it, and their level."""
    box = model.box.copy()
    while True:
        model = model.on(data.at_level(level, model.space.knots))
        mode = maximise(model.density(prior_power), box)
        if not np.isfinite(mode.value):
            raise DataError(
                "The likelihood is zero where the fit starts. Check that all times are in one "
                "unit, and that no code such as 9999 stands for a missing time."
            )
        basis = whitening(mode.information, model.free, widest=0.7)[:_PROBES]
        probes = np.clip(mode.point + 2 * np.r_[basis, -basis], box[1], box[2])
        if np.ptp(compression_error(model, data, level, probes)) < COMPRESSION_TOLERANCE:
            return model, mode, level
        box[0], level = mode.point, level + 1


def sample_posterior(
    model: CohortModel,
    data: Compressor,
    options: nuts.Sampling,
    rng: np.random.Generator,
    report: Callable[[float], None] | None = None,
) -> Posterior:
    level, options = 0, options.more_cautious(model.space.caution)
    while True:
        model, mode, level = find_mode(model, data, level=level)
        whitened = model.density().viewed(
            mode.point, whitening(mode.information, model.free, _WIDEST)
        )
        trace = nuts.sample(whitened, options, rng, watcher(model), report)
        probes = trace.points[:: max(1, options.total // (2 * _PROBES))]
        error = float(np.std(compression_error(model, data, level, probes)))
        if error < COMPRESSION_TOLERANCE:
            trace.diagnostics.update(nodes=len(model.rows), compression_error=error)
            return Posterior(model, whitened, trace, model.at(trace.points))
        # These draws can choose the level, with room to spare, so that one more run will do.
        while np.std(compression_error(model, data, level, probes)) > COMPRESSION_TOLERANCE / 4:
            level += 1


def watcher(model: CohortModel) -> Callable[[np.ndarray], np.ndarray]:
    """What must have converged: the coordinates, or where those can trade places, the curve."""
    if model.space.identified:
        return lambda points: points[:, model.free]

    def curve(points: np.ndarray) -> np.ndarray:
        draws = model.at(points)
        log_mean = draws.lifetime.log_mean
        log_survival = draws.lifetime.log_term(SURVIVAL, np.median(log_mean) + np.log([0.3, 1, 2]))
        return np.hstack([log_mean, log_survival, *(each[:, 0] for each in draws.effects.values())])

    return curve
