"""The priors of the effects' coefficients."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from bayesresid.inference.models.lifetime_prior import Coordinate
from bayesresid.inference.prior import Prior
from bayesresid.numerics.arrays import Array, namespace
from bayesresid.observation.effects import Effect, RandomIntercept
from bayesresid.observation.spec import ModelSpec

#: The prior sd of the log odds of cure, or of new use, for one standard deviation of a covariate.
ODDS_SLOPE_SD = 1.0
#: The sd of a normal density that multiplies the shape's prior, and so cuts off its far tails.
SHAPE_LIMIT_SD = 0.8
#: Beyond this, a shape's coefficient moves evenly with its coordinate.
_EVEN_FROM = 0.14
_BOUND, _SHAPE_BOUND = 20.0, 3.0
#: Standard errors of random intercepts that are right within this factor leave no funnel.
_NEAR_ENOUGH = 1.15


class EffectPrior(ABC):
    """The names of its data and of its coordinates start with the effect's."""

    data: dict[str, np.ndarray]
    coordinates: dict[str, Coordinate]

    @classmethod
    @abstractmethod
    def declare(cls, name: str, data: dict[str, Array]) -> dict[str, Array]:
        """Add the prior to the current `pm.Model`, and return its free variables."""

    @staticmethod
    def coefficients(
        name: str, values: dict[str, Array], data: dict[str, Array]
    ) -> dict[str, Array]:
        """The entries of `SurvivalModel.effects`, at these values of the coordinates."""
        return {name: values[name]}

    def log_latent(self, name: str, values: dict[str, np.ndarray]) -> np.ndarray | float:
        """The part of the log prior that is a model of the population, and nobody's belief."""
        return 0.0

    def tuned(
        self, name: str, mode: dict[str, np.ndarray], curvature: dict[str, np.ndarray]
    ) -> Self:
        """The same prior in coordinates that suit this posterior better, or else itself."""
        return self


class NormalPrior(EffectPrior):
    def __init__(self, name: str, centre: Any, sd: Any) -> None:
        self.data = {f"{name}_prior": np.array(np.broadcast_arrays(centre, sd), float)}
        self.coordinates = {name: Coordinate(0 * self.data[f"{name}_prior"][0], -_BOUND, _BOUND)}

    @classmethod
    def declare(cls, name: str, data: dict[str, Array]) -> dict[str, Array]:
        import pymc as pm

        return {name: pm.Normal(name, data[f"{name}_prior"][0], data[f"{name}_prior"][1])}


class ShrinkagePrior(EffectPrior):
    """Each covariate's block of coefficients is multivariate Cauchy.

    Most covariates change the shape little and a few change it much, which the long tails allow.
    The blocks divide one scale between them, since the scales of Cauchy terms add up. Many
    covariates then make the shape no wilder than one.

    A coefficient grows as the sinh of its coordinate, which widens the prior's peak. Further out it
    grows evenly, since its ridge with the effect on time would otherwise bend, and NUTS diverge.
    """

    def __init__(self, name: str, blocks: np.ndarray, scale: float, free: bool) -> None:
        members = np.unique(blocks)[:, None] == blocks
        sizes = members.sum(1)
        units = scale / len(sizes) / np.sqrt(sizes @ members)
        self.data = {
            f"{name}_blocks": members.astype(float),
            f"{name}_powers": (1 + sizes) / 2,
            f"{name}_units": units,
        }
        bound = np.arcsinh(np.sinh(_SHAPE_BOUND / _EVEN_FROM) * _EVEN_FROM / units) * free
        self.coordinates = {name: Coordinate(np.zeros(len(blocks)), -bound, bound)}

    @classmethod
    def declare(cls, name: str, data: dict[str, Array]) -> dict[str, Array]:
        import pymc as pm

        blocks = data[f"{name}_blocks"]
        values = pm.Flat(name, shape=(blocks.shape[1],))
        xp = namespace(values)
        units, coefficients = data[f"{name}_units"], cls.coefficients(name, {name: values}, data)
        squares, sinh = coefficients[name] ** 2, xp.sinh(values)
        cauchy = -data[f"{name}_powers"] * xp.log1p((blocks * (squares / units**2)).sum(1))
        jacobian = xp.log1p(sinh**2) - xp.log1p((sinh * units / _EVEN_FROM) ** 2)
        rest = jacobian - squares / SHAPE_LIMIT_SD**2
        pm.Potential(f"prior_on_{name}", cauchy.sum() + rest.sum() / 2)
        return {name: values}

    @staticmethod
    def coefficients(
        name: str, values: dict[str, Array], data: dict[str, Array]
    ) -> dict[str, Array]:
        xp, slope = namespace(values[name]), data[f"{name}_units"] / _EVEN_FROM
        return {name: _EVEN_FROM * xp.arcsinh(slope * xp.sinh(values[name]))}


