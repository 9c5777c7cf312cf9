import numpy as np
import pytest
from scipy import special
from step_densities import density

import bayesresid as br
from bayesresid.baselines import npmle, smoothed
from bayesresid.baselines.denby_vardi import residual_density


def residual_times(rng, n):
    """Of lifetimes with S(t) = exp(−t²)."""
    return np.sqrt(rng.gamma(1.5, size=n)) * rng.random(n)


def censored(rng, n, **design):
    time, limit = residual_times(rng, n), rng.exponential(2, n)
    return br.Cohort(np.minimum(time, limit), time <= limit, **design)


@pytest.mark.parametrize("survey", [False, True])
def test_resamples_come_from_a_density_that_has_the_true_slope(survey):
    """That is the condition for consistency, and the NPMLE's own steps do not meet it."""
    rng = np.random.default_rng(1)
    cohort = censored(rng, 20_000, weights=rng.lognormal(0, 0.8, 20_000) if survey else None)
    times = np.linspace(0.3, 1.3, 21)
    true = np.diff(np.exp(-(times**2)) / special.gamma(1.5))

    def error(rows):
        falls = np.diff(density(residual_density(rows, rows.weight, None), times))
        return np.abs(falls / true - 1).mean()

    assert error(smoothed.SmoothedTimes.of(cohort).cohort(cohort)) < 0.2 < 0.35 < error(cohort)


def test_intervals_cover_more_often_than_those_of_the_ordinary_bootstrap(monkeypatch):
    times = np.array([0.5, 0.8, 1.2, 1.5])

    def coverage():
        rng, covered = np.random.default_rng(2), []
        for seed in range(30):
            band = npmle(censored(rng, 200), bootstrap=80, random_seed=seed, cores=1)
            table = band.survival(times).dropna()
            true = np.exp(-(table.time**2))
            covered += list((table.lower <= true) & (true <= table.upper))
        return np.mean(covered)

    assert coverage() > 0.9
    monkeypatch.setattr(smoothed, "_smooth_exposure", lambda events, exposure: exposure)
    assert coverage() < 0.85


def test_a_large_table_of_coarse_times_gets_the_multinomial_interval():
    counts = np.array([400_000, 380_000, 120_000, 100_000, 30_000])
    cohort = br.Cohort(np.arange(5), [1, 1, 1, 1, 0], rounding="down", counts=counts)
    fit = npmle(cohort, correction=None, bootstrap=300, random_seed=1, cores=1)
    band, ratio = fit.survival([2, 3, 4]), counts[1:4] / counts[0]
    error = 1.96 * ratio * np.sqrt(1 / counts[1:4] + 1 / counts[0])
    np.testing.assert_allclose((ratio - band.lower) / error, 1, atol=0.3)
    np.testing.assert_allclose((band.upper - ratio) / error, 1, atol=0.3)


@pytest.mark.parametrize("time", [[2.0], [2.0] * 30, [1e-9, 1.0, 1e9], [0, 0, 1, 5]])
def test_degenerate_cohorts_have_intervals(time):
    band = npmle(br.Cohort(time, True), bootstrap=20, random_seed=1, cores=1).survival([1])
    assert 0 <= band.lower.item() <= band.upper.item() <= 1
