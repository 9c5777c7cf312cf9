"""Mixtures of lifetimes."""

from collections.abc import Sequence
from functools import cached_property
from operator import add
from typing import Self

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.lifetime import RESIDUAL, Lifetime
from bayesresid.numerics.arrays import Array, as_float, is_symbolic, log, logsumexp, namespace


class Mixture(Lifetime):
    """S = Σ σₖ Sₖ, with `weights` σ the components' shares at onset.

    Among prevalent cases the shares are πₖ ∝ σₖ μₖ, since long lifetimes are over-sampled.

    >>> from bayesresid import Exponential
    >>> mixture = Mixture([Exponential(mean=1), Exponential(mean=3)], weights=[0.5, 0.5])
    >>> mixture.prevalent_weights.round(6).tolist()
    [0.25, 0.75]
    """

    name = "mixture"
    weights: Array

    def __init__(self, components: Sequence[Lifetime], weights: Array) -> None:
        if not is_symbolic(weights):
            weights = as_float(weights)
            if weights.shape[-1:] != (len(components),):
                raise DataError(f"A mixture of {len(components)} needs that many weights.")
            if np.any(weights < 0) or np.any(np.abs(weights.sum(-1) - 1) > 1e-6):
                raise DataError("A mixture's weights must be non-negative and sum to 1.")
        self.components, self.weights = tuple(components), weights
        self.parameters = {"weights": weights}
        vectors = ["weights"]
        for k, component in enumerate(components):
            self.parameters |= {f"{k}.{name}": each for name, each in component.parameters.items()}
            vectors += [f"{k}.{name}" for name in component.vector_parameters]
        self.vector_parameters = tuple(vectors)  # type: ignore[misc]

    def with_parameters(self, parameters: dict[str, Array]) -> Self:
        components = [
            each.with_parameters({name: parameters[f"{k}.{name}"] for name in each.parameters})
            for k, each in enumerate(self.components)
        ]
        return type(self)(components, parameters["weights"])

    @property
    def labels(self) -> list[str]:
        """The components' families, with repeats numbered: weibull_1, weibull_2."""
        names = [each.name for each in self.components]
        return [
            f"{n}_{names[: k + 1].count(n)}" if names.count(n) > 1 else n
            for k, n in enumerate(names)
        ]

    def relabelled(self) -> Self:
        """In each draw, the components of one family in order of rising mean."""
        components, weights = list(self.components), self.weights.copy()
        for family in {type(each) for each in components}:
            places = [k for k, each in enumerate(self.components) if type(each) is family]
            if len(places) == 1:
                continue
            alike = [self.components[k] for k in places]
            order = np.argsort(np.stack([each.log_mean for each in alike], -1), -1)
            weights[..., places] = np.take_along_axis(weights[..., places], order, -1)
            for rank, k in enumerate(places):
                components[k] = family.restore(
                    {
                        name: np.choose(order[..., rank], [each.parameters[name] for each in alike])
                        for name in alike[0].parameters
                    }
                )
        return type(self)(components, weights)

    @cached_property
    def _log_weights(self) -> list[Array]:
        return [log(self.weights[..., k]) for k in range(len(self.components))]

    @cached_property
    def _log_masses(self) -> list[Array]:
        """log σₖμₖ."""
        pairs = zip(self._log_weights, self.components, strict=True)
        return [log_weight + component.log_mean for log_weight, component in pairs]

    @cached_property
    def log_mean(self) -> Array:  # type: ignore[override]
        return logsumexp(self._log_masses)

    @property
    def prevalent_weights(self) -> Array:
        xp = namespace(self.log_mean)
        return xp.stack([xp.exp(mass - self.log_mean) for mass in self._log_masses], axis=-1)

    def with_spread(self, log_factor: Array) -> Self:
        """Each component spreads, and so do their means about the mixture's."""
        factor = namespace(log_factor).exp(log_factor)
        apart = [(each.log_mean - self.log_mean) * factor for each in self.components]
        shift = self.log_mean - logsumexp(list(map(add, self._log_weights, apart, strict=True)))
        spread = [each.with_spread(log_factor) for each in self.components]
        moved = [
            each.with_parameters(each.parameters | {"log_mean": own + shift})
            for each, own in zip(spread, apart, strict=True)
        ]
        return type(self)(moved, self.weights)

    def log_summand(self, term: Array, log_time: Array) -> Array:
        terms = [each.log_summand(term, log_time) for each in self.components]
        return logsumexp(list(map(add, self._log_weights, terms, strict=True)))

    def log_term(self, term: Array, log_time: Array) -> Array:
        xp = namespace(self.log_mean, term, log_time)
        prevalent = (term if is_symbolic(term) else np.asarray(term)) >= RESIDUAL
        parts = zip(self.components, self._log_weights, self._log_masses, strict=True)
        return logsumexp(
            [
                xp.where(prevalent, mass - self.log_mean, log_weight)
                + each.log_term(term, log_time)
                for each, log_weight, mass in parts
            ]
        )
