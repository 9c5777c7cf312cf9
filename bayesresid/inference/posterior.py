"""A cohort model's posterior, by NUTS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesresid.inference import nuts
from bayesresid.inference.approximation import AIM, PROBES, Approximation, find_mode
from bayesresid.inference.compiled import LogDensity
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import maximise, whitening
from bayesresid.observation.factors import Factors
from bayesresid.observation.likelihood import SurvivalModel

_MANY_FACTORS = 1000
#: No prior is wider than this in the sampled coordinates, unless a user makes it so.
_WIDEST = 2.0
#: Probes about the mode show about twice the ripple that the draws will, and it fades slowly.
_RIPPLE_AIM = 1.5


@dataclass(frozen=True)
class Posterior:
    """`whitened` is the density as NUTS first saw it, about the mode."""

    approximation: Approximation
    whitened: LogDensity
    trace: nuts.Trace
    compression_error: float

    @cached_property
    def draws(self) -> SurvivalModel:
        return self.approximation.model.at(self.trace.points)

    @cached_property
    def log_prior(self) -> np.ndarray:
        return self.approximation.model.log_prior(self.trace.points)

    def density_on(self, factors: Factors) -> LogDensity:
        """The whitened density of slightly different factors, compressed alike if they are many."""
        mode, model = self.whitened.origin, self.approximation.model.on(factors)
        if len(factors) > _MANY_FACTORS and self.approximation.reference is not None:
            spread, level = self.approximation.spread, self.approximation.level
            model = Approximation.near(mode, spread, model, Compressor(factors), level).model
        return model.density().rebased(mode, self.whitened.basis)

    def growth_shift(self, deviates: np.ndarray) -> np.ndarray:
        """How far each draw moves if the growth lies this many of its sds from its centre.

        The data cannot tell the growth, so they must not narrow its interval. The mode is found
        again at each end of that interval, and a parabola joins the three.
        """
        model = self.approximation.reference or self.approximation.model
        rate, modes = model.factors.setting.onset_rate, []
        assert rate is not None
        for deviate in (-2.0, 0.0, 2.0):
            density = model.on(model.factors.within(onset_rate=rate.moved(deviate))).density()
            modes.append(maximise(density, np.array([self.whitened.origin, *model.box[1:]])).point)
        low, centre, high = modes
        reach = np.clip(deviates, -3, 3)[:, None] / 2
        return reach * (high - low) / 2 + reach**2 * ((high + low) / 2 - centre)


def probes_of(trace: nuts.Trace) -> np.ndarray:
    """The draws at which compression is judged."""
    return trace.points[:: max(1, len(trace.points) // PROBES)]


def sample_posterior(
    model: CohortModel,
    data: Compressor,
    options: nuts.Sampling,
    rng: np.random.Generator,
    report: Callable[[float], None] | None = None,
) -> Posterior:
    options = options.more_cautious(model.caution)
    aim = _RIPPLE_AIM if data.ripples(model.lifetime_prior.knots) else AIM
    approximation, mode = find_mode(model, data, level=model.lifetime_prior.first_level, aim=aim)
    basis = whitening(mode.information, model.free, _WIDEST)
    tolerance = data.tolerance(model.lifetime_prior.knots)
    while True:
        whitened = approximation.model.density().rebased(mode.point, basis)
        trace = nuts.sample(whitened, options, rng, watcher(model), report)
        error = approximation.error(probes := probes_of(trace))
        if error < tolerance:
            return Posterior(approximation, whitened, trace, error)
        while error >= AIM * tolerance:
            spread, level = approximation.spread, approximation.level + 1
            approximation = Approximation.near(mode.point, spread, model, data, level)
            error = approximation.error(probes)


def watcher(model: CohortModel) -> Callable[[np.ndarray], np.ndarray]:
    """What must have converged: the coordinates, or where those can trade places, the curve."""
    if model.lifetime_prior.identified:
        return lambda points: points[:, model.free]

    def curve(points: np.ndarray) -> np.ndarray:
        draws, origin = model.at(points), model.lifetime_prior.origin
        log_mean = draws.lifetime.log_mean
        typical = model.factors.setting.scale if origin else np.exp(np.median(log_mean))
        log_survival = draws.lifetime.log_survival(origin + typical * np.array([0, 0.3, 1, 2]))
        log_survival = log_survival[:, 1:] - log_survival[:, :1]
        return np.hstack([log_mean, log_survival, *(each[:, 0] for each in draws.effects.values())])

    return curve
