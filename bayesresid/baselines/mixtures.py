"""A mixture of families by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.maximum import (
    UNUSED_PRIOR,
    Likelihood,
    converged,
    family_model,
    search_notes,
)
from bayesresid.baselines.parametric import LikelihoodFit
from bayesresid.cohort import Cohort, Design
from bayesresid.families import Family, FamilyLike, resolve_mixture
from bayesresid.inference.compiled import split
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.models.mixture import MixtureSpace
from bayesresid.inference.models.space import Coordinate
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample
from bayesresid.results.display import Section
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
    by: str | None = None,
    cure: bool | str = False,
    starts: int = 10,
    bootstrap: int = 200,
    **resampling: Any,
) -> Any:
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

    def fit_one(cohort: Cohort, options: Bootstrap) -> MaximisedMixture:
        return _fit(Sample.of(cohort, formula, cure), classes, count, options)

    return options.in_groups(cohort, by, fit_one)


def _fit(
    sample: Sample, families: list[type[Family]], count: int, options: Bootstrap
) -> MaximisedMixture:
    space = MixtureSpace(families, UNUSED_PRIOR, sample.cohort)
    # Only the offsets' differences reach the likelihood, so the first is held at 0.
    reach = space.coordinates["offsets"].high * (np.arange(len(families)) > 0)
    space.coordinates["offsets"] = Coordinate(0 * reach, -reach, reach)
    model = CohortModel(space, UNUSED_PRIOR, sample.rows)
    likelihood = Likelihood.of(sample.rows, sample.cohort.weight)
    even, *single = _informed_starts(model, families, sample, likelihood)
    scattered = _scattered(model, even, count, np.random.default_rng(options.seed))
    mode = likelihood.maximise(model, even, *single, *scattered)

    def ordered(point: np.ndarray) -> SurvivalModel:
        found = model.at(point[None])
        return replace(found, lifetime=found.lifetime.relabelled())

    def refit(weight: np.ndarray, _: np.random.Generator) -> list[SurvivalModel]:
        found = Likelihood.of(sample.rows, weight).maximise(model, mode.point, even)
        return [ordered(converged(found))]

    point = ordered(mode.point)
    notes = search_notes("the mixture", model, mode) + _unseen_notes(point.lifetime, sample.cohort)
    return MaximisedMixture(
        sample=sample,
        method=f"Maximum-likelihood mixture of {', '.join(each.name for each in families)}",
        point=point,
        **options.run(sample.cohort, refit).fields(
            notes=notes, log_likelihood=likelihood.total(point)
        ),
    )


def _informed_starts(
    model: CohortModel, families: list[type[Family]], sample: Sample, likelihood: Likelihood
) -> list[np.ndarray]:
    """The families at their own maxima: mixed evenly, and then with each in turn almost alone."""
    own = []
    for family in families:
        alone = family_model(family, sample)
        own.append(split(alone.shapes, likelihood.maximise(alone).point[None]))
    shared = {name: np.ravel([each[name] for each in own]) for name in ("logit_gini", "extra")}
    # Components that start alike stay alike.
    shared["offsets"] = 0.1 * np.arange(len(families))
    logits = _LEAD * np.r_[np.zeros((1, len(families))), np.eye(len(families))]
    starts = []
    for leader, logit in zip([own[0], *own], logits, strict=True):
        values = leader | shared | {"weights": (logit - logit.mean())[:-1]}
        starts.append(np.concatenate([values[name].ravel() for name in model.shapes]))
    return starts


def _scattered(
    model: CohortModel, centre: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Random weights, means and shapes, about the usual start; the rest stay as at `centre`."""
    varied = np.concatenate(
        [
            np.full(np.prod(shape, dtype=int), name in ("weights", "offsets", "logit_gini"))
            for name, shape in model.shapes.items()
        ]
    )
    drawn = model.box[0] + rng.normal(size=(count, len(centre)))
    return np.clip(np.where(varied, drawn, centre), *model.box[1:])


def _unseen_notes(lifetime: Any, cohort: Cohort) -> list[str]:
    if np.any(cohort.design == Design.INCIDENT):
        return []
    shares = zip(
        lifetime.labels, lifetime.weights[0, 0], lifetime.prevalent_weights[0, 0], strict=True
    )
    return [
        f"Warning: the short-lived {name} component has {onset:.0%} of onsets but {seen:.1%} of "
        "prevalent cases, so a few rows set the early drop in the curve. The prior of "
        "fit_mixture guards against that."
        for name, onset, seen in shares
        if onset > max(0.1, _HARDLY_SEEN * seen)
    ]
