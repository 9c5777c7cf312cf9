"""Cohorts made by acting out the sampling, with SciPy's distributions and none of our code."""

import numpy as np
from brute_force import prevalent_cases
from scipy import stats

import bayesresid as br

TRUTHS = {
    "exponential": stats.expon(scale=5),
    "weibull": stats.weibull_min(1.8, scale=5.6),
    "gamma": stats.gamma(2.5, scale=2),
    "lognormal": stats.lognorm(0.6, scale=4.2),
    "loglogistic": stats.fisk(3.5, scale=4.4),
    "gengamma": stats.gengamma(2, 1.3, scale=3),
}


def prevalent(truth, n, rng, stretch=1.0, growth=0.0):
    """Times before and after entry of those alive at entry, whose onsets grew at this rate."""
    before, after = prevalent_cases(
        lambda size: truth.rvs(size, random_state=rng), n, rng, truth.isf(1e-6), growth
    )
    return stretch * before, stretch * after


def cohort(truth, n, rng, design="forward", *, cured=0.0, effect=0.0, end=None, unit=0, **options):
    """About 30% are censored. A covariate x stretches time, and `unit` rounds it down."""
    x = rng.standard_normal(n) if effect else np.zeros(n)
    before, time = prevalent(truth, n, rng, np.exp(effect * x))
    if design == "incident":
        time = truth.rvs(n, random_state=rng) * np.exp(effect * x)
    elif design == "backward":
        time = before
    elif design == "whole":
        time, design, end = before + time, "length-biased", np.inf
    elif design == "length-biased":
        options["time_before"] = before
    time = np.where(rng.random(n) < cured, np.inf, time)
    if design == "backward":
        end = np.inf
    elif end is None:
        end = rng.uniform(0, 30 if cured else 16 if design == "incident" else 11, n)
    seen = np.minimum(time, end)
    if unit:
        seen, options = seen // unit * unit, options | {"rounding": "down", "resolution": unit}
    covariates = {"x": x} if effect else None
    return br.Cohort(seen, time <= end, design=design, covariates=covariates, **options)


def survey(truth, n, rng):
    """Clusters of five alike times, in which short times are kept half as often."""
    times = prevalent(truth, 3 * n // 2, rng)[1]
    weights = np.where(times < np.median(times), 2.0, 1.0)
    kept = rng.random(len(times)) < 1 / weights
    times, weights = times[kept][:n], weights[kept][:n]
    # Clusters of two people seen twice and one seen once are independent, and their rows are not.
    rows = np.arange(n) // 5 * 3 + np.tile([0, 0, 1, 1, 2], n // 5)
    return br.Cohort(times[rows], True, weights=weights[rows], clusters=np.arange(n) // 5)


def local_limit(times, n, replicates, rng):
    """κ′Σ⁻¹τ − R(t), and simulated curves Zₙ, for an exponential when the hazard is 1 + t/√n.

    Here κ = t, Σ = ∫ e⁻ˢ ds = 1, τ = ∫ s e⁻ˢ ds = 1 and R = t²/2.
    """
    curves = []
    for _ in range(replicates):
        time = np.sqrt(n) * (np.sqrt(1 + 2 * rng.exponential(size=n) / np.sqrt(n)) - 1)
        curve = br.misspecification_test(br.Cohort(time, True), "exponential", draws=99).curve
        curves.append(np.interp(times, curve["time"], curve["z"]))
    return times - times**2 / 2, np.array(curves)
