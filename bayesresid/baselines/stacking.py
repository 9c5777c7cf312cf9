"""Stacks of maximum-likelihood fits, weighted by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesresid.baselines import scores
from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.denby_vardi import CORRECTIONS, TAILS, as_lifetime, residual_density
from bayesresid.baselines.maximum import (
    Likelihood,
    likelihood_model,
    parametric_families,
    search_notes,
)
from bayesresid.baselines.options import midpoint_notes, require_schemes
from bayesresid.checks.checked import CheckedResult
from bayesresid.cohort import Cohort
from bayesresid.cohort.labels import several
from bayesresid.errors import DataError
from bayesresid.families import Family, FamilyLike, Lifetime, Mixture
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode
from bayesresid.names import check_families
from bayesresid.numerics.arrays import log
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.display import Section
from bayesresid.results.groups import By, GroupedResult
from bayesresid.results.record import Note
from bayesresid.results.weights import mixture_weights
from bayesresid.validation import one_of, whole_number

CANDIDATES = ("weibull", "gamma", "lognormal", "loglogistic")
_TITLES = {"brier-stack": "Brier-score stack", "density-stack": "Density stack"}
_COMBINATIONS = {"transfer": "weights transferred to S", "invert": "inverted exactly"}

type Families = FamilyLike | Sequence[FamilyLike]


class FrequentistStack(CheckedResult):
    """S = Σ σₖ Sₖ over candidates that were each fitted to all the rows."""

    kind = "frequentist-stack"

    def weights(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """Each candidate's share of S, and in the `prevalent_` columns of the residual times.

        Cross-validation chose the first if weights are transferred, and otherwise the second.
        They are not the probabilities that a candidate is true.
        """
        labels = pd.Index(self.record.families, name="family")
        return mixture_weights(self, ci_prob).set_axis(labels)

    def _details(self) -> list[Section]:
        title = "Stacking weights (not the probabilities that a family is true)"
        return [(title, self.weights())]


def stacks(
    cohort: Cohort, families: Families = CANDIDATES, **options: Any
) -> dict[str, FrequentistStack | GroupedResult]:
    """Both stacks for the price of one, under the names "brier-stack" and "density-stack".

    Each of the `families`, which may include "npmle", is fitted by maximum likelihood to all the
    rows, and again without each fold. The stacks differ in how they score the held-out rows.

    - `combine`: the weights a are chosen for the residual times. "transfer" takes Σ aₖ Sₖ, and
      "invert" the curve that has those residual times exactly, with weights ∝ aₖ / μₖ.
    - `folds` (5), and the number of `times` of the Brier score (9).
    - `correction` and `tail`: as in `npmle`, whose tail here goes on past follow-up.
    - `by`, `bootstrap` (200), `random_seed`, `cores` and `progressbar`: as in `mle`.

    >>> import bayesresid as br
    >>> cohort = br.simulate(br.Weibull(shape=2, mean=5), 100, censoring=0.3, random_seed=1)
    >>> both = br.baselines.stacks(cohort, ["weibull", "npmle"], bootstrap=0, random_seed=1)
    >>> both["density-stack"].weights().index.tolist()
    ['weibull', 'npmle']
    """
    return _stacks(tuple(_TITLES), cohort, families, **options)


def brier_stack(
    cohort: Cohort, families: Families = CANDIDATES, **options: Any
) -> FrequentistStack | GroupedResult:
    """Weigh the candidates by the cross-validated Brier score of their residual survival R.

    Censoring is allowed for by inverse-probability weights. The options are those of `stacks`.
    """
    return _stacks(("brier-stack",), cohort, families, **options)["brier-stack"]


def density_stack(
    cohort: Cohort, families: Families = CANDIDATES, **options: Any
) -> FrequentistStack | GroupedResult:
    """Weigh the candidates by the cross-validated log-likelihood, Σᵢ log Σₖ aₖ pᵢₖ.

    The options are those of `stacks`.
    """
    return _stacks(("density-stack",), cohort, families, **options)["density-stack"]


@dataclass(frozen=True)
class _Recipe:
    methods: tuple[str, ...]
    #: None stands for the NPMLE.
    candidates: dict[str, type[Family] | None]
    combine: str
    folds: int
    times: int
    correction: str | None
    tail: str


def _stacks(
    methods: tuple[str, ...],
    cohort: Cohort,
    families: Families,
    /,
    *,
    combine: str = "transfer",
    folds: int = 5,
    times: int = 9,
    correction: str | None = "woodroofe-sun",
    tail: str = "exponential",
    by: By = None,
    bootstrap: int = 200,
    **resampling: Any,
) -> dict[str, FrequentistStack | GroupedResult]:
    options = Bootstrap.of("A frequentist stack", bootstrap, **resampling)
    one_of("combine", combine, _COMBINATIONS)
    one_of("correction", correction, CORRECTIONS)
    one_of("tail", tail, TAILS)
    folds, times = whole_number("folds", folds, 2), whole_number("times", times, 1)
    recipe = _Recipe(methods, _candidates(families), combine, folds, times, correction, tail)
    # Each group has its own seed, under which its stacks are fitted once for all the methods.
    fitted: dict[int, dict[str, FrequentistStack]] = {}

    def fit_one(method: str, spec: ModelSpec, options: Bootstrap) -> FrequentistStack:
        if options.seed not in fitted:
            fitted[options.seed] = _fit(spec, recipe, options)
        return fitted[options.seed][method]

    return {
        each: options.in_groups(cohort, by, ModelSpec.of, partial(fit_one, each))
        for each in methods
    }


def _candidates(families: Any) -> dict[str, type[Family] | None]:
    listed = several(families)
    found: dict[str, type[Family] | None] = {}
    for each in listed:
        if isinstance(each, str) and check_families([each], also=("npmle",)) == ["npmle"]:
            found["npmle"] = None
        else:
            found |= {family.name: family for family in parametric_families([each])}
    if not listed or len(found) < len(listed):
        raise DataError("Name at least one candidate, and none of them twice.")
    return found


def _fit(spec: ModelSpec, recipe: _Recipe, options: Bootstrap) -> dict[str, FrequentistStack]:
    cohort = spec.cohort
    require_schemes("A frequentist stack", cohort, lambda scheme: scheme.residual)
    whole = Likelihood.of(spec.rows, cohort.weight)
    models = {
        name: likelihood_model(each, spec) for name, each in recipe.candidates.items() if each
    }
    modes = {name: whole.maximise(model) for name, model in models.items()}
    estimator = partial(_estimate, spec, recipe, models, modes)
    points = estimator(cohort.weight, np.random.default_rng(options.seed))
    resamples, results = options.run(spec, estimator), {}

    names = list(recipe.candidates)
    notes = [note for name in models for note in search_notes(name, models[name], modes[name])]
    if "npmle" in names:
        how = "decays exponentially" if recipe.tail == "exponential" else "drops to zero"
        notes.append(Note(f"After the last event, the NPMLE's share of the curve {how}."))
    settings = tuple(x for x in vars(recipe).items() if x[0] not in ("methods", "candidates"))
    for k, method in enumerate(recipe.methods):
        own = midpoint_notes("The Brier score", cohort) if method == "brier-stack" else []
        results[method] = FrequentistStack(
            method=f"{_TITLES[method]} of {', '.join(names)}, {_COMBINATIONS[recipe.combine]}",
            point=points[k],
            **resamples.fields(k, notes + own, families=tuple(names), options=settings),
        )
    return results


def _estimate(
    spec: ModelSpec,
    recipe: _Recipe,
    models: dict[str, CohortModel],
    modes: dict[str, Mode],
    weight: np.ndarray,
    rng: np.random.Generator,
) -> list[SurvivalModel]:
    """The stack of each method, under these weights of the rows."""
    cohort = spec.cohort
    held_out = scores.deal_folds(cohort, weight, recipe.folds, rng)
    weights = [weight, *(np.maximum(weight - each, 0) for each in held_out)]
    # For each candidate: its fit to all the rows, and then its fit without each fold.
    fits = _fit_families(spec, models, modes, weights)
    if "npmle" in recipe.candidates:
        densities = (residual_density(cohort, each, recipe.correction) for each in weights)
        fits["npmle"] = [as_lifetime(each, recipe.tail) for each in densities]
    final, *by_fold = zip(*(fits[name] for name in recipe.candidates), strict=True)

    stacked = []
    for method in recipe.methods:
        if method == "brier-stack":
            chosen = _by_brier_score(cohort, held_out, by_fold, recipe.times)
        else:
            chosen = _by_density(spec, held_out, by_fold)
        if recipe.combine == "invert":
            chosen = softmax(log(chosen) - np.ravel([each.log_mean for each in final]))
        stacked.append(SurvivalModel(Mixture(final, chosen[None, None])))
    return stacked


def _fit_families(
    spec: ModelSpec,
    models: dict[str, CohortModel],
    modes: dict[str, Mode],
    weights: list[np.ndarray],
) -> dict[str, list[Lifetime]]:
    """Each family under each weighting. The later searches start where the first one ended."""
    points = {name: [mode.point] for name, mode in modes.items()}
    for k, weight in enumerate(weights if models else []):
        likelihood = Likelihood.of(spec.rows, weight)
        for name, model in models.items():
            # The usual start too, since a fit on a plateau would hold every resample there.
            starts = points[name][1:2] if k else [points[name][0], model.box[0]]
            points[name].append(likelihood.maximise(model, *starts).point)
    batches = {name: model.at(np.array(points[name][1:])) for name, model in models.items()}
    return {
        name: [batch.lifetime[k : k + 1] for k in range(len(weights))]
        for name, batch in batches.items()
    }


def _by_brier_score(
    cohort: Cohort, held_out: np.ndarray, by_fold: list[Any], count: int
) -> np.ndarray:
    times = scores.brier_times(cohort, count)
    predicted = [
        np.vstack([each.log_residual_survival(times) for each in fits]).T for fits in by_fold
    ]
    return scores.brier_weights(cohort, held_out, times, np.exp(predicted))


def _by_density(spec: ModelSpec, held_out: np.ndarray, by_fold: list[Any]) -> np.ndarray:
    blocks = []
    for weight, fits in zip(held_out, by_fold, strict=True):
        rows = spec.rows[weight > 0]
        blocks.append(np.vstack([SurvivalModel(each).log_likelihood(rows) for each in fits]).T)
    # An interval to which a candidate gives no mass is a difference of two equal tails.
    log_densities = np.fmax(np.vstack(blocks), -np.inf)
    return scores.density_weights(log_densities, held_out[held_out > 0])
