"""The semiparametric cure model: logistic incidence and proportional hazards."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.options import midpoint_notes, require_design
from bayesresid.baselines.parametric import LikelihoodFit
from bayesresid.baselines.steps import Steps
from bayesresid.cohort import Cohort, Design
from bayesresid.errors import DataError
from bayesresid.families import Lifetime
from bayesresid.nonparametric import cure_em as em
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample
from bayesresid.results.curves import Curve
from bayesresid.results.display import Section
from bayesresid.results.population import Blend

#: With more event times than this, curves are kept at this many of them, evenly spaced in rank.
_MAX_STEPS = 2000
_DIVERGED = "A coefficient runs off to infinity, as when nobody in a group seems cured."


class SemiparametricCureFit(LikelihoodFit):
    """S_pop(t) = 1 − π + π exp(−A(t) exp(zβ)), with logit π = xγ the susceptible share."""

    kind = "cure-em"

    def coefficients(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """γ ("incidence") and β ("latency") in the data's units, with bootstrap standard errors."""
        cure, latency = self.sample.cure, self.sample.stretch

        def unscaled(model: SurvivalModel) -> np.ndarray:
            columns = [model.cure[:, 0]]
            if cure is not None:
                slopes = model.cure[:, 0, 1:] / cure.scale
                columns = [model.cure[:, 0, 0] - slopes @ cure.centre, slopes]
            if latency is not None:
                columns.append(model.coefficients[:, 0] / latency.scale)
            return np.column_stack(columns)

        labels = [("incidence", name) for name in ["intercept", *(cure.names if cure else [])]]
        labels += [("latency", name) for name in (latency.names if latency else [])]
        values = self.of_models(unscaled)
        index = pd.MultiIndex.from_tuples(labels, names=["part", "covariate"])
        table = pd.DataFrame(values.interval(ci_prob, mean=False), index)
        return table.assign(se=np.nan if values.draws is None else values.draws.std(0))

    def hazard_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate multiplies the susceptible's hazard."""
        if self.sample.stretch is None:
            raise DataError('There are no hazard ratios without covariates. Use formula="...".')
        return self.coefficients(ci_prob=ci_prob).loc["latency"].drop(columns="se").map(np.exp)

    def time_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        raise DataError("Here covariates multiply the hazard, not time. Use hazard_ratios().")

    def cumulative_hazard(self) -> pd.DataFrame:
        """The weighted Nelson–Aalen estimate A at each event time, at the covariates' means."""
        return self.tables["nelson_aalen"].to_dataframe().reset_index()

    def cure_probabilities(self) -> pd.Series:
        return pd.Series(self.tables["cured"]["cured"].to_numpy(), name="cured", copy=True)

    def curves(self, newdata: Any = None) -> dict[Hashable, Curve]:
        if newdata is None:
            return {None: self._proportional_population}
        return {label: _proportional(each) for label, each in super().curves(newdata).items()}

    @cached_property
    def _proportional_population(self) -> Curve:
        return _proportional(self._population)

    def _effects(self, level: str) -> list[Section]:
        if self.sample.stretch is None:
            return []
        return [(f"Hazard ratios among the susceptible{level}", self.hazard_ratios())]


def cure_em(
    cohort: Cohort,
    *,
    formula: str | None = None,
    cure: bool | str = True,
    bootstrap: int = 500,
    **resampling: Any,
) -> SemiparametricCureFit:
    """Fit the logistic / proportional-hazards cure model to an incident cohort by EM.

    `formula` has the covariates of the susceptible's hazard, and `cure` those of the cured share.
    Ties are Breslow's, and whoever outlasts the last event is cured. The other options are those
    of `mle`, without `by`.

    >>> import bayesresid as br
    >>> cohort = br.Cohort([1, 2, 3, 9], event=[1, 1, 1, 0], design="incident")
    >>> br.baselines.cure_em(cohort, bootstrap=0).cure_probabilities().tolist()
    [0.0, 0.0, 0.0, 1.0]
    """
    options = Bootstrap.of("The EM cure model", bootstrap, **resampling)
    require_design("The EM cure model", Sample.of(cohort).cohort, Design.INCIDENT)
    sample = Sample.of(cohort, formula, cure or True)
    rows, time = sample.rows, cohort.midpoints
    incidence = None if sample.cure is None else rows.cure_predictors[1:].T
    latency = None if sample.stretch is None else rows.predictors.T
    fit = em.cure_em(time, cohort.event, incidence, latency, cohort.weight)
    kept = np.linspace(0, len(fit.times) - 1, min(len(fit.times), _MAX_STEPS)).round().astype(int)
    times = fit.times[kept]

    def refit(weight: np.ndarray, _: np.random.Generator) -> list[SurvivalModel]:
        found = em.cure_em(time, cohort.event, incidence, latency, weight)
        if not found.converged:
            raise DataError(_DIVERGED)
        return [_as_model(found, times)]

    notes = midpoint_notes("The EM cure model", cohort)
    notes += [] if fit.converged else [f"Warning: EM did not converge. {_DIVERGED}"]
    hazard = xr.Dataset({"estimate": ("time", fit.cumulative_hazard)}, {"time": fit.times})
    return SemiparametricCureFit(
        sample=sample,
        method="Semiparametric cure model (logistic and proportional hazards) by EM",
        point=_as_model(fit, times),
        tables={"nelson_aalen": hazard, "cured": xr.Dataset({"cured": ("row", fit.cured)})},
        **options.run(cohort, refit).fields(notes=notes, log_likelihood=fit.log_likelihood),
    )


def _as_model(fit: em.CureFit, times: np.ndarray) -> SurvivalModel:
    """The susceptible's curve at the cohort's mean covariates, which ends at the last event."""
    before = np.r_[0, np.searchsorted(fit.times, times[:-1], "right")]
    hazard = np.r_[0, fit.cumulative_hazard[:-1], np.inf][before]
    levels = np.exp(-hazard * np.exp(-fit.latency_centre @ fit.latency))
    # A step holds up to and at its edge, and this curve has already fallen at an event's time.
    baseline = Steps.of(times * (1 - 1e-12), levels)
    coefficients = fit.latency[None, None] if fit.latency.size else None
    return SurvivalModel(baseline, coefficients, fit.incidence[None, None])


def _proportional(curve: Curve) -> Curve:
    """Read each blend's factors as multiplying the hazard, where it has them stretching time."""

    def convert(blend: Any) -> Lifetime:
        base, ones = blend.base, np.ones((*blend.cured.shape, 1))
        levels = sum(
            blend.shares[..., [k]] * base.levels ** np.exp(blend.log_stretch[..., [k]])
            for k in range(blend.shares.shape[-1])
        )
        averaged = base.with_parameters(base.parameters | {"levels": np.minimum(levels, 1)})
        return Blend(averaged, 0 * ones, ones, blend.cured, at_onset=True)

    draws = None if curve.draws is None else curve.draws.map(convert)
    return replace(curve, point=convert(curve.point), draws=draws)
