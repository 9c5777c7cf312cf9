"""Who falls ill in a simulation: the lifetimes at onset, and what they depend on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.families.lifetime import SURVIVAL
from bayesresid.numerics.roots import invert_tail
from bayesresid.study.resampled import Resampled
from bayesresid.validation import positive, whole_number

GROUP, CENTRE = "group", "centre"
#: Covariates are standard normal within this bound. Without one, an effect on the shape would
#: make the population's mean lifetime infinite.
_BOUND = 3.0
_LOG2_NODES = 7


@dataclass(frozen=True, eq=False)
class Population:
    """A person has a label, covariates x and a centre with the effect u.

    If T₀ is drawn from the label's lifetime, whose median is m, the person's own lifetime is
    m (T₀ / m)^(1/k) exp(xβ + u), with k = exp(xδ). So β moves the median alone, and k multiplies
    the shape of a Weibull.
    """

    #: By group or by cause. A single lifetime has the label "".
    lifetimes: dict[str, Lifetime]
    shares: np.ndarray
    competing: bool
    covariates: tuple[str, ...]
    log_time_ratios: np.ndarray
    log_shape_ratios: np.ndarray
    centre_sd: float
    #: Without centres, everyone is in one whose effect is 0.
    centre_effects: np.ndarray

    @classmethod
    def of(
        cls,
        lifetime: Any,
        *,
        shares: Any = None,
        competing: bool = False,
        time_ratios: Any = None,
        shape_ratios: Any = None,
        centres: Any = None,
        centre_sd: Any = None,
    ) -> Self:
        """The population that these arguments of `simulate` describe, its centres still alike."""
        lifetimes = _labelled(lifetime)
        if len(lifetimes) == 1 and (competing or shares is not None):
            raise DataError("shares= and competing= need a dict of lifetimes, one for each label.")
        ratios = [
            _positive_by_name("time_ratios", time_ratios),
            _positive_by_name("shape_ratios", shape_ratios),
        ]
        names = tuple(ratios[0] | ratios[1])
        if taken := [name for name in names if name in (GROUP, CENTRE)]:
            raise DataError(f"The column {taken[0]!r} is for labels. Rename that covariate.")
        if (centres is None) != (centre_sd is None):
            raise DataError("centres= and centre_sd= go together: give both or neither.")
        time, shape = (np.log([each.get(name, 1.0) for name in names]) for each in ratios)
        return cls(
            lifetimes,
            _shares(shares, list(lifetimes)),
            bool(competing),
            names,
            time,
            shape,
            positive("centre_sd", centre_sd) if centre_sd not in (None, 0) else 0.0,
            np.zeros(1 if centres is None else whole_number("centres", centres, 2)),
        )

    def with_centres_drawn(self, seed: int) -> Self:
        rng = np.random.default_rng([seed, *CENTRE.encode()])
        return replace(self, centre_effects=rng.normal(0, self.centre_sd, len(self.centre_effects)))

    @property
    def groups(self) -> list[str]:
        return list(self.lifetimes) if len(self.lifetimes) > 1 and not self.competing else []

    @property
    def causes(self) -> list[str]:
        return list(self.lifetimes) if self.competing else []

    @property
    def centres(self) -> list[str]:
        count = len(self.centre_effects)
        return [f"c{k + 1:0{len(str(count))}}" for k in range(count)] if count > 1 else []

    @property
    def has_effects(self) -> np.ndarray:
        """For each covariate, whether the lifetime depends on it."""
        return (self.log_time_ratios != 0) | (self.log_shape_ratios != 0)

    @property
    def only_lifetime(self) -> Lifetime | None:
        """The lifetime of everyone, where people differ in nothing."""
        alike = len(self.lifetimes) == 1 and not self.covariates and not self.centres
        return self.lifetimes[""] if alike else None

    @cached_property
    def log_medians(self) -> np.ndarray:
        return np.log([float(each.quantile(0.5)) for each in self.lifetimes.values()])

    def draw_covariates(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return _bounded_normal(rng.random((size, len(self.covariates))))

    def covariate_nodes(self) -> np.ndarray:
        """Equally likely rows of covariates, for averages over the population."""
        from scipy.stats import qmc

        count = int(self.has_effects.sum())
        nodes = np.zeros((2**_LOG2_NODES if count else 1, len(self.covariates)))
        if count:
            corners = qmc.Sobol(count, scramble=False).random_base2(_LOG2_NODES)
            nodes[:, self.has_effects] = _bounded_normal(corners + 0.5 / len(corners))
        return nodes

    def lifetime_of(self, base: Any, label: Any, x: np.ndarray, centre: Any) -> np.ndarray:
        """People's own lifetimes, from their T₀."""
        log_median = self.log_medians[label]
        above = np.log(base) - log_median
        change = above * np.expm1(-x @ self.log_shape_ratios) + x @ self.log_time_ratios
        return base * np.exp(change + self.centre_effects[centre])

    def longest_of(self, base: np.ndarray, label: Any) -> np.ndarray:
        """A bound on `lifetime_of`, over all covariates and centres."""
        time, shape = (
            _BOUND * np.abs(each).sum() for each in (self.log_time_ratios, self.log_shape_ratios)
        )
        above = np.log(base) - self.log_medians[label]
        change = above * np.expm1(np.sign(above) * shape) + time + self.centre_effects.max()
        return base * np.exp(change)

    def curve(
        self, centre_shares: np.ndarray, label: str | None = None, **covariates: float
    ) -> TrueCurve:
        """The curve of those with this label and these covariates, averaged over all the rest."""
        if self.only_lifetime is not None:
            return self.only_lifetime
        nodes = self.covariate_nodes()
        for name, value in covariates.items():
            nodes[:, self.covariates.index(name)] = value
        nodes, counts = np.unique(nodes, axis=0, return_counts=True)
        present = centre_shares > 0
        labels = list(self.lifetimes)
        shares = self.shares if label is None else np.equal(labels, label).astype(float)
        parts = zip(self.lifetimes.values(), self.log_medians, shares, strict=True)
        return Averaged(
            [part for part in parts if part[2] > 0],
            np.add.outer(nodes @ self.log_time_ratios, self.centre_effects[present]).ravel(),
            np.exp(nodes @ self.log_shape_ratios).repeat(present.sum()),
            np.outer(counts / counts.sum(), centre_shares[present]).ravel(),
        )


