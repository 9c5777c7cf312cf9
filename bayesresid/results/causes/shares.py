"""Each cause's share of the exits in each bin, for the people whom a curve describes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.effects import Target
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.causes.bins import bin_masses
from bayesresid.results.causes.exits import systematic
from bayesresid.results.causes.logits import Logits, columns_of
from bayesresid.results.curves import Values
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.estimate import POPULATION_DRAWS, Estimate
from bayesresid.results.population import Population, Predictors, at_rows

#: The rows on which a population's draws are compared with its typical one.
_FEW = 64


def typical_model(result: Estimate) -> SurvivalModel:
    """The point estimate, or the draw whose curve and effects are nearest to the mean."""
    if result.point is not None:
        return result.point
    assert result.ensemble is not None
    draws = result.ensemble.thinned(400)
    times = draws.parts[0].lifetime[:1].quantile(np.linspace(0.05, 0.99, 8))[0]

    def features(model: SurvivalModel) -> np.ndarray:
        return np.hstack(
            [model.lifetime.survival(times), *(x[:, 0] for x in model.effects.values())]
        )

    values = draws.gather(features)
    best = np.argmin((((values - values.mean(0)) / (values.std(0) + 1e-9)) ** 2).sum(1))
    part = draws.source[best]
    return draws.parts[part][[np.sum(draws.source[:best] == part)]]


@dataclass(frozen=True)
class CauseModel:
    """A result's table of causes. Its shares have the axes (draw, cause, bin)."""

    result: Estimate
    edges: np.ndarray
    logits: Logits
    centre: np.ndarray
    draws: Any

    @classmethod
    def of(cls, result: Estimate) -> Self:
        table = {name: each.to_numpy() for name, each in result.tables["causes"].items()}
        terms = table["basis"], table["term_column"], table["term_function"]
        logits = Logits(*terms, len(result.cohort.causes))
        return cls(result, table["edge"], logits, table["centre"][None], table.get("draws"))

    def at_profile(self, predictors: Predictors) -> Values:
        columns = columns_of(self.result.spec, predictors)
        return Values(
            None if self.result.point is None else self.logits.shares(self.centre, columns)[0, 0],
            None if self.draws is None else self.logits.shares(self.draws, columns)[:, 0],
        )

    def in_population(self, assigned: Predictors | None) -> Values:
        """Exact over all rows for the typical model. A few rows tell each draw's change."""
        result, typical = self.result, typical_model(self.result)
        everyone = Population.of(result.spec, assigned)
        weight = everyone.weights(typical, None)[0]
        exact = self._masses(typical, self.centre, everyone.assigned, weight)
        point = None if result.point is None else _normalised(exact)[0]
        if result.ensemble is None:
            return Values(point, None)

        order = np.lexsort([x for each in everyone.assigned.values() for x in np.atleast_2d(each)])
        picked, times = systematic(weight[0, order], _FEW)
        rows = order[picked]
        few = replace(
            everyone,
            cohort=everyone.cohort.take(rows),
            sampled=everyone.sampled[rows],
            assigned=at_rows(everyone.assigned, rows),
        )
        stands_for = weight[:, rows] * times
        correction = exact / self._masses(typical, self.centre, few.assigned, stands_for)
        stands_for = stands_for / few.weights(typical, None)[0]

        models = result.ensemble.thinned(POPULATION_DRAWS)
        draws = self.draws[:: -(-len(self.draws) // POPULATION_DRAWS)]
        paired = Ensemble(
            tuple((part, draws[models.source == k]) for k, part in enumerate(models.parts)),
            models.source,
        )

        def masses(pair: tuple[SurvivalModel, np.ndarray]) -> np.ndarray:
            return self._masses(*pair, few.assigned, stands_for * few.weights(pair[0], None)[0])

        return Values(point, _normalised(paired.gather(masses) * correction))

    def _masses(
        self, model: SurvivalModel, draws: np.ndarray, predictors: Predictors, weight: np.ndarray
    ) -> np.ndarray:
        """The chance of leaving by each cause in each bin, summed over rows with these weights."""
        width = len(self.edges) * self.logits.causes
        total = np.zeros((len(model), self.logits.causes, len(self.edges)))
        for rows in blocks_of(weight.shape[1], width):
            own = at_rows(predictors, rows)
            columns = columns_of(self.result.spec, own)
            for block in blocks_of(len(model), width * len(columns)):
                masses = _given_start(model[block], self.result.spec, self.edges, own)
                shares = self.logits.shares(draws[block], columns)
                total[block] += np.einsum(
                    "drb,drcb->dcb", masses * weight[block, rows, None], shares
                )
        return np.maximum(total, 1e-300)


def _given_start(
    model: SurvivalModel, spec: ModelSpec, edges: np.ndarray, predictors: Predictors
) -> np.ndarray:
    masses = bin_masses(model, edges, predictors)
    if not spec.has_cure:
        return masses / masses.sum(-1, keepdims=True)
    cured = expit(model.predictor(Target.BACKGROUND, predictors))[..., None]
    return (1 - cured) * masses / (cured + (1 - cured) * masses.sum(-1, keepdims=True))


def _normalised(masses: np.ndarray) -> np.ndarray:
    return masses / masses.sum(1, keepdims=True)
