"""A mixture of families by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.maximum import (
    Likelihood,
    converged,
    likelihood_model,
    search_notes,
    with_drawn_growth,
    with_growth,
)
from bayesresid.baselines.options import require_finite_effects
from bayesresid.baselines.parametric import LikelihoodFit, model_label
from bayesresid.cohort import Cohort
from bayesresid.families import Family, FamilyLike, resolve_mixture
from bayesresid.inference.compiled import split
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.lifetime_prior import Coordinate
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.display import Section
from bayesresid.results.groups import By, GroupedResult
from bayesresid.results.record import Note
from bayesresid.results.weights import mixture_weights
from bayesresid.validation import whole_number

#: The log odds by which one component leads the others at a start that is almost its own fit.
_LEAD = 11.0
#: A component is hardly seen if its share at onset is this many times that among the prevalent.
_HARDLY_SEEN = 5.0


class MaximisedMixture(LikelihoodFit):
    """S = Σ σₖ Sₖ at its maximum likelihood. Repeats of a family are numbered by rising mean."""

    kind = "mle-mixture"

    def weights(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """Each component's share at onset, and in the `prevalent_` columns among the prevalent."""
        return mixture_weights(self, ci_prob)

    def _details(self) -> list[Section]:
        return [("Shares at onset and among the prevalent", self.weights()), *super()._details()]


def mixture(
    cohort: Cohort,
    families: Sequence[FamilyLike] = ("weibull", "gamma"),
    *,
    formula: str | None = None,
    shape: bool | str = False,
    by: By = None,
    cure: bool | str = False,
    starts: int = 10,
    bootstrap: int = 200,
    **resampling: Any,
) -> MaximisedMixture | GroupedResult:
    """Fit S = Σ σₖ Sₖ by maximum likelihood, and return a `MaximisedMixture`.

    The search starts from each family's own maximum, from their even mix, and from `starts`
    random points. A resample starts from the estimate and from the even mix. The other options
    are those of `mle`.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=2, mean=5), 100, random_seed=1)
    >>> both = br.baselines.mixture(cohort, ["weibull", "gamma"], bootstrap=0, random_seed=1)
    >>> both.log_likelihood > br.baselines.mle(cohort, "gamma", bootstrap=0).log_likelihood
    True
    """
    options = Bootstrap.of("The maximum-likelihood mixture", bootstrap, **resampling)
    classes, count = resolve_mixture(families), whole_number("starts", starts, 0)

    def fit_one(spec: ModelSpec, options: Bootstrap) -> MaximisedMixture:
        return _fit(require_finite_effects(spec), classes, count, options)

    specify = partial(ModelSpec.of, formula=formula, cure=cure, shape=shape)
    return options.in_groups(cohort, by, specify, fit_one)


def _fit(
    spec: ModelSpec, families: list[type[Family]], count: int, options: Bootstrap
) -> MaximisedMixture:
    model = likelihood_model(families, spec)
    # Only the offsets' differences reach the likelihood, so the first is held at 0.
    coordinates = model.lifetime_prior.coordinates
    reach = coordinates["offsets"].high * (np.arange(len(families)) > 0)
    coordinates["offsets"] = Coordinate(0 * reach, -reach, reach)
    likelihood = Likelihood.of(spec.rows, spec.cohort.weight)
    even, *single = _informed_starts(model, families, spec, likelihood)
    scattered = _scattered(model, even, count, np.random.default_rng(options.seed))
    mode = likelihood.maximise(model, even, *single, *scattered)

    def ordered(point: np.ndarray) -> SurvivalModel:
        found = model.at(point[None])
        return replace(found, lifetime=found.lifetime.relabelled())

    def refit(weight: np.ndarray, rng: np.random.Generator) -> list[SurvivalModel]:
        rows = with_drawn_growth(spec.rows, rng)
        found = Likelihood.of(rows, weight).maximise(model, mode.point, even)
        return [with_growth(ordered(converged(found)), rows)]

    point, names = ordered(mode.point), ", ".join(each.name for each in families)
    notes = search_notes("the mixture", model, mode) + _unseen_notes(point.lifetime, spec.cohort)
    return MaximisedMixture(
        method=f"Maximum-likelihood mixture of {names}{model_label(spec)}",
        point=point,
        **options.run(spec, refit).fields(notes=notes, log_likelihood=likelihood.total(point)),
    )


def _informed_starts(
    model: CohortModel, families: list[type[Family]], spec: ModelSpec, likelihood: Likelihood
) -> list[np.ndarray]:
    """The families at their own maxima: mixed evenly, and then with each in turn almost alone."""
    own = []
    for family in families:
        alone = likelihood_model(family, spec)
        own.append(split(alone.shapes, likelihood.maximise(alone).point[None]))
    shared = {name: np.ravel([each[name] for each in own]) for name in ("logit_gini", "extra")}
    # Components that start alike stay alike.
    shared["offsets"] = 0.1 * np.arange(len(families))
    logits = _LEAD * np.r_[np.zeros((1, len(families))), np.eye(len(families))]
    starts = []
    for leader, logit in zip([own[0], *own], logits, strict=True):
        values = leader | shared | {"weights_logits": (logit - logit.mean())[:-1]}
        starts.append(np.concatenate([values[name].ravel() for name in model.shapes]))
    return starts


def _scattered(
    model: CohortModel, centre: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Random weights, means and shapes, about the usual start; the rest stay as at `centre`."""
    varied = np.concatenate(
        [
            np.full(np.prod(shape, dtype=int), name in ("weights_logits", "offsets", "logit_gini"))
            for name, shape in model.shapes.items()
        ]
    )
    drawn = model.box[0] + rng.normal(size=(count, len(centre)))
    return np.clip(np.where(varied, drawn, centre), *model.box[1:])


def _unseen_notes(lifetime: Any, cohort: Cohort) -> list[Note]:
    if not cohort.all("size_bias"):
        return []
    shares = zip(
        lifetime.labels, lifetime.weights[0, 0], lifetime.prevalent_weights[0, 0], strict=True
    )
    return [
        Note(
            f"the short-lived {name} component has {onset:.0%} of onsets but {seen:.1%} of "
            "prevalent cases, so a few rows set the early drop in the curve. The prior of "
            "fit_mixture guards against that.",
            warning=True,
        )
        for name, onset, seen in shares
        if onset > max(0.1, _HARDLY_SEEN * seen)
    ]
