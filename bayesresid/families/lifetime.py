"""What every distribution of lifetimes provides, and what follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from bayesresid.errors import DataError
from bayesresid.numerics.arrays import (
    Array,
    as_float,
    is_symbolic,
    log,
    log1mexp,
    logsumexp,
    namespace,
)
from bayesresid.numerics.roots import invert_tail, invert_tail_by_table

# The three terms that a lifetime gives. None has a unit.
DENSITY = 0  # t f(t), the density of log T
SURVIVAL = 1  # S(t)
RESIDUAL = 2  # R(t), the integral of S from t on, over the mean
#: μ R(t), that integral itself. Likelihoods are sums of DENSITY, SURVIVAL and AREA.
AREA = 3

_NAMED: dict[str, type[Lifetime]] = {}


class Lifetime(ABC):
    """The distribution of T, the time from onset to the event.

    Parameters are numbers, arrays or PyTensor tensors, and broadcast against the times. With
    numbers the methods return numbers; with tensors they return differentiable expressions.
    """

    name: ClassVar[str]
    #: Parameters whose last axis belongs to one distribution, and does not broadcast.
    vector_parameters: ClassVar[tuple[str, ...]] = ()
    parameters: dict[str, Array]
    log_mean: Array

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            earlier = _NAMED.get(cls.name, cls)
            if earlier is not cls and earlier.__module__.startswith("bayesresid."):
                raise DataError(f"{cls.name!r} names a built-in family; choose another name.")
            _NAMED[cls.name] = cls

    @abstractmethod
    def log_term(self, term: Array, log_time: Array) -> Array:
        """The log of DENSITY, SURVIVAL or RESIDUAL, as `term` says for each time."""

    def log_summand(self, term: Array, log_time: Array) -> Array:
        """As `log_term`, for DENSITY, SURVIVAL or AREA."""
        xp = namespace(self.log_mean, term, log_time)
        value = self.log_term(xp.minimum(term, RESIDUAL), log_time)
        return value + xp.where(term >= AREA, self.log_mean, 0.0)

    def log_stretched(self, term: Array, log_time: Array, log_stretch: Array) -> Array:
        """The `log_summand` of the lifetime that is this much longer."""
        return self.log_summand(term, log_time - log_stretch) + log_stretch * (term >= AREA)

    def with_spread(self, log_factor: Array) -> Self:
        """The lifetime with its shape changed so that log T spreads about this much more widely."""
        raise DataError(f"Covariates cannot change the shape of a {self.name} lifetime.")

    @property
    def shape_parameters(self) -> dict[str, Array]:
        hidden = ("log_mean", "logit_gini", "extra")
        return {name: each for name, each in self.parameters.items() if name not in hidden}

    @property
    def symbolic(self) -> bool:
        return is_symbolic(*self.parameters.values())

    @property
    def mean(self) -> Array:
        """μ."""
        return namespace(self.log_mean).exp(self.log_mean)

    def survival(self, time: Array) -> Array:
        """S(t)."""
        log_survival = self.log_survival(time)
        return namespace(log_survival).exp(log_survival)

    def log_density(self, time: Array) -> Array:
        """log f(t)."""
        return self.log_term(DENSITY, log(time)) - log(time)

    def log_survival(self, time: Array) -> Array:
        """log S(t)."""
        return self.log_term(SURVIVAL, log(time))

    def log_residual_survival(self, time: Array) -> Array:
        """log R(t): the chance that a prevalent case lasts at least t longer."""
        return self.log_term(RESIDUAL, log(time))

    def log_residual_cdf(self, time: Array) -> Array:
        """log(1 − R(t))."""
        return log1mexp(self.log_residual_survival(time))

    def log_biased_survival(self, log_time: Array) -> Array:
        """log(R(t) + t S(t) / μ): the chance that a prevalent case's whole lifetime exceeds t."""
        capped = namespace(log_time).minimum(log_time, 700.0)
        spent = capped + self.log_term(SURVIVAL, log_time) - self.log_mean
        return logsumexp([self.log_term(RESIDUAL, log_time), spent])

    def restricted_mean(self, time: Array) -> Array:
        """The integral of S from 0 to t."""
        log_area = self.log_mean + self.log_residual_cdf(time)
        return namespace(log_area).exp(log_area)

    def quantile(self, probability: Any) -> np.ndarray:
        """The time by which this share of lifetimes has ended."""
        return invert_tail(partial(self.log_term, SURVIVAL), probability, self.log_mean)

    def residual_quantile(self, probability: Any) -> np.ndarray:
        """The time by which this share of residual lifetimes has ended."""
        return invert_tail(partial(self.log_term, RESIDUAL), probability, self.log_mean)

    def draw(self, rng: np.random.Generator, size: Any = None) -> np.ndarray:
        """Lifetimes of new cases."""
        return self._draw(partial(self.log_term, SURVIVAL), rng.random(size))

    def draw_length_biased(self, rng: np.random.Generator, size: Any = None) -> np.ndarray:
        """Whole lifetimes of prevalent cases, with density t f(t) / μ."""
        return self._draw(self.log_biased_survival, rng.random(size))

    @classmethod
    def restore(cls, parameters: dict[str, Array]) -> Self:
        """The lifetime with exactly these `parameters`, unchecked."""
        lifetime = cls.__new__(cls)
        lifetime._adopt(parameters)
        return lifetime

    def _adopt(self, parameters: dict[str, Array]) -> None:
        self.parameters = {name: as_float(value) for name, value in parameters.items()}
        vars(self).update(self.parameters)

    def with_parameters(self, parameters: dict[str, Array]) -> Self:
        return self.restore(parameters)

    def relabelled(self) -> Self:
        """The same batch of distributions, with parts that can trade places put in order."""
        return self

    def __getitem__(self, index: Any) -> Self:
        """Index the leading axes of a batch of lifetimes, whose parameters all have them."""
        return self.with_parameters({name: each[index] for name, each in self.parameters.items()})

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({shown})"

    def _draw(self, log_tail: Callable[[Array], Array], uniform: Any) -> np.ndarray:
        invert = invert_tail if np.ndim(self.log_mean) else invert_tail_by_table
        return invert(log_tail, uniform, self.log_mean)


def lifetime_named(name: str) -> type[Lifetime]:
    """The class that a saved result refers to."""
    if name not in _NAMED:
        raise DataError(f"The family {name!r} is not built in: define or import its class first.")
    return _NAMED[name]
