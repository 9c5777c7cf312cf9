import numpy as np
import pandas as pd
import pytest
from lifelines import NelsonAalenFitter
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from bayesresid.errors import DataError
from bayesresid.nonparametric.cure_em import cure_em, follow_up_test


def trial(seed, n):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random(n) < 0.5, rng.normal(size=n)])
    lifetime = rng.weibull(2, n) * np.exp(-x @ [0.5, -0.3] / 2)
    lifetime[rng.random(n) > expit(0.8 + x @ [-0.7, 0.4])] = np.inf
    limit = rng.uniform(0, 6, n)
    return np.minimum(lifetime, limit), lifetime <= limit, x


def test_e1684(real_data):
    rows = pd.read_csv(real_data / "e1684.csv", na_values=".").dropna()
    x = rows[["TRT", "SEX", "AGE"]]
    fit = cure_em(rows.FAILTIME, rows.FAILCENS, x, x)
    assert fit.converged
    assert_allclose(fit.incidence, [1.3657, -0.5887, -0.0870, 0.0204], atol=2e-4)
    assert_allclose(fit.latency, [-0.1536, 0.0994, -0.0077], atol=2e-4)


def test_matches_direct_maximisation_with_ties_and_weights():
    time, event, x = trial(1, 80)
    time, weight = np.ceil(time * 4), np.random.default_rng(1).gamma(3, size=80)
    times = np.unique(time[event])

    def loss(p):
        share, risk, jumps = expit(p[0] + x @ p[1:3]), np.exp(x @ p[3:5]), np.exp(p[5:])
        survival = np.exp(-risk * ((time[:, None] >= times) @ jumps)) * (time <= times[-1])
        density = risk * ((time[:, None] == times) @ jumps) * survival
        return -weight @ np.log(np.where(event, share * density, 1 - share + share * survival))

    reference = minimize(loss, np.r_[np.zeros(5), np.full(times.size, -1)], jac="3-point")
    fit = cure_em(time, event, x, x, weight)
    assert fit.log_likelihood == pytest.approx(-reference.fun, abs=1e-6)
    assert_allclose(np.r_[fit.incidence, fit.latency], reference.x[:5], atol=1e-4)
    at_centre = np.exp(reference.x[5:] + fit.latency_centre @ reference.x[3:5]).cumsum()
    assert_allclose(fit.cumulative_hazard, at_centre, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:It looks like your weights")
def test_the_baseline_is_nelson_aalen_weighted_by_susceptibility():
    time, event, x = trial(2, 200)
    fit = cure_em(time, event, x)
    kept = fit.cured < 1
    reference = NelsonAalenFitter(nelson_aalen_smoothing=False)
    reference.fit(time[kept], event[kept], weights=1 - fit.cured[kept])
    assert_allclose(fit.cumulative_hazard, reference.cumulative_hazard_at_times(fit.times), 1e-6)


def test_recovers_the_truth_with_a_timestamp_for_a_covariate():
    time, event, x = trial(3, 20_000)
    stamped = x * [1, 1e7] + [0, 1.7e9]
    fit = cure_em(time, event, stamped, stamped)
    assert fit.converged
    assert_allclose(fit.incidence[1:] * [1, 1e7], [-0.7, 0.4], atol=0.08)
    assert_allclose(fit.latency * [1, 1e7], [0.5, -0.3], atol=0.06)


def test_infinite_coefficients_are_flagged():
    time, event, x = trial(4, 100)
    assert not cure_em(time, np.ones(100)).converged
    assert not cure_em(time, event & (x[:, 0] == 1), x).converged


def test_bad_input_is_refused():
    time, event, x = trial(5, 50)
    with pytest.raises(DataError, match="no events"):
        cure_em(time, np.zeros(50))
    for redundant in (np.full(50, 0.1), x.sum(axis=1)):
        with pytest.raises(DataError, match="constant or a combination"):
            cure_em(time, event, np.column_stack([x, redundant]))


def sufficiency_rate(shape, end, staggered, unit=None, n=300, replicates=500):
    rng, rejected = np.random.default_rng(6), 0
    for _ in range(replicates):
        lifetime = np.where(rng.random(n) < 0.3, np.inf, rng.weibull(shape, n))
        limit = rng.uniform(0, end, n) if staggered else end
        time = np.minimum(lifetime, limit)
        time = np.floor(time / unit) * unit if unit else time
        rejected += follow_up_test(time, lifetime <= limit).p_value <= 0.05
    return rejected / replicates


@pytest.mark.parametrize("unit", [None, 0.125])
@pytest.mark.parametrize("staggered", [False, True])
def test_follow_up_level_and_power(staggered, unit):
    assert sufficiency_rate(1, 1, staggered, unit) <= 0.075
    assert sufficiency_rate(2, 5, staggered, unit) > 0.95
