"""A cohort model's posterior, by NUTS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesresid.inference import nuts
from bayesresid.inference.approximation import Approximation, Surroundings, find_mode, probes_of
from bayesresid.inference.compiled import LogDensity
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, bulk_of, maximise, whitening
from bayesresid.inference.reweighting import reweighted
from bayesresid.observation.factors import Factors
from bayesresid.observation.likelihood import SurvivalModel

_MANY_TERMS = 1000
#: No prior is wider than this in the sampled coordinates, unless a user makes it so.
_WIDEST = 2.0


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
        if len(factors.terms.term) > _MANY_TERMS and self.approximation.reference is not None:
            around, level = self.approximation.around, max(self.approximation.level, 0)
            model = Approximation.near(around, model, Compressor(factors), level).model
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


def sample_posterior(
    model: CohortModel,
    data: Compressor,
    options: nuts.Sampling,
    rng: np.random.Generator,
    report: Callable[[float], None] | None = None,
) -> Posterior:
    options = options.more_cautious(model.caution)
    approximation, mode = _starting_point(model, data)
    model = approximation.model
    basis, watched = whitening(mode.information, model.free, _WIDEST), watcher(model)
    while True:
        whitened = approximation.model.density().rebased(mode.point, basis)
        trace = nuts.sample(whitened, options, rng, watched, report, is_lost=approximation.fails_at)
        error = approximation.error(probes := probes_of(trace.points))
        if error < data.tolerance:
            return Posterior(approximation, whitened, trace, error)
        lost = approximation.fails_at(probes)
        if not lost and approximation.is_worth_reweighting(data):
            log_ratios = approximation.log_ratios(trace.points, options.cores)
            if exact := reweighted(trace, log_ratios, options, watched, rng):
                return Posterior(approximation, whitened, exact, 0.0)
        # Draws that ran off to a peak of the compression's own say nothing of a finer one.
        probes = approximation.around.probes if lost else probes
        while True:
            level = approximation.level + 1
            approximation = Approximation.near(approximation.around, model, data, level)
            if approximation.error(probes) < approximation.aim(data, reweighted=True):
                break


def _starting_point(model: CohortModel, data: Compressor) -> tuple[Approximation, Mode]:
    """The compressed model, and the normal distribution by which NUTS is to rescale it."""
    level = model.lifetime_prior.first_level or data.lowest_level(model.lifetime_prior.knots)
    approximation, mode = find_mode(model, data, level=level, reweighted=True)
    if "random" not in model.effect_priors:
        return approximation, mode
    mode = bulk_of(approximation.model.density(), mode, model.box)
    if (tuned := model.tuned(mode.point, mode.information)) is not model:
        model = tuned
        mode = bulk_of(model.on(approximation.model.factors).density(), mode, model.box)
    around = Surroundings.of(mode, model, sampled=True)
    return Approximation.near(around, model, data, approximation.level), mode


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
