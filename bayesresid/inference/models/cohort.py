"""The model of a cohort: a lifetime's prior, the effects' priors, and the likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesresid.inference.compiled import LogDensity, split
from bayesresid.inference.models.effect_priors import EffectPrior, prior_of
from bayesresid.inference.models.lifetime_prior import Coordinate, LifetimePrior
from bayesresid.inference.prior import Prior
from bayesresid.numerics import differences
from bayesresid.numerics.arrays import Array
from bayesresid.observation.factors import Factors, Terms
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows
from bayesresid.observation.spec import ModelSpec


@dataclass(frozen=True)
class CohortBlueprint:
    """A model without its numbers. It holds only classes, so it is its own key in the cache."""

    lifetime_prior: type[LifetimePrior]
    families: tuple[type, ...]
    effect_priors: tuple[tuple[str, type[EffectPrior]], ...]

    @property
    def classes(self) -> tuple[type, ...]:
        return self.lifetime_prior, *self.families, *(each for _, each in self.effect_priors)

    def declare_priors(self, data: dict[str, Array]) -> SurvivalModel:
        lifetime, effects = self.lifetime_prior.declare(self.families, data), dict[str, Array]()
        for name, prior in self.effect_priors:
            effects |= prior.coefficients(name, prior.declare(name, data), data)
        return SurvivalModel(lifetime, effects)

    def declare(self, data: dict[str, Array]) -> None:
        import pymc as pm

        terms = Terms.from_arrays(data)
        pm.Potential("likelihood", terms.weight * self.declare_priors(data).log_factors(terms))


@dataclass(frozen=True)
class CohortModel:
    lifetime_prior: LifetimePrior
    effect_priors: dict[str, EffectPrior]
    factors: Factors
    #: What is added to the log-likelihood of compressed factors, as `LogDensity` takes it.
    correction: np.ndarray | None = None

    @classmethod
    def of(cls, lifetime_prior: LifetimePrior, spec: ModelSpec, prior: Prior) -> Self:
        has_shape = lifetime_prior.has_shape
        priors = {each.kind: prior_of(each, spec, prior, has_shape) for each in spec.effects}
        return cls(lifetime_prior, priors, spec.rows.factors)

    def on(self, factors: Factors) -> Self:
        return replace(self, factors=factors, correction=None)

    def tuned(self, mode: np.ndarray, information: np.ndarray) -> Self:
        """The same model in coordinates that are easier to sample, or else itself."""
        at, curvature = (split(self.shapes, each[None]) for each in (mode, np.diag(information)))
        priors = {k: each.tuned(k, at, curvature) for k, each in self.effect_priors.items()}
        return self if priors == self.effect_priors else replace(self, effect_priors=priors)

    @property
    def blueprint(self) -> CohortBlueprint:
        effects = tuple((name, type(each)) for name, each in self.effect_priors.items())
        return CohortBlueprint(type(self.lifetime_prior), self.lifetime_prior.classes, effects)

    @property
    def caution(self) -> float:
        """Steps must be shorter where covariates can send the shape far."""
        return max(self.lifetime_prior.caution, 2.0 if "shape" in self.coordinates else 1.0)

    @cached_property
    def coordinates(self) -> dict[str, Coordinate]:
        priors = [
            self.lifetime_prior.coordinates,
            *(p.coordinates for p in self.effect_priors.values()),
        ]
        return {name: each for own in priors for name, each in own.items()}

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: np.shape(each.start) for name, each in self.coordinates.items()}

    @cached_property
    def box(self) -> np.ndarray:
        """Three rows: the start, and the lower and upper bounds."""
        blocks = []
        for each in self.coordinates.values():
            blocks.append(block := np.empty((3, np.size(each.start))))
            block[0], block[1], block[2] = each.start, each.low, each.high
        return np.hstack(blocks)

    @property
    def free(self) -> np.ndarray:
        return self.box[1] < self.box[2]

    @property
    def prior_data(self) -> dict[str, np.ndarray]:
        priors = [self.lifetime_prior.data, *(each.data for each in self.effect_priors.values())]
        return {name: each for own in priors for name, each in own.items()}

    @property
    def data(self) -> dict[str, np.ndarray]:
        return self.prior_data | self.factors.terms.arrays

    def density(self, prior_power: float = 1.0) -> LogDensity:
        return LogDensity.of(self, prior_power=prior_power, correction=self.correction)

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        return self.on(self.factors[:0]).density()(points)[0]

    def log_latent(self, points: np.ndarray) -> np.ndarray | float:
        """The part of `log_prior` that a check of the prior's influence must leave as it is."""
        values = split(self.shapes, points)
        return sum(each.log_latent(name, values) for name, each in self.effect_priors.items())

    def at(self, points: np.ndarray) -> SurvivalModel:
        """The batch of models at a matrix of points."""
        values, effects = split(self.shapes, points), dict[str, Array]()
        for name, prior in self.effect_priors.items():
            effects |= prior.coefficients(name, values, prior.data)
        return SurvivalModel(self.lifetime_prior.lifetime(values), effects)

    def scores(
        self, rows: Rows, point: np.ndarray, directions: np.ndarray, step: float = 1e-4
    ) -> np.ndarray:
        """The slope of each row's log-likelihood, with the axes (direction, row)."""

        def along(few: np.ndarray) -> np.ndarray:
            return differences.slopes(
                lambda x: self.at(x).log_likelihood(rows), point, few, step=step
            )

        pieces = 1 + len(rows) * len(directions) // 2_000_000
        return np.vstack([along(few) for few in np.array_split(directions, pieces) if len(few)])
