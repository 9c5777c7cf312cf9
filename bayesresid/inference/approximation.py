"""A model on as few factors as give the whole cohort's answer, and its mode."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from joblib import Parallel, delayed

from bayesresid.errors import DataError
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, maximise, whitening, with_broad_curvature
from bayesresid.numerics.differences import average_slopes

#: Compression aims at this share of its tolerance, since failing at the draws costs another run.
_AIM = 0.6
#: Draws can be reweighted well from a likelihood whose error has an sd below this.
_CLOSE = 0.5
#: Above this, the sampler has found a peak that only the compression has.
_LOST = 2.0
_PROBES = 32
#: NUTS spends about this many times as long on a term as reweighting does, reruns included.
_SAMPLING_COST = 30
#: Probes go no further than this sd in any coordinate, since the normal approximation fails there.
_REACH = 0.7


@dataclass(frozen=True)
class Surroundings:
    """A normal distribution about a mode, over which an approximation is to hold."""

    point: np.ndarray
    axes: np.ndarray
    bounds: np.ndarray
    #: The share of it over which slopes are averaged. A maximum needs those at the point itself.
    share: float

    @classmethod
    def of(cls, mode: Mode, model: CohortModel, *, sampled: bool) -> Self:
        axes = whitening(mode.information, model.free, _REACH)
        return cls(mode.point, axes, model.box[1:], 1.0 if sampled else 1e-3)

    @property
    def probes(self) -> np.ndarray:
        steps = np.random.default_rng(0).standard_normal((_PROBES // 2, len(self.axes))) @ self.axes
        return np.clip(self.point + np.r_[steps, -steps], *self.bounds)


@dataclass(frozen=True)
class Approximation:
    """`model` is on compressed factors, and `reference` on finer ones unless those are exact."""

    model: CohortModel
    reference: CohortModel | None
    level: int
    around: Surroundings

    @classmethod
    def near(cls, around: Surroundings, model: CohortModel, data: Compressor, level: int) -> Self:
        """A correction gives it the reference's gradient.

        Where the error fades slowly, that is averaged over the surroundings, and the curvature is
        corrected too.
        """
        point, knots = around.point, model.lifetime_prior.knots
        arguments = level, knots, model.at(point[None])
        model = model.on(data.at_level(*arguments))
        if data.is_exact(model.factors):
            return cls(model, None, level, around)
        reference = model.on(data.reference(*arguments))
        coarse, fine = model.density(0.0), reference.density(0.0)

        def missed(points: np.ndarray) -> np.ndarray:
            return fine(points)[1] - coarse(points)[1]

        if data.is_rough:
            slopes = average_slopes(missed, point, around.axes * around.share, around.bounds)
        else:
            slopes = missed(point[None])
        return cls(replace(model, correction=np.vstack([point, slopes])), reference, level, around)

    @property
    def onset_nodes(self) -> int:
        """Enough for rows that have no correction."""
        return max(self.model.factors.setting.nodes, 10) * (1 if self.reference is None else 2)

    def log_ratios(self, points: np.ndarray, cores: int | None = 1) -> np.ndarray:
        """The reference's log-likelihood less this one's."""
        if self.reference is None:
            return np.zeros(len(points))
        fine, coarse = self.reference.density(0.0), self.model.density(0.0)

        def ratios(some: np.ndarray) -> np.ndarray:
            return np.maximum(fine(some)[0], -1e100) - np.maximum(coarse(some)[0], -1e100)

        runs = np.array_split(points, 1 + len(points) // 100)
        return np.hstack(Parallel(cores or -1, backend="threading")(map(delayed(ratios), runs)))

    def error(self, points: np.ndarray) -> float:
        """The sd, over these points, of the error in log-likelihood."""
        return float(np.std(self.log_ratios(points)))

    def fails_at(self, draws: np.ndarray) -> bool:
        """Whether it is so wrong there that neither a longer run nor reweighting could help."""
        return self.error(probes_of(draws)) > _LOST

    def aim(self, data: Compressor, reweighted: bool) -> float:
        """The error below which it is likely to pass, once there are draws."""
        return _CLOSE if reweighted and self.is_worth_reweighting(data) else _AIM * data.tolerance

    def is_worth_reweighting(self, data: Compressor) -> bool:
        """Whether finer factors at every step would cost more than the reference at every draw."""
        if self.reference is None or not data.is_rough:
            return False
        own, fine = (len(each.factors.terms.term) for each in (self.model, self.reference))
        return own * _SAMPLING_COST > fine


def probes_of(draws: np.ndarray) -> np.ndarray:
    """Those at which compression is judged."""
    return draws[:: max(1, len(draws) // _PROBES)]


def find_mode(
    model: CohortModel,
    data: Compressor,
    *,
    prior_power: float = 1.0,
    level: int = 0,
    starts: tuple[np.ndarray, ...] = (),
    tolerance: float = 1e-7,
    reweighted: bool = False,
) -> tuple[Approximation, Mode]:
    """The best mode that the starts lead to, with an approximation that is good all round it.

    If its draws are to be `reweighted`, one that is only close may do.
    """
    low, high = model.box[1:]

    def climb(model: CohortModel, *starts: np.ndarray, power: float = prior_power) -> Mode:
        density = model.density(power)
        modes = [maximise(density, np.array([each, low, high]), tolerance) for each in starts]
        best = max(modes, key=lambda mode: mode.value)
        if not np.isfinite(best.value):
            raise DataError(
                "The likelihood is zero where the fit starts. Check that all times are in one "
                "unit, and that no code such as 9999 stands for a missing time."
            )
        has_kinks = model.lifetime_prior.knots and model.factors.covariates
        return with_broad_curvature(density, best, model.free) if has_kinks else best

    starts, knots = starts or (model.box[0],), model.lifetime_prior.knots
    # Far from the mode, compressed factors can have peaks of their own. Real rows have none.
    if (pilot := data.pilot()) is not None:
        starts = tuple(climb(model.on(pilot), each, power=1.0).point for each in starts)
    first_level = max(level, 1 if model.factors.covariates else 2)
    first = model.on(data.at_level(first_level, knots, model.at(starts[0][None])))
    mode, climbs, lowest = climb(first, *starts), 0, level
    while True:
        around = Surroundings.of(mode, model, sampled=prior_power > 0)
        if data.is_exact(first.factors) and (level == first_level or not data.enabled):
            return Approximation(first, None, level, around), mode
        approximation = Approximation.near(around, model, data, level)
        if approximation.error(around.probes) >= approximation.aim(data, reweighted):
            level += 1
            continue
        earlier, mode, climbs = mode, climb(approximation.model, mode.point), climbs + 1
        move = mode.point - earlier.point
        distance = abs(move @ mode.information @ move)
        # Otherwise the correction was made too far from the mode.
        if distance < (1 if prior_power else 1e-3) or climbs > 2:
            return approximation, mode
        if climbs == 1 and distance > 100 and np.abs(move).max() > 1:
            level = lowest  # it was raised to suit a false peak
