"""A model at its mode, with each row's score there."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesresid.families import Lifetime
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.space import Space
from bayesresid.inference.models.spaces import space_of
from bayesresid.inference.posterior import find_mode
from bayesresid.inference.prior import Prior
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows
from bayesresid.observation.sample import Sample

_DIFFERENCE = 1e-4
#: The search starts on stand-in rows that are fine enough for a sharp curve.
_LEVEL = 3
#: With less information than this, a standard error above 10, the data have estimated nothing.
_FLAT = 0.01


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
        return cls.of(space_of(family, prior, sample), prior, data)

    @classmethod
    def of(cls, space: Space, prior: Prior, data: Compressor) -> Self:
        """Maximum likelihood, or the posterior mode where the likelihood alone has no one peak."""
        model, mode, level = find_mode(CohortModel(space, prior, data.rows), data, level=_LEVEL)
        if space.identified:
            # From afar, or on coarse rows, Newton's method can leap to a lesser peak on a bound.
            model, mode, _ = find_mode(model, data, prior_power=0.0, level=level, start=mode.point)
        inside = (model.box[1] < mode.point) & (mode.point < model.box[2])
        directions = np.eye(len(inside))[inside]
        penalty = np.zeros((len(directions),) * 2)
        if not space.identified:
            steps = mode.point + _DIFFERENCE * np.r_[directions, -directions]
            ahead, behind = np.split(model.on(model.rows[:0]).density()(steps)[1][:, inside], 2)
            penalty = (behind - ahead) / (2 * _DIFFERENCE)
        return cls(model, mode.point, directions, mode.information[inside][:, inside], penalty)

    @property
    def best(self) -> SurvivalModel:
        return self.model.at(self.point[None])

    @property
    def around(self) -> SurvivalModel:
        """The mode, then a step ahead and a step behind along each direction."""
        steps = _DIFFERENCE * np.r_[0 * self.point[None], self.directions, -self.directions]
        return self.model.at(self.point + steps)

    def scores(self, rows: Rows) -> np.ndarray:
        """The slope of each row's log-likelihood, with the axes (direction, row)."""
        around = self.around
        blocks = blocks_of(len(rows), len(around))
        return np.hstack([slopes(around.log_likelihood(rows[block])) for block in blocks])


def inverse(information: np.ndarray) -> np.ndarray:
    """I⁻¹, kept finite along directions in which the likelihood is flat."""
    sizes, axes = np.linalg.eigh((information + information.T) / 2)
    return (axes / (np.abs(sizes) + _FLAT)) @ axes.T


def slopes(values: np.ndarray) -> np.ndarray:
    """The derivative along each direction, from values at `Fitted.around`."""
    ahead, behind = np.split(values[1:], 2)
    return (ahead - behind) / (2 * _DIFFERENCE)
