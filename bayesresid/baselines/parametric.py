"""One family by maximum likelihood."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.maximum import (
    Likelihood,
    at_bound,
    converged,
    likelihood_model,
    parametric_families,
    search_notes,
    with_drawn_growth,
    with_growth,
)
from bayesresid.baselines.options import require_finite_effects
from bayesresid.checks.checked import CheckedResult
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import Family, FamilyLike
from bayesresid.families.builtin import BuiltIn
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, whitening
from bayesresid.numerics.differences import slopes
from bayesresid.observation.effects import KINDS
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import total_covariance
from bayesresid.results.display import Section
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.groups import By, GroupedResult
from bayesresid.results.record import Note
from bayesresid.validation import one_of

_NORMAL_DRAWS = 4000


class LikelihoodFit(CheckedResult):
    """An estimate that maximises a likelihood."""

    @property
    def log_likelihood(self) -> float:
        """At the estimate. In a survey the rows' weights add up to the number of people."""
        assert self.record.log_likelihood is not None
        return self.record.log_likelihood

    def _details(self) -> list[Section]:
        return [f"Log-likelihood: {self.log_likelihood:.5f}"]


class FamilyFit(LikelihoodFit):
    """One family at its maximum likelihood."""

    kind = "mle"

    def parameters(self) -> pd.DataFrame:
        """Each parameter's `estimate` and standard error `se`.

        Standard errors come from the observed information, or in a survey from the sandwich.
        With covariates the mean and the scale are those at the covariates' means.
        """
        return self.tables["parameters"].to_dataframe()[["estimate", "se"]]

    def _details(self) -> list[Section]:
        return [("Parameters, with standard errors", self.parameters()), *super()._details()]


def mle(
    cohort: Cohort,
    family: FamilyLike = "weibull",
    *,
    formula: str | None = None,
    shape: bool | str = False,
    by: By = None,
    cure: bool | str = False,
    intervals: str = "bootstrap",
    bootstrap: int = 500,
    **resampling: Any,
) -> FamilyFit | GroupedResult:
    """Fit one family by maximum likelihood, and return a `FamilyFit`.

    An event at the residual time x contributes S(x)/μ and a censored row R(x). Every design, and
    `formula`, `by` and `cure`, are as in `fit`.

    - `shape`: by default covariates only stretch time, as in an accelerated failure time model.
      With True, or part of the formula, the log of the shape is linear in them too.
    - `intervals`: "bootstrap", or "normal" for the quicker large-sample approximation.
    - `bootstrap`: the number of resamples; 0 gives no bootstrap intervals.
    - `resampling`: `random_seed`, `cores` and `progressbar`.

    >>> import bayesresid as br
    >>> cohort = br.Cohort([1.0, 2.0, 4.0, 5.0], event=[1, 1, 1, 0])
    >>> br.baselines.mle(cohort, "exponential", bootstrap=0).parameters().loc["mean"].round(2)
    estimate    4.00
    se          2.31
    Name: mean, dtype: float64
    """
    one_of("intervals", intervals, ("bootstrap", "normal"))
    options = Bootstrap.of("Maximum likelihood", bootstrap, **resampling)
    chosen, *others = parametric_families(family)
    if others:
        raise DataError("mle fits one family. Name one, or combine them in a mixture or a stack.")

    def fit_one(spec: ModelSpec, options: Bootstrap) -> FamilyFit:
        return _fit(require_finite_effects(spec), chosen, options, intervals == "normal")

    specify = partial(ModelSpec.of, formula=formula, cure=cure, shape=shape)
    return options.in_groups(cohort, by, specify, fit_one)


def model_label(spec: ModelSpec) -> str:
    """What a method's name must add about its covariates."""
    stretches = spec.effect("time") is not None and spec.effect("shape") is None
    return ", as an accelerated failure time model" * stretches


