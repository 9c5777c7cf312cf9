"""A cohort model's posterior, sampled on as few stand-in rows as give the full data's answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.lifetime import SURVIVAL
from bayesresid.inference import nuts
from bayesresid.inference.compiled import LogDensity, split
from bayesresid.inference.compress import Compressor
from bayesresid.inference.compress_covariates import compressor_of
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, maximise, whitening
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows

#: Stand-ins aim at this share of their tolerance, since failing at the draws costs another run.
_AIM = 0.6
_MANY_ROWS = 1000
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
    level: int

    def on(self, rows: Rows) -> CohortModel:
        """The model on slightly different rows, or if they are many on stand-ins like its own."""
        if len(rows) < _MANY_ROWS or rows.weight.min() < 0:
            return self.model.on(rows)
        return on_stand_ins(self.model, compressor_of(rows), self.level, self.whitened.origin)


def on_stand_ins(
    model: CohortModel, data: Compressor, level: int, point: np.ndarray
) -> CohortModel:
    """The model on this level's stand-ins, which with covariates are made to suit a point."""
    slopes = split(model.shapes, point[None]).get("coefficients")
    return model.on(
        data.at_level(level, model.space.knots, None if slopes is None else slopes[0, 0])
    )


def compression_error(
    model: CohortModel, data: Compressor, level: int, points: np.ndarray
) -> np.ndarray:
    """At each point, how far the log-likelihood of the model's stand-ins is from the rows' own."""
    if len(model.rows) == len(data.distinct):
        return np.zeros(len(points))
    models = model, model.on(data.reference(level, model.space.knots))
    values = np.array([each.density(0.0)(points)[0] for each in models])
    return np.diff(np.maximum(values, -1e100), axis=0)[0]


def probes_of(trace: nuts.Trace) -> np.ndarray:
    """The draws at which stand-ins are judged."""
    return trace.points[:: max(1, len(trace.points) // (2 * _PROBES))]


def find_mode(
    model: CohortModel,
    data: Compressor,
    *,
    prior_power: float = 1.0,
    level: int = 0,
    start: np.ndarray | None = None,
) -> tuple[CohortModel, Mode, int]:
    """The mode, with the model on stand-ins that are good all round it, and their level."""
    point, (low, high) = model.box[0] if start is None else start, model.box[1:]
    while True:
        model = on_stand_ins(model, data, level, point)
        mode = maximise(model.density(prior_power), np.array([point, low, high]))
        if not np.isfinite(mode.value):
            raise DataError(
                "The likelihood is zero where the fit starts. Check that all times are in one "
                "unit, and that no code such as 9999 stands for a missing time."
            )
        basis = whitening(mode.information, model.free, widest=0.7)
        steps = np.random.default_rng(0).standard_normal((_PROBES, len(basis))) @ basis
        probes = np.clip(mode.point + np.r_[steps, -steps], low, high)
        if np.std(compression_error(model, data, level, probes)) < _AIM * data.tolerance:
            return model, mode, level
        point, level = mode.point, level + 1


def sample_posterior(
    model: CohortModel,
    data: Compressor,
    options: nuts.Sampling,
    rng: np.random.Generator,
    report: Callable[[float], None] | None = None,
) -> Posterior:
    options = options.more_cautious(model.space.caution)
    model, mode, level = find_mode(model, data, level=model.space.detail)
    basis = whitening(mode.information, model.free, _WIDEST)
    while True:
        whitened = model.density().viewed(mode.point, basis)
        trace = nuts.sample(whitened, options, rng, watcher(model), report)
        probes = probes_of(trace)
        error = float(np.std(compression_error(model, data, level, probes)))
        if error < data.tolerance:
            trace.diagnostics.update(nodes=len(model.rows), compression_error=error)
            return Posterior(model, whitened, trace, model.at(trace.points), level)
        while error >= _AIM * data.tolerance:
            level += 1
            model = on_stand_ins(model, data, level, mode.point)
            error = float(np.std(compression_error(model, data, level, probes)))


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
