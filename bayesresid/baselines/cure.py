"""The semiparametric cure model: logistic incidence and proportional hazards."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.kaplan_meier import JUST_BEFORE, kept_steps
from bayesresid.baselines.options import midpoint_notes, require_finite_effects, require_schemes
from bayesresid.baselines.parametric import LikelihoodFit
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families.steps import Steps
from bayesresid.nonparametric import cure_em as em
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec, require_cohort
from bayesresid.results.record import Note

_DIVERGED = "A coefficient runs off to infinity, as when nobody in a group seems cured."


class SemiparametricCureFit(LikelihoodFit):
    """S_pop(t) = 1 − π + π exp(−A(t) exp(zβ)), with logit π = xγ the susceptible share."""

    kind = "cure-em"

    def coefficients(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """γ ("incidence") and β ("latency") in the data's units, with bootstrap standard errors."""
        cure, latency = self.spec.effect("cure"), self.spec.effect("hazard")

        def unscaled(model: SurvivalModel) -> np.ndarray:
            susceptible = -model.effects["cure"][:, 0]
            slopes = cure.natural(susceptible)
            columns = [susceptible[:, 0] - slopes @ cure.centre, slopes]
            if latency is not None:
                columns.append(latency.natural(model.effects["hazard"][:, 0]))
            return np.column_stack(columns)

        labels = [("incidence", name) for name in ["intercept", *cure.names]]
        labels += [("latency", name) for name in (latency.names if latency else [])]
        factors = dict(self.record.widening)
        widening = [x for kind in ("", "cure", "hazard") for x in factors.get(kind, ())]
        values = replace(self.of_models(unscaled), widening=np.array(widening or 1.0))
        index = pd.MultiIndex.from_tuples(labels, names=["part", "covariate"])
        table = pd.DataFrame(values.interval(ci_prob, mean=False), index)
        return table.assign(se=np.nan if values.draws is None else values.draws.std(0))

    def hazard_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The factor by which one unit of each covariate multiplies the susceptible's hazard."""
        lacking = 'There are no hazard ratios without covariates. Use formula="...".'
        return self._ratios("hazard", ci_prob, lacking)

    def time_ratios(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        raise DataError("Here covariates multiply the hazard, not time. Use hazard_ratios().")

    def cumulative_hazard(self) -> pd.DataFrame:
        """The weighted Nelson–Aalen estimate A at each event time, at the covariates' means."""
        return self.tables["nelson_aalen"].to_dataframe().reset_index()

    def cure_probabilities(self) -> pd.Series:
        return pd.Series(self.tables["cured"]["cured"].to_numpy(), name="cured", copy=True)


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
    require_schemes(
        "The EM cure model",
        require_cohort(cohort),
        lambda scheme: scheme.product_limit and not scheme.uses_onset,
    )
    spec = require_finite_effects(ModelSpec.of(cohort, formula, cure or True, acts_on="hazard"))
    predictors, time = spec.rows.covariates, cohort.midpoints
    incidence, latency = (
        predictors["cure"][1:].T,
        predictors.get("hazard", np.zeros((0, len(time)))).T,
    )
    fit = em.cure_em(time, cohort.event, incidence, latency, cohort.weight)
    times = fit.times[kept_steps(len(fit.times))]

    def refit(weight: np.ndarray, _: np.random.Generator) -> list[SurvivalModel]:
        found = em.cure_em(time, cohort.event, incidence, latency, weight)
        if not found.converged:
            raise DataError(_DIVERGED)
        return [_as_model(found, times)]

    notes = midpoint_notes("The EM cure model", cohort)
    notes += [] if fit.converged else [Note(f"EM did not converge. {_DIVERGED}", warning=True)]
    hazard = xr.Dataset({"estimate": ("time", fit.cumulative_hazard)}, {"time": fit.times})
    return SemiparametricCureFit(
        method="Semiparametric cure model (logistic and proportional hazards) by EM",
        point=_as_model(fit, times),
        tables={"nelson_aalen": hazard, "cured": xr.Dataset({"cured": ("row", fit.cured)})},
        **options.run(spec, refit).fields(notes=notes, log_likelihood=fit.log_likelihood),
    )


def _as_model(fit: em.CureFit, times: np.ndarray) -> SurvivalModel:
    """The susceptible's curve at the cohort's mean covariates, which ends at the last event."""
    before = np.r_[0, np.searchsorted(fit.times, times[:-1], "right")]
    hazard = np.r_[0, fit.cumulative_hazard[:-1], np.inf][before]
    levels = np.exp(-hazard * np.exp(-fit.latency_centre @ fit.latency))
    baseline = Steps.of(times * JUST_BEFORE, levels)
    hazard_effect = {"hazard": fit.latency[None, None]} if fit.latency.size else {}
    return SurvivalModel(baseline, hazard_effect | {"cure": -fit.incidence[None, None]})