class HierarchicalPrior(EffectPrior):
    """Normal intercepts, whose sd is half-normal.

    A level's coordinate is its intercept where the sd is well above the level's standard error, and
    is non-centred where it is below. So neither few nor many people make a funnel.
    """

    def __init__(self, name: str, errors: np.ndarray, scale: float) -> None:
        self.data = {f"{name}_errors": errors, f"{name}_scale": np.array(scale)}
        self.coordinates = {
            f"{name}_log_sd": Coordinate(np.log(scale / 2), -8.0, 3.0),
            name: Coordinate(np.zeros(len(errors))),
        }

    @classmethod
    def declare(cls, name: str, data: dict[str, Array]) -> dict[str, Array]:
        import pymc as pm

        log_sd = pm.Flat(f"{name}_log_sd")
        sd = pm.math.exp(log_sd)
        pm.Potential(f"prior_on_{name}", log_sd - (sd / data[f"{name}_scale"]) ** 2 / 2)
        return {f"{name}_log_sd": log_sd, name: pm.Normal(name, 0, _reach(name, sd, data))}

    @staticmethod
    def coefficients(
        name: str, values: dict[str, Array], data: dict[str, Array]
    ) -> dict[str, Array]:
        sd = namespace(values[name]).exp(values[f"{name}_log_sd"])[..., None]
        return {name: values[name] * sd / _reach(name, sd, data), f"{name}_sd": sd}

    def log_latent(self, name: str, values: dict[str, np.ndarray]) -> np.ndarray:
        reach = _reach(name, np.exp(values[f"{name}_log_sd"])[..., None], self.data)
        return -((values[name] / reach) ** 2 / 2 + np.log(reach)).sum(-1).ravel()

    def tuned(
        self, name: str, mode: dict[str, np.ndarray], curvature: dict[str, np.ndarray]
    ) -> Self:
        """The first errors are a guess. An event says more of its level if lifetimes are alike."""
        errors, sd = self.data[f"{name}_errors"], np.exp(mode[f"{name}_log_sd"].item())
        information = (curvature[name] * _reach(name, sd, self.data) ** 2 - 1).sum() / sd**2
        factor = np.clip(information / (errors**-2).sum(), 0.1, 100) ** -0.5
        if 1 / _NEAR_ENOUGH < factor < _NEAR_ENOUGH:
            return self
        return type(self)(name, factor * errors, self.data[f"{name}_scale"].item())


def _reach(name: str, sd: Array, data: dict[str, Array]) -> Array:
    """The prior sd of each level's coordinate."""
    return (1 + (sd / data[f"{name}_errors"]) ** 2) ** 0.5


def prior_of(effect: Effect, spec: ModelSpec, prior: Prior, has_shape: bool) -> EffectPrior:
    if isinstance(effect, RandomIntercept):
        cohort, level = spec.cohort, spec.rows.covariates[effect.kind]
        events = np.bincount(level, cohort.weight * cohort.event, effect.size)
        return HierarchicalPrior(effect.kind, 0.7 / np.sqrt(events + 1e-4), prior.centre_sd)
    if effect.kind == "shape":
        return ShrinkagePrior(effect.kind, effect.blocks, prior.shape_scale, has_shape)
    if effect.kind == "time":
        return NormalPrior(effect.kind, np.zeros(effect.size), prior.log_time_ratio_sd)
    centre, sd = (prior if effect.kind == "cure" else Prior()).logit_cured
    slopes = np.ones(effect.size - 1)
    return NormalPrior(effect.kind, np.r_[centre, 0 * slopes], np.r_[sd, ODDS_SLOPE_SD * slopes])
