"""A model at its mode, with each row's score there."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesresid.families import Family, Lifetime
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.smooth_hazard import SmoothHazardSpace
from bayesresid.inference.models.space import FamilySpace, Space
from bayesresid.inference.posterior import find_mode
from bayesresid.inference.prior import Prior
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample

DIFFERENCE = 1e-4


@dataclass(frozen=True)
class Fitted:
    """`directions` are the coordinates that were estimated: one on a bound counts as known."""

    model: CohortModel
    point: np.ndarray
    directions: np.ndarray
    #: Minus the Hessian along the directions, of all that was maximised and of the prior in it.
    information: np.ndarray
    penalty: np.ndarray

    @classmethod
    def family(cls, family: type[Lifetime], sample: Sample, prior: Prior, data: Compressor) -> Self:
        if issubclass(family, Family):
            return cls.of(FamilySpace(family, prior, sample.cohort), prior, data)
        return cls.of(SmoothHazardSpace(prior, sample.cohort), prior, data)

    @classmethod
    def of(cls, space: Space, prior: Prior, data: Compressor) -> Self:
        """Maximum likelihood, or the posterior mode where the likelihood alone has no one peak."""
        power = 0.0 if space.identified else 1.0
        model, mode, _ = find_mode(CohortModel(space, prior, data.rows), data, prior_power=power)
        inside = (model.box[1] < mode.point) & (mode.point < model.box[2])
        directions = np.eye(len(inside))[inside]
        penalty = np.zeros((len(directions),) * 2)
        if power:
            steps = mode.point + DIFFERENCE * np.r_[directions, -directions]
            ahead, behind = np.split(model.on(model.rows[:0]).density()(steps)[1][:, inside], 2)
            penalty = (behind - ahead) / (2 * DIFFERENCE)
        return cls(model, mode.point, directions, mode.information[inside][:, inside], penalty)

    @property
    def best(self) -> SurvivalModel:
        return self.model.at(self.point[None])

    @property
    def around(self) -> SurvivalModel:
        """The mode, then a step ahead and a step behind along each direction."""
        steps = DIFFERENCE * np.r_[0 * self.point[None], self.directions, -self.directions]
        return self.model.at(self.point + steps)


def slopes(values: np.ndarray) -> np.ndarray:
    """The derivative along each direction, from values at `Fitted.around`."""
    ahead, behind = np.split(values[1:], 2)
    return (ahead - behind) / (2 * DIFFERENCE)