@dataclass(frozen=True, eq=False)
class Averaged:
    """A survival curve averaged over labels, and over nodes with their own scale and shape."""

    #: Each label's lifetime, log median and share.
    parts: list[tuple[Lifetime, float, float]]
    log_time_ratios: np.ndarray
    shape_ratios: np.ndarray
    weights: np.ndarray

    def survival(self, time: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.exp(self._log_survival(np.log(time)))

    def quantile(self, probability: Any) -> np.ndarray:
        return invert_tail(self._log_survival, probability, self.parts[0][1])

    def _log_survival(self, log_time: Any) -> np.ndarray:
        scaled = np.asarray(log_time)[..., None] - self.log_time_ratios
        terms = [
            lifetime.log_term(SURVIVAL, log_median + (scaled - log_median) * self.shape_ratios)
            + np.log(share * self.weights)
            for lifetime, log_median, share in self.parts
        ]
        return np.minimum(logsumexp(np.concatenate(terms, -1), -1), 0.0)


type TrueCurve = Lifetime | Averaged


def _bounded_normal(uniform: np.ndarray) -> np.ndarray:
    outside = ndtr(-_BOUND)
    return ndtri(outside + (1 - 2 * outside) * uniform)


def _labelled(given: Any) -> dict[str, Lifetime]:
    if not isinstance(given, Mapping):
        return {"": _one_lifetime(given)}
    lifetimes = {str(label): _one_lifetime(each) for label, each in given.items()}
    if len(lifetimes) < max(len(given), 2):
        raise DataError("A dict of lifetimes needs two or more labels, all different.")
    return lifetimes


def _one_lifetime(given: Any) -> Lifetime:
    if not isinstance(given, Lifetime):
        return Resampled(given)
    if given.symbolic or np.ndim(given.log_mean):
        raise DataError("Simulate from one lifetime, whose parameters are single numbers.")
    return given


def _positive_by_name(argument: str, given: Any) -> dict[str, float]:
    if given is not None and not isinstance(given, Mapping):
        raise DataError(f"{argument} is a dict of positive numbers by name, not {given!r}.")
    return {
        str(name): positive(f"{argument} of {name!r}", value)
        for name, value in (given or {}).items()
    }


def _shares(given: Any, labels: list[str]) -> np.ndarray:
    if given is None:
        return np.full(len(labels), 1 / len(labels))
    shares = _positive_by_name("shares", given)
    total = sum(shares.values())
    if set(shares) != set(labels) or abs(total - 1) > 1e-6:
        raise DataError(f"shares must add up to 1, with one for each of: {', '.join(labels)}.")
    return np.array([shares[label] for label in labels]) / total
