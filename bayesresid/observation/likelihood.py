"""The likelihood of every design, written once for numbers and for PyTensor graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from bayesresid.families.lifetime import RESIDUAL, Lifetime
from bayesresid.numerics.arrays import Array, log1mexp, logsumexp, namespace, softplus
from bayesresid.observation.rows import BIASED, Rows


@dataclass(frozen=True)
class SurvivalModel:
    """A lifetime, with the covariates' effects on it and on the chance of cure.

    Covariates stretch time: log μ(x) = log μ + xβ, with β the `coefficients`. The susceptible
    share is logistic(zγ), with γ the `cure` coefficients. In a batch of models, every array
    starts with the axes (draw, 1), so that results have the axes (draw, row).
    """

    lifetime: Lifetime
    coefficients: Array = None
    cure: Array = None

    def log_stretch(self, predictors: Array) -> Array:
        return 0.0 if self.coefficients is None else _linear(self.coefficients, predictors)

    def logit_susceptible(self, cure_predictors: Array) -> Array:
        return _linear(self.cure, cure_predictors)

    def log_term(self, rows: Rows, term: Array, log_time: Array, stretch: Array = None) -> Array:
        """A term of each row's own, stretched lifetime. BIASED is among the terms here."""
        log_time = log_time - (self.log_stretch(rows.predictors) if stretch is None else stretch)
        if not rows.has_biased:
            return self.lifetime.log_term(term, log_time)
        xp = namespace(term, log_time)
        plain = self.lifetime.log_term(xp.minimum(term, RESIDUAL), log_time)
        return xp.where(term >= BIASED, self.lifetime.log_biased_survival(log_time), plain)

    def log_likelihood(self, rows: Rows) -> Array:
        """The unweighted log-likelihood of each row."""
        lifetime, stretch = self.lifetime, self.log_stretch(rows.predictors)
        xp = namespace(lifetime.log_mean, rows.log_time, stretch)

        log_term = partial(self.log_term, rows, stretch=stretch)
        value = log_term(rows.term, rows.log_time)
        if rows.log_upper is not None:
            value = value + log1mexp(
                log_term(rows.term, rows.log_upper) - xp.maximum(value, -1e200)
            )
        value = value - rows.per_mean * (lifetime.log_mean + stretch)
        if rows.per_time is not None:
            value = value - xp.where(rows.per_time, rows.log_time, 0.0)
        if rows.log_cutoff is not None:
            value = value - log1mexp(log_term(rows.cutoff_term, rows.log_cutoff))
        if self.cure is not None:
            logit = self.logit_susceptible(rows.cure_predictors)
            odds_of_cure = xp.where(rows.censored, -logit, -np.inf)
            value = logsumexp([value, odds_of_cure]) - softplus(-logit)
        return value

    @property
    def effects(self) -> dict[str, Array]:
        named = {"coefficients": self.coefficients, "cure": self.cure}
        return {name: array for name, array in named.items() if array is not None}

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """One batch from several whose lifetimes are of one kind."""

        def join(dicts: list[dict[str, Array]]) -> dict[str, Array]:
            return {name: np.concatenate([each[name] for each in dicts]) for name in dicts[0]}

        parameters = join([each.lifetime.parameters for each in batches])
        effects = join([each.effects for each in batches])
        return cls(batches[0].lifetime.with_parameters(parameters), **effects)

    def __len__(self) -> int:
        return len(next(iter(self.lifetime.parameters.values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.lifetime[index], **{k: v[index] for k, v in self.effects.items()})


def _linear(coefficients: Array, predictors: Array) -> Array:
    return (coefficients if coefficients.ndim == 1 else coefficients[:, 0]) @ predictors