def _fit(spec: ModelSpec, family: type[Family], options: Bootstrap, normal: bool) -> FamilyFit:
    model = likelihood_model(family, spec)
    likelihood = Likelihood.of(spec.rows, spec.cohort.weight)
    mode = likelihood.maximise(model)
    point, root = model.at(mode.point[None]), _covariance_root(model, spec, mode)

    def refit(weight: np.ndarray, rng: np.random.Generator) -> list[SurvivalModel]:
        # The usual start too, since an estimate on a plateau would hold every resample there.
        rows = with_drawn_growth(spec.rows, rng)
        found = Likelihood.of(rows, weight).maximise(model, mode.point, model.box[0])
        return [with_growth(model.at(converged(found)[None]), rows)]

    notes = search_notes(f"the {family.name} family", model, mode)
    if normal:
        options = replace(options, resamples=0)
        notes.append(Note("Intervals come from the normal approximation to the estimate."))
    fields = options.run(spec, refit).fields(
        notes=notes, name=family.name, log_likelihood=likelihood.total(point)
    )
    if normal:
        noise = np.random.default_rng(options.seed).normal(size=(_NORMAL_DRAWS // 2, len(root)))
        noise = np.r_[noise, -noise]
        points = np.clip(mode.point + noise @ root, *model.box[1:])
        fields["ensemble"] = Ensemble.of(with_growth(model.at(points), spec.rows, noise[:, -1]))
    return FamilyFit(
        method=f"Maximum likelihood of the {family.name} family{model_label(spec)}",
        point=point,
        tables={"parameters": _parameter_table(model, spec, mode.point, root)},
        **fields,
    )


def _covariance_root(model: CohortModel, spec: ModelSpec, mode: Mode) -> np.ndarray:
    """B with BᵀB = I⁻¹, or in a survey I⁻¹ V I⁻¹, where V is the score's design variance.

    A growth that was given as an interval adds a row: the estimate's move for one sd of it.
    """
    root = whitening(mode.information, model.free)
    if spec.cohort.is_survey:
        # A flat direction is too long a step for a difference, so slopes are taken along the axes.
        scores = root @ model.scores(spec.rows, mode.point, np.eye(len(mode.point)))
        variance, axes = np.linalg.eigh(total_covariance(scores, spec.cohort))
        root = (axes * np.sqrt(np.maximum(variance, 0))).T @ root
    if (rate := spec.cohort.onset_rate) is None or not rate.growth_sd:
        return root
    ends = (spec.rows.within(onset_rate=rate.moved(deviate)) for deviate in (-2.0, 2.0))
    low, high = (
        Likelihood.of(each, each.weight).maximise(model, mode.point).point for each in ends
    )
    return np.r_[root, (high - low)[None] / 4]


def _parameter_table(
    model: CohortModel, spec: ModelSpec, point: np.ndarray, root: np.ndarray
) -> xr.Dataset:
    """Standard errors by the delta method; there are none for an estimate on a limit."""

    def values(points: np.ndarray) -> np.ndarray:
        return np.column_stack(list(_parameters(model.at(points), spec).values()))

    se = np.linalg.norm(root @ slopes(values, point, np.eye(len(point))), axis=0)
    columns = {
        "estimate": values(point[None])[0],
        "se": np.where(at_bound(model, point).any(), np.nan, se),
    }
    names = list(_parameters(model.at(point[None]), spec))
    return xr.Dataset({k: ("parameter", v) for k, v in columns.items()}, {"parameter": names})


def _parameters(models: SurvivalModel, spec: ModelSpec) -> dict[str, np.ndarray]:
    lifetime = models.lifetime
    named = {"mean": lifetime.mean} | lifetime.shape_parameters
    if isinstance(lifetime, BuiltIn):
        named["scale"] = lifetime.scale
    cured = "cured" if spec.cure_at_onset else "cured_among_prevalent"
    for effect in spec.effects:
        coefficients, label = models.effects[effect.kind][:, 0], KINDS[effect.kind].variable
        if KINDS[effect.kind].intercept:
            named[f"logit_{cured if effect.kind == 'cure' else effect.kind}"] = coefficients[:, 0]
        if effect.kind == "time" and spec.effect("shape") is not None:
            label = "log_mean_ratio"
        natural = effect.natural(coefficients).T
        named |= {f"{label}[{x}]": b for x, b in zip(effect.names, natural, strict=True)}
    return named
