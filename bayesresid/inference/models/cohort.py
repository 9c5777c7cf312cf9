"""The model of a cohort: a lifetime's prior, the covariates' effects, and the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesresid.inference.compiled import LogDensity, split
from bayesresid.inference.models.space import Coordinate, Space
from bayesresid.inference.prior import Prior
from bayesresid.numerics.arrays import Array
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows

#: The prior sd of the log odds of cure for one standard deviation of a covariate.
CURE_SLOPE_SD = 1.0


@dataclass(frozen=True)
class CohortModel:
    space: Space
    prior: Prior
    rows: Rows

    def on(self, rows: Rows) -> Self:
        return replace(self, rows=rows)

    @property
    def structure(self) -> tuple[Any, ...]:
        return (*self.space.structure, self.rows.has_biased)

    @cached_property
    def coordinates(self) -> dict[str, Coordinate]:
        coordinates = dict(self.space.coordinates)
        if self.rows.predictors is not None:
            coordinates["coefficients"] = Coordinate(np.zeros(len(self.rows.predictors)), -20, 20)
        if self.rows.cure_predictors is not None:
            coordinates["cure"] = Coordinate(np.zeros(len(self.rows.cure_predictors)), -20, 20)
        return coordinates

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
    def data(self) -> dict[str, np.ndarray]:
        data = self.space.data | self.rows.arrays
        if self.rows.predictors is not None:
            data["coefficient_sd"] = np.array(self.prior.log_time_ratio_sd)
        if self.rows.cure_predictors is not None:
            centre, sd = self.prior.logit_cured
            slopes = [(0.0, CURE_SLOPE_SD)] * (len(self.rows.cure_predictors) - 1)
            data["cure_prior"] = np.array([(-centre, sd), *slopes]).T
        return data

    def declare(self, data: dict[str, Array]) -> None:
        import pymc as pm

        from bayesresid.observation.distribution import ObservedTime

        rows = replace(self.rows, **{name: data[name] for name in self.rows.arrays})
        lifetime, effects = self.space.declare(data), {}
        if rows.predictors is not None:
            count = rows.predictors.shape[0]
            effects["coefficients"] = pm.Normal(
                "coefficients", 0, data["coefficient_sd"], shape=(count,)
            )
        if rows.cure_predictors is not None:
            effects["cure"] = pm.Normal("cure", data["cure_prior"][0], data["cure_prior"][1])
        time = ObservedTime.dist(SurvivalModel(lifetime, **effects), rows)
        log_likelihood = pm.logp(time, pm.math.exp(rows.log_time), warn_rvs=False)
        pm.Potential("likelihood", rows.weight * log_likelihood)

    def density(self, prior_power: float = 1.0) -> LogDensity:
        return LogDensity.of(self, prior_power=prior_power)

    def at(self, points: np.ndarray) -> SurvivalModel:
        """The batch of models at a matrix of points."""
        values = split(self.shapes, points)
        return SurvivalModel(
            self.space.lifetime(values), values.get("coefficients"), values.get("cure")
        )
