"""One family by maximum likelihood."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.maximum import (
    Likelihood,
    at_bound,
    converged,
    family_model,
    parametric_families,
    search_notes,
)
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families import Family, FamilyLike
from bayesresid.families.builtin import BuiltIn
from bayesresid.inference.models.cohort import CohortModel
from bayesresid.inference.newton import Mode, whitening
from bayesresid.inference.survey import scores
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.resample import total_covariance
from bayesresid.observation.sample import Sample
from bayesresid.results.display import Section
from bayesresid.results.ensemble import Ensemble
from bayesresid.results.result import Result
from bayesresid.validation import one_of

_NORMAL_DRAWS = 4000
_DIFFERENCE = 1e-5


class LikelihoodFit(Result):
    """An estimate that maximises a likelihood."""

    @property
    def log_likelihood(self) -> float:
        """At the estimate. In a survey the rows' weights add up to the number of people."""
        return float(self.info["log_likelihood"])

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
    by: str | None = None,
    cure: bool | str = False,
    intervals: str = "bootstrap",
    bootstrap: int = 500,
    **resampling: Any,
) -> Any:
    """Fit one family by maximum likelihood, and return a `FamilyFit`.

    An event at the residual time x contributes S(x)/μ and a censored row R(x). Every design, and
    `formula`, `by` and `cure`, are as in `fit`.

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

    def fit_one(cohort: Cohort, options: Bootstrap) -> FamilyFit:
        return _fit(Sample.of(cohort, formula, cure), chosen, options, intervals == "normal")

    return options.in_groups(cohort, by, fit_one)


def _fit(sample: Sample, family: type[Family], options: Bootstrap, normal: bool) -> FamilyFit:
    model = family_model(family, sample)
    likelihood = Likelihood.of(sample.rows, sample.cohort.weight)
    mode = likelihood.maximise(model)
    point, root = model.at(mode.point[None]), _covariance_root(model, sample, mode)

    def refit(weight: np.ndarray, _: np.random.Generator) -> list[SurvivalModel]:
        # The usual start too, since an estimate on a plateau would hold every resample there.
        found = Likelihood.of(sample.rows, weight).maximise(model, mode.point, model.box[0])
        return [model.at(converged(found)[None])]

    notes = search_notes(f"the {family.name} family", model, mode)
    if normal:
        options = replace(options, resamples=0)
        notes.append("Intervals come from the normal approximation to the estimate.")
    fields = options.run(sample.cohort, refit).fields(
        notes=notes, name=family.name, log_likelihood=likelihood.total(point)
    )
    if normal:
        noise = np.random.default_rng(options.seed).normal(size=(_NORMAL_DRAWS // 2, len(root)))
        points = np.clip(mode.point + np.r_[noise, -noise] @ root, *model.box[1:])
        fields["ensemble"] = Ensemble.of(model.at(points))
    return FamilyFit(
        sample=sample,
        method=f"Maximum likelihood of the {family.name} family",
        point=point,
        tables={"parameters": _parameter_table(model, sample, mode.point, root)},
        **fields,
    )


def _covariance_root(model: CohortModel, sample: Sample, mode: Mode) -> np.ndarray:
    """B with BᵀB = I⁻¹, or in a survey I⁻¹ V I⁻¹, where V is the score's design variance."""
    root = whitening(mode.information, model.free)
    if sample.cohort.cluster is None:
        return root
    # A flat direction is too long a step for a difference, so slopes are taken along the axes.
    slopes = root @ scores(model, sample, mode.point, 0.01 * np.eye(len(mode.point))) / 0.01
    variance, axes = np.linalg.eigh(total_covariance(slopes, sample.cohort))
    return (axes * np.sqrt(np.maximum(variance, 0))).T @ root


def _parameter_table(
    model: CohortModel, sample: Sample, point: np.ndarray, root: np.ndarray
) -> xr.Dataset:
    """Standard errors by the delta method; there are none for an estimate on a limit."""
    steps = _DIFFERENCE * np.eye(len(point))
    named = _parameters(model.at(np.r_[point[None], point + steps, point - steps]), sample)
    values = np.column_stack(list(named.values()))
    ahead, behind = np.split(values[1:], 2)
    se = np.linalg.norm(root @ (ahead - behind) / (2 * _DIFFERENCE), axis=0)
    columns = {"estimate": values[0], "se": np.where(at_bound(model, point).any(), np.nan, se)}
    return xr.Dataset({k: ("parameter", v) for k, v in columns.items()}, {"parameter": list(named)})


def _parameters(models: SurvivalModel, sample: Sample) -> dict[str, np.ndarray]:
    lifetime = models.lifetime
    named = {"mean": lifetime.mean}
    named |= {name: each for name, each in lifetime.parameters.items() if name != "log_mean"}
    if isinstance(lifetime, BuiltIn):
        named["scale"] = lifetime.scale
    if sample.stretch is not None:
        slopes = (models.coefficients[:, 0] / sample.stretch.scale).T
        named |= {
            f"log_time_ratio[{x}]": b for x, b in zip(sample.stretch.names, slopes, strict=True)
        }
    if sample.has_cure:
        among = "" if sample.cure_at_onset else "_among_prevalent"
        named[f"logit_cured{among}"] = -models.cure[:, 0, 0]
    if sample.cure is not None:
        slopes = (-models.cure[:, 0, 1:] / sample.cure.scale).T
        named |= {
            f"log_cure_odds_ratio[{x}]": b for x, b in zip(sample.cure.names, slopes, strict=True)
        }
    return named
