"""Does the model fit the observed times? The misspecification test and a predictive check."""

from typing import Any

import numpy as np

from bayesresid.checks.covariates import CovariateTest, covariate_test, covariates
from bayesresid.checks.finding import ALARM, BORDERLINE, Finding, does_not_apply, judged, p_text
from bayesresid.checks.fitted import Fitted
from bayesresid.checks.misspecification import compare_hazards
from bayesresid.checks.observed import (
    Observed,
    largest_multiplier_sums,
    matrix_root,
    may_be_heaped,
    why_no_hazard,
)
from bayesresid.checks.residuals import Residuals
from bayesresid.errors import DataError
from bayesresid.families import Family, Flexible, Lifetime, Mixture
from bayesresid.inference.compress import Compressor
from bayesresid.inference.prior import Prior
from bayesresid.numerics.blocks import blocks_of
from bayesresid.observation.spec import ModelSpec
from bayesresid.observation.survey import total_covariance
from bayesresid.results.display import with_unit
from bayesresid.results.result import Result

#: A member with less stacking weight than this hardly shapes the curve, so it cannot vouch for it.
_LEAST_WEIGHT = 0.05
_CELLS = 19


def hazards(result: Result, spec: ModelSpec, rng: np.random.Generator) -> dict[str, Finding]:
    """The rows `misspecification` and `covariates`, from the same fits of the result's models.

    A stack is misfit only if no member that carries weight passes, so the first to pass ends it.
    """
    rows = hazard_rows(spec)
    if reason := why_no_hazard(spec.cohort):
        return dict.fromkeys(rows, does_not_apply(reason))
    if not (members := _members(result)):
        return dict.fromkeys(rows, does_not_apply("this method does not fit a single family"))
    prior = Prior() if result.record.bayesian is None else result.record.bayesian.prior
    observed, data = Observed.of(spec), Compressor(spec.rows.factors)
    overall: dict[str, float] = {}
    by_covariate: dict[str, CovariateTest] = {}
    for lifetime in members:
        name = Flexible.name if isinstance(lifetime, Flexible) else lifetime.name
        parts = lifetime.components if isinstance(lifetime, Mixture) else None
        families: Any = type(lifetime) if parts is None else list(map(type, parts))
        try:
            residuals = Residuals.of(Fitted.of(families, spec, prior, data), spec, observed)
            overall[name] = compare_hazards(name, residuals, rng).p_value
        except DataError:
            if not overall and lifetime is members[-1]:
                raise
            continue
        test = covariate_test(residuals, spec, rng) if "covariates" in rows else None
        by_covariate |= {} if test is None else {name: test}
        if min(overall[name], 1.0 if test is None else test.p_value) > BORDERLINE:
            break

    best = max(overall, key=overall.__getitem__)
    tested = ", ".join(f"{name} ({p_text(p)})" for name, p in overall.items())
    findings = {
        "misspecification": judged(
            overall[best],
            f"The hazard of the observed times agrees with {best} ({p_text(overall[best])})"
            + (", one of the families that carry weight." if len(result.components) > 1 else "."),
            f"The hazard of the observed times departs from {tested}.",
            f"See where with misspecification_test(cohort, family).plot(). {_remedy(result)}",
        )
    }
    # A member that misses the overall hazard cannot vouch for the covariates.
    fitting = [each for name, each in by_covariate.items() if overall[name] > ALARM]
    if tests := fitting or list(by_covariate.values()):
        findings["covariates"] = covariates(max(tests), spec)
    elif "covariates" in rows:
        findings["covariates"] = does_not_apply("no covariate has enough people on both sides")
    return findings


def hazard_rows(spec: ModelSpec) -> list[str]:
    return ["misspecification", *["covariates"] * (spec.effect("time") is not None)]


def predictive(result: Result, spec: ModelSpec, rng: np.random.Generator) -> Finding:
    """Is Kaplan–Meier's curve further from each draw's than a replicate cohort's would be?

    The distance is the largest gap between the curves. A replicate's gap is drawn from its normal
    limit with the cohort's own risk sets, which needs no model of the censoring.
    """
    cohort = spec.cohort
    if reason := why_no_hazard(cohort):
        return does_not_apply(reason)
    if "posterior" not in result.tables or result.ensemble is None:
        return does_not_apply("this result has no posterior")
    if cohort.onset_rate is not None and cohort.onset_rate.growth_sd:
        return does_not_apply("the growth is an interval, which only the other tests allow for")
    observed = Observed.of(spec)
    edges = observed.grid(_CELLS, cohort.n_events)

    draws = result.ensemble.thinned(int(np.clip(50_000 // len(cohort), 8, 50)))
    steps = []
    for part in draws.parts:
        for block in blocks_of(len(part), len(cohort) * len(edges)):
            counts = observed.counts(part[block], edges)
            seen, expected, at_risk = (cohort.weight @ each for each in vars(counts).values())
            steps.append(np.stack([seen, expected], 1) / at_risk[:, None])
    empirical, fitted = np.exp(-np.concatenate(steps).cumsum(-1)).swapaxes(0, 1)
    gaps = empirical - fitted

    # Residuals about the cohort's own rates, so that misfit does not pass for noise.
    rates = counts.expected[0] * seen[0] / np.maximum(expected[0], 1e-300)
    residuals = (((counts.observed[0] - rates) / at_risk[0]).cumsum(-1) * empirical.mean(0)).T
    loadings = matrix_root(total_covariance(residuals, cohort))
    replicates = largest_multiplier_sums(loadings, cohort, 1000, rng)
    p_value = float(np.mean(replicates >= np.abs(gaps).max(1)[:, None]))
    worst = np.abs(gaps.mean(0)).argmax()
    found = (
        f"The fitted and empirical curves of the observed times differ by up to "
        f"{100 * abs(gaps.mean(0)[worst]):.1f} percentage points, "
        f"at {with_unit(edges[worst + 1], cohort)}"
    )
    passed, failed = (
        f"{found}, {how} chance allows ({p_text(p_value)})." for how in ("as", "more than")
    )
    return judged(p_value, passed, failed, _remedy(result))


def _members(result: Result) -> list[Lifetime]:
    """A lifetime of each model that can be tested, the weightiest first."""
    if result.point is not None:
        lifetime = result.point.lifetime
        single = isinstance(lifetime, Family | Flexible)
        return [lifetime] if single and not result.components else []
    fits = [result]
    if len(result.components) > 1:
        weights = result.tables["posterior"]["weights"].to_numpy().mean((0, 1))
        pairs = sorted(zip(result.components.values(), weights, strict=True), key=lambda x: -x[1])
        fits = [each for each, weight in pairs if weight >= min(_LEAST_WEIGHT, weights.max())]
    return [each.ensemble.parts[0].lifetime for each in fits if each.ensemble is not None]


def _remedy(result: Result) -> str:
    """Only what the result has not already been given."""
    cohort, spec, steps = result.cohort, result.spec, []
    if "flexible" not in (*result.components, result.record.name):
        steps.append('use the Bayesian stack, with "flexible" among its families')
    if spec.effect("time") is not None and spec.effect("shape") is None:
        steps.append("let covariates change the shape with shape=True")
    if cohort.all("allows_cure") and not (spec.has_cure or cohort.event.all()):
        steps.append("try cure=True if some never have the event")
    if may_be_heaped(cohort):
        steps.append("declare rounding= if times were rounded")
    steps.append("check that the design is the way in which people were sampled")
    if result.record.bayesian is not None and result.record.bayesian.prior != Prior():
        steps.append("try a wider prior")
    text = "; ".join(steps)
    return f"{text[0].upper()}{text[1:]}."
