"""The nonparametric maximum-likelihood estimate of S."""

from typing import Any

import numpy as np

from bayesresid.baselines.bootstrap import Bootstrap
from bayesresid.baselines.kaplan_meier import KaplanMeierFit, kaplan_meier
from bayesresid.baselines.options import require_schemes
from bayesresid.baselines.parametric import LikelihoodFit
from bayesresid.baselines.smoothed import SmoothedTimes
from bayesresid.cohort import Cohort
from bayesresid.errors import DataError
from bayesresid.families.steps import Steps
from bayesresid.nonparametric.decreasing_density import (
    DecreasingDensity,
    decreasing_density,
    default_penalty,
)
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results.display import Section, number
from bayesresid.results.groups import By, GroupedResult
from bayesresid.results.record import Note
from bayesresid.validation import one_of

CORRECTIONS = ("woodroofe-sun", None)
TAILS = ("exponential", "zero")


class NonparametricFit(LikelihoodFit):
    """S = f / f(0), with f the decreasing density of the residual times that fits them best."""

    kind = "npmle"

    @property
    def gap(self) -> float:
        """No decreasing density beats this one's log-likelihood, less any penalty, by more."""
        assert self.record.gap is not None
        return self.record.gap

    def _details(self) -> list[Section]:
        return [*super()._details(), f"Optimality gap: {self.gap:.1e}"]


def npmle(
    cohort: Cohort,
    *,
    correction: str | None = "woodroofe-sun",
    tail: str = "exponential",
    by: By = None,
    bootstrap: int = 500,
    **resampling: Any,
) -> NonparametricFit | KaplanMeierFit | GroupedResult:
    """The curve from onset, with no family assumed.

    For an incident cohort, or one with delayed entry, it is Kaplan–Meier's, as a `KaplanMeierFit`.
    `correction` and `tail` have no bearing on that.

    For forward or backward times it is a `NonparametricFit` of f / f(0), where f is Denby and
    Vardi's estimate of their decreasing density.
    The curve is NaN past the end of follow-up. The mean, 1 / f(0), needs no extrapolation.
    Intervals come from a smoothed bootstrap, since the ordinary one is not consistent here.

    - `correction`: "woodroofe-sun" subtracts n α f(0) from the log-likelihood, which removes the
      spike that the plain maximum (None) has at zero.
    - `tail`: between the last event and the end of follow-up, S decays from its last step
      ("exponential"), or is "zero". The mean is the same either way.

    The other options are those of `mle`.

    >>> import bayesresid as br
    >>> cohort = br.Cohort([1.0, 3.0, 4.0, 4.0], event=[1, 1, 1, 0])
    >>> plain = br.baselines.npmle(cohort, correction=None, bootstrap=0)
    >>> plain.survival([1, 2, 5])["estimate"].round(3).tolist()
    [1.0, 0.667, nan]
    """
    options = Bootstrap.of("The NPMLE", bootstrap, **resampling)
    one_of("correction", correction, CORRECTIONS)
    one_of("tail", tail, TAILS)

    def fit_one(spec: ModelSpec, options: Bootstrap) -> NonparametricFit | KaplanMeierFit:
        if cohort.all("product_limit"):
            return kaplan_meier(spec, options)
        if cohort.any("uses_onset") or cohort.any("product_limit"):
            raise DataError(
                "The NPMLE needs residual times alone (forward or backward), or times from onset "
                "alone (incident or delayed-entry). With every onset known, choose one with "
                'cohort.with_design("delayed-entry") or with_design("forward").'
            )
        return _fit(spec, correction, tail, options)

    return options.in_groups(cohort, by, ModelSpec.of, fit_one)


def residual_density(
    cohort: Cohort, weight: np.ndarray, correction: str | None
) -> DecreasingDensity:
    penalty = default_penalty(cohort.scale, weight.sum()) if correction else 0.0
    return decreasing_density(cohort.lower, cohort.upper, weight, penalty=penalty)


def as_lifetime(density: DecreasingDensity, tail: str, **limits: float) -> Steps:
    """S = f / f(0). Either tail holds the mass that f leaves, so the mean stays 1 / f(0)."""
    levels = density.heights / density.heights[0]
    tail_level = levels[-1] if tail == "exponential" else 0.0
    tail_area = density.mass_at_infinity / density.heights[0]
    return Steps.of(density.edges[1:], levels, tail_level, tail_area, **limits)


def _fit(
    spec: ModelSpec, correction: str | None, tail: str, options: Bootstrap
) -> NonparametricFit:
    cohort = spec.cohort
    require_schemes("The NPMLE", cohort, lambda scheme: scheme.residual)
    density, end = residual_density(cohort, cohort.weight, correction), cohort.follow_up
    times = SmoothedTimes.of(cohort)
    smooth = times.cohort(cohort)

    def refit(weight: np.ndarray, _: np.random.Generator) -> list[SurvivalModel]:
        found = times.restored(residual_density(smooth, weight, correction))
        # A NaN would hide both ends of a median's interval, of which only the upper is open.
        return [SurvivalModel(as_lifetime(found, tail, horizon=end, unreached=np.inf))]

    notes = [
        f"The curve is unknown after the end of follow-up, at {number(end)}. A time that lies "
        "later has no estimate, and as a limit of an interval it is shown as inf."
    ]
    if options.resamples:
        notes.append("The bootstrap is a smoothed one, as a decreasing density needs.")
    corrected = "with Woodroofe and Sun's penalty at zero" if correction else "uncorrected"
    return NonparametricFit(
        method=f"Nonparametric maximum likelihood (Denby and Vardi), {corrected}",
        point=SurvivalModel(as_lifetime(density, tail, horizon=end)),
        **options.run(spec, refit).fields(
            notes=list(map(Note, notes)),
            options=(("correction", correction), ("tail", tail)),
            log_likelihood=density.log_likelihood,
            gap=density.gap,
            smoothed_bootstrap=options.resamples > 0,
        ),
    )
