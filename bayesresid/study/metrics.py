"""Which parts of a result are scored: the population, its profiles, centres and causes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesresid.study.population import CENTRE
from bayesresid.study.scores import Metrics, mean, score_curve, score_value, times_for
from bayesresid.study.target import Target, Truth

#: Centres are exchangeable, so a few tell as much of coverage as all, at less cost.
_CENTRES_SCORED = 10
_OF_EACH_CURVE = ("disse", "coverage", "width", "interval_score")


def measure(result: Any, truth: Truth) -> tuple[Metrics, np.ndarray | None]:
    """The metrics of one result, and its population's curve as rows of times and survival.

    A result that fitted each group apart has no curve for the population.
    """
    truth, by = replace(truth, start=result.start), result.record.by
    columns = [*result.spec.columns, *by]
    metrics, curve = ({}, None) if by else _population(result, truth)
    column, profiles = truth.profiles()
    if profiles and column in columns:
        metrics |= _profiles(result, truth, None if by else column, profiles)
    if truth.population.centres and CENTRE in columns:
        metrics |= _centres(result, truth)
    if result.cohort.causes:
        metrics |= _causes(result, truth)
    metrics["events"] = result.cohort.n_events
    metrics["warned"] = bool(result.warnings)
    return {name: float(value) for name, value in metrics.items()}, curve


def _population(result: Any, truth: Truth) -> tuple[Metrics, np.ndarray]:
    target, banded = truth.target(), result.has_intervals
    band = result.survival(times_for(target))
    metrics = score_curve(band, target, banded)
    if np.isfinite(target.median):
        metrics |= score_value("median", result.quantile(0.5).iloc[0], target.median, banded)
        metrics["relative_bias_median"] = metrics["bias_median"] / target.median
        if banded:
            metrics["coverage"] = (3 * metrics["coverage"] + metrics["coverage_median"]) / 4
    if result.spec.has_cure:
        cured = result.summary().filter(like="cured", axis=0).iloc[0]
        metrics |= score_value("cured", cured, truth.recruitment.cured, banded)
    if result.cohort.window and (share := truth.recruitment.prevalent_share):
        estimated = result.summary().loc["prevalent_share"]
        metrics |= score_value("prevalent_share", estimated, share, banded)
    if hasattr(result, "weights"):
        metrics |= result.weights()["estimate"].add_prefix("weight_").to_dict()
    curve = band.set_index("time")["estimate"].fillna(0.0)[target.times] * target.reached
    return metrics | _sampler(result), np.array([target.times, curve])


def _profiles(
    result: Any, truth: Truth, column: str | None, targets: Mapping[Any, Target]
) -> Metrics:
    """Each profile's curve, and the first against the second. With no column, they are groups."""
    scored = []
    for value, target in targets.items():
        if column is None:
            band = result.survival(times_for(target)).query("group == @value")
        else:
            band = result.survival(times_for(target), newdata={column: value})
        scored.append(score_curve(band, target, result.has_intervals))
    metrics = _averaged(scored, "profiles")

    first, second, *_ = targets.values()
    horizon = float(truth.target().quantile(0.75))
    sides = [value if column is None else {column: value} for value in list(targets)[:2]]
    table = result.contrast(*sides, horizon=horizon)
    difference = first.restricted_mean(horizon) - second.restricted_mean(horizon)
    contrasts = {
        "median_ratio": (first.median / second.median, 1),
        "rmst_difference": (difference, 0),
    }
    for name, (true, null) in contrasts.items():
        metrics |= score_value(name, table.loc[name], true, result.has_intervals)
        right = (table.loc[name, "estimate"] - null) * (true - null) > 0
        metrics[f"sign_{name}"] = right
        if result.has_intervals:
            metrics[f"sign_or_coverage_{name}"] = right or metrics[f"coverage_{name}"]
    return metrics


def _centres(result: Any, truth: Truth) -> Metrics:
    scored, population = [], truth.population
    for place, label in enumerate(population.centres[:_CENTRES_SCORED]):
        target = truth.of_centre(place)
        band = result.survival(times_for(target), newdata={CENTRE: label})
        scored.append(score_curve(band, target, result.has_intervals))
    metrics = _averaged(scored, "centres")
    if result.spec.effect("random") is not None:
        spread = result.random_effects().loc["sd"]
        metrics |= score_value("centre_sd", spread, population.centre_sd, result.has_intervals)
    return metrics


def _causes(result: Any, truth: Truth) -> Metrics:
    scored = []
    metrics: Metrics = {}
    for cause in result.cohort.causes:
        target = truth.of_cause(cause)
        own = result.cumulative_incidence(times_for(target)).query("cause == @cause")
        # Past follow-up Aalen–Johansen's curve is unknown, and is scored as staying level.
        band = own.assign(
            estimate=1 - own["estimate"].ffill(), lower=1 - own["upper"], upper=1 - own["lower"]
        )
        scored.append(score_curve(band, target, result.has_intervals))
        metrics |= _averaged(scored[-1:], f"cause_{cause}")
    return metrics | _averaged(scored, "causes")


def _averaged(scored: list[Metrics], name: str) -> Metrics:
    return {
        f"{kind}_{name}": mean(each[kind] for each in scored)
        for kind in _OF_EACH_CURVE
        if kind in scored[0]
    }


def _sampler(result: Any) -> Metrics:
    """The worst of a Bayesian result's runs of NUTS, after any reruns."""
    if result.record.bayesian is None:
        return {}
    runs, sampling = result.diagnostics(), result.record.bayesian.sampling
    transitions = sampling.chains * sampling.draws * runs["thin"]
    return {
        "r_hat": runs["r_hat"].max(),
        "divergent": (runs["divergences"] / transitions).max(),
        "rerun": runs["reruns"].any(),
    }
