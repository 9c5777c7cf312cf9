"""The coordinates and prior of a mixture."""

from typing import Any

import numpy as np

from bayesresid.cohort import Cohort
from bayesresid.families import Family, Lifetime, Mixture
from bayesresid.inference.models.space import (
    Coordinate,
    Space,
    believe,
    graph_class,
    inequality,
    logit_gini_at,
    member,
    shape_coordinates,
    shared_prior,
    tilt,
)
from bayesresid.inference.models.weights import dirichlet, dirichlet_data, simplex
from bayesresid.inference.prior import Prior
from bayesresid.numerics.arrays import Array, namespace

#: A component's logit Gini is the prior's centre, plus a shared normal term, plus one of its own.
#: The first has this many times the prior's sd.
_SHARED_GINI, _OWN_GINI_SD = 1.6, 0.45


class MixtureSpace(Space):
    """The mixture's own mean and Gini have the usual priors, and its components' means are tied.

    Residual times hardly show a component whose lifetimes are far shorter than the rest, so
    without that tie it would be free to take any weight, and put a plateau in the curve.
    """

    identified = False
    caution = 3.0
    detail = 2  # a component with little weight can be sharp

    def __init__(self, families: list[type[Family]], prior: Prior, cohort: Cohort) -> None:
        count = len(families)
        self.families, self.structure = families, ("mixture", *map(graph_class, families))
        concentration = prior.concentrations([family.name for family in families], mixture=True)
        self.data = shared_prior(prior, cohort) | {
            "tilt": tilt(cohort),
            "has_shape": np.array([family.shapes > 0 for family in families], float),
            "shared_sd": np.array(_SHARED_GINI * prior.logit_gini[1]),
            "own_sd": np.array(_OWN_GINI_SD),
            "codes": np.array([getattr(family, "code", -1) for family in families]),
            **dirichlet_data(concentration),
            "offset_sd": np.array(prior.log_mean_ratio_sd),
        }
        self.coordinates = {
            "weights": Coordinate(np.zeros(count - 1), -12.0, 12.0),
            # Apart, because components that start alike stay alike under an optimiser.
            "offsets": Coordinate(np.linspace(-0.1, 0.1, count), -8.0, 8.0),
            **shape_coordinates([family.shapes for family in families], prior),
            "location": Coordinate(np.log(cohort.scale) + 0.4 * self.data["tilt"]),
        }

    def declare(self, data: dict[str, Array]) -> Lifetime:
        import pymc as pm

        count = len(self.families)
        weights = dirichlet("weights", data)
        offsets = pm.Normal("offsets", 0, data["offset_sd"], shape=count)
        logit_gini = pm.Flat("logit_gini", shape=count)
        pm.Potential("alike", _alike(logit_gini, data))
        extra = pm.Normal("extra", shape=count)
        relative, theil = _relative_means(weights, offsets, logit_gini)
        believe("gini", logit_gini_at(theil[0]), data)
        shift = data["tilt"] * theil
        location = pm.Normal("location", data["mean_prior"][0] + shift[0], data["mean_prior"][1])
        codes = [data["codes"][k] for k in range(count)]
        return self._mix(codes, weights, location - shift + relative, logit_gini, extra)

    def lifetime(self, values: dict[str, np.ndarray]) -> Lifetime:
        weights, logit_gini = simplex(values["weights"]), values["logit_gini"]
        relative, theil = _relative_means(weights, values["offsets"], logit_gini)
        log_means = values["location"][..., None] - self.data["tilt"] * theil + relative
        return self._mix(
            [None] * len(self.families), weights, log_means, logit_gini, values["extra"]
        )

    def _mix(self, codes: list[Any], weights: Array, *columns: Array) -> Mixture:
        components = [
            member(family, code, *(column[..., k] for column in columns))
            for k, (family, code) in enumerate(zip(self.families, codes, strict=True))
        ]
        return Mixture(components, weights)


def _alike(logit_gini: Array, data: dict[str, Array]) -> Array:
    """The log density of the components' logit Gini, with their shared term integrated out."""
    deviations = data["has_shape"] * (logit_gini - data["gini_prior"][0])
    pull = (data["own_sd"] / data["shared_sd"]) ** 2
    shared = deviations.sum() ** 2 / (data["has_shape"].sum() + pull)
    return (shared - (deviations**2).sum()) / (2 * data["own_sd"] ** 2)


def _relative_means(weights: Array, offsets: Array, logit_gini: Array) -> tuple[Array, Array]:
    """Each log mean less the mixture's, and its `inequality`: between components, and within."""
    xp = namespace(weights)
    relative = offsets - xp.log((weights * xp.exp(offsets)).sum(-1, keepdims=True))
    prevalent = weights * xp.exp(relative)
    return relative, (prevalent * (relative + inequality(logit_gini))).sum(-1, keepdims=True)
