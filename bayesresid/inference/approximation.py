"""A model on as few factors as give the whole cohort's answer, and its mode."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesresid.errors import DataError
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, maximise, whitening, with_broad_curvature
from bayesresid.numerics.differences import average_slopes

#: Compression aims at this share of its tolerance, since failing at the draws costs another run.
AIM = 0.6
PROBES = 32
#: Probes go no further than this sd in any coordinate, since the normal approximation fails there.
_REACH = 0.7
#: A maximum of the likelihood needs the slopes at one point: over this share of an sd.
_LOCAL = 1e-3


@dataclass(frozen=True)
class Approximation:
    """`model` is on compressed factors, and `reference` on finer ones unless those are exact."""

    model: CohortModel
    reference: CohortModel | None
    level: int
    #: The axes of the normal distribution over which the correction was made.
    spread: np.ndarray

    @classmethod
    def near(
        cls, point: np.ndarray, spread: np.ndarray, model: CohortModel, data: Compressor, level: int
    ) -> Self:
        """A correction gives it the reference's gradient at the point.

        Where the error fades slowly, it gets the reference's gradient and curvature, both averaged
        about the point. What is left then hardly moves a posterior's means or covariances.
        """
        arguments = level, model.lifetime_prior.knots, model.at(point[None])
        model = model.on(data.at_level(*arguments))
        if data.is_exact(model.factors):
            return cls(model, None, level, spread)
        reference = model.on(data.reference(*arguments))
        coarse, fine = model.density(0.0), reference.density(0.0)

        def missed(points: np.ndarray) -> np.ndarray:
            return fine(points)[1] - coarse(points)[1]

        if data.is_rough:
            slopes = np.vstack(average_slopes(missed, point, spread, model.box[1:]))
        else:
            slopes = missed(point[None])
        return cls(replace(model, correction=np.vstack([point, slopes])), reference, level, spread)

    @property
    def onset_nodes(self) -> int:
        """Enough for rows that have no correction."""
        return self.model.factors.setting.nodes * (1 if self.reference is None else 2)

    def error(self, points: np.ndarray) -> float:
        """The sd, over these points, of the error in log-likelihood."""
        if self.reference is None:
            return 0.0
        values = [each.density(0.0)(points)[0] for each in (self.model, self.reference)]
        return float(np.std(np.diff(np.maximum(values, -1e100), axis=0)))


def find_mode(
    model: CohortModel,
    data: Compressor,
    *,
    prior_power: float = 1.0,
    level: int = 0,
    starts: tuple[np.ndarray, ...] = (),
    tolerance: float = 1e-7,
    aim: float = AIM,
) -> tuple[Approximation, Mode]:
    """The best mode that the starts lead to, with an approximation that is good all round it."""
    low, high = model.box[1:]

    def climb(model: CohortModel, *starts: np.ndarray) -> Mode:
        density = model.density(prior_power)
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
        starts = tuple(climb(model.on(pilot), each).point for each in starts)
    first_level = max(level, 1 if model.factors.covariates else 2)
    first = model.on(data.at_level(first_level, knots, model.at(starts[0][None])))
    mode, climbs, lowest = climb(first, *starts), 0, level
    while True:
        basis = whitening(mode.information, model.free, _REACH)
        spread = basis * (1 if prior_power else _LOCAL)
        if data.is_exact(first.factors) and (level == first_level or not data.enabled):
            return Approximation(first, None, level, spread), mode
        approximation = Approximation.near(mode.point, spread, model, data, level)
        steps = np.random.default_rng(0).standard_normal((PROBES // 2, len(basis))) @ basis
        probes = np.clip(mode.point + np.r_[steps, -steps], low, high)
        if approximation.error(probes) >= aim * data.tolerance(knots):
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
