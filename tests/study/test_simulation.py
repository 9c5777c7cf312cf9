import numpy as np
import pytest
from brute_force import prevalent_cases
from scipy import stats

import bayesresid as br
from bayesresid.study.demo import DEMO_LIFETIME, demo_cohort
from bayesresid.study.resampled import Resampled

WEIBULL = br.Weibull(shape=2, scale=2)
REAL = [0.5, 1.0, 1.0, 2.5, 7.0]
TRUTHS = {
    "weibull": (WEIBULL, lambda rng, n: 2 * rng.weibull(2, n)),
    "mixture": (
        br.Mixture([br.Exponential(mean=0.5), br.Gamma(shape=9, scale=0.5)], [0.7, 0.3]),
        lambda rng, n: np.where(rng.random(n) < 0.7, rng.exponential(0.5, n), rng.gamma(9, 0.5, n)),
    ),
    "real": (REAL, lambda rng, n: rng.choice(REAL, n)),
}


def alike(first, second):
    return stats.ks_2samp(np.round(first, 9), np.round(second, 9)).pvalue > 1e-3


@pytest.mark.parametrize("truth", TRUTHS)
def test_every_design_matches_people_who_fall_ill_and_survive(truth):
    lifetime, draw = TRUTHS[truth]
    rng = np.random.default_rng(1)
    before, after = prevalent_cases(lambda size: draw(rng, size), 15_000, rng, window=25)

    def cohort(design):
        return br.simulate(lifetime, 5000, design=design, random_seed=2)

    assert alike(cohort("incident").time, draw(rng, 15_000))
    assert alike(cohort("forward").time, after)
    assert alike(cohort("backward").time, before)
    biased = cohort("length-biased")
    assert alike(biased.time + biased.time_before, before + after)
    assert alike(biased.time_before, before)


@pytest.mark.parametrize("lifetime", [WEIBULL, br.LogLogistic(shape=1.5, scale=1e6), REAL])
@pytest.mark.parametrize("kind", ["random", "administrative"])
@pytest.mark.parametrize("share", [0.05, 0.3, 0.95])
def test_censoring_reaches_its_share(lifetime, kind, share):
    cohort = br.simulate(lifetime, 10_000, censoring=share, censoring_kind=kind, random_seed=3)
    assert np.mean(~cohort.event) == pytest.approx(share, abs=0.015)
    assert (np.ptp(cohort.time[~cohort.event]) == 0) == (kind == "administrative")


@pytest.mark.parametrize("design", ["forward", "incident"])
def test_the_cured_outlast_follow_up(design):
    cohort = br.simulate(WEIBULL, 10_000, cured=0.25, follow_up=50, design=design, random_seed=4)
    assert np.mean(cohort.time == 50) == np.mean(~cohort.event) == pytest.approx(0.25, abs=0.015)


@pytest.mark.parametrize("design", ["forward", "incident"])
def test_a_local_alternative_adds_to_the_hazard(design):
    # The hazard 1 + 200 t/√n = 1 + t has the cumulative hazard t + t²/2.
    options = {"alternative": lambda t: 200 * t, "design": design, "random_seed": 5}
    time = br.simulate(br.Exponential(mean=1), 40_000, **options).time
    assert stats.kstest(time + time**2 / 2, "expon").pvalue > 1e-3
    censored = br.simulate(br.Exponential(mean=1), 40_000, censoring=0.4, **options)
    assert np.mean(~censored.event) == pytest.approx(0.4, abs=0.01)


def test_resampled_curves_are_those_of_the_list():
    lifetime, times = Resampled(REAL), np.array([0, 0.7, 1, 3, 7, np.inf])
    assert np.exp(lifetime.log_survival(times)) == pytest.approx([1, 0.8, 0.4, 0.2, 0, 0])
    left = [sum(max(life - time, 0) for life in REAL) / sum(REAL) for time in times]
    assert np.exp(lifetime.log_residual_survival(times)) == pytest.approx(left)
    assert lifetime.residual_quantile(1 - left[3]) == pytest.approx(3)


def test_a_seed_fixes_the_cohort():
    first, again, other = (demo_cohort(random_seed=seed).time for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_demo_loses_some_people_before_the_end():
    cohort = demo_cohort(random_seed=1)
    assert 0.03 < np.mean(~cohort.event & (cohort.time < 5)) < 0.15
    assert DEMO_LIFETIME.quantile(0.5) == pytest.approx(4.5, abs=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 0}, "whole number"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**12}, "limit"),
        ({"censoring": 30}, "such as 0.3"),
        ({"censoring": "0.3"}, "such as 0.3"),
        ({"censoring_kind": "fixed"}, "administrative"),
        ({"follow_up": 0}, "follow_up must be a positive number"),
        ({"follow_up": 1e-9}, "were censored"),
        ({"design": "sideways"}, "The designs are"),
        ({"cured": 0.2}, "for ever"),
        ({"cured": 0.2, "censoring": 0.1, "design": "backward"}, "no cured share"),
        ({"alternative": 3}, "function"),
        ({"alternative": lambda t: -50}, "negative"),
        ({"alternative": lambda t: np.nan}, "undefined"),
        ({"alternative": np.sin, "design": "length-biased"}, "another design"),
        ({"lifetime": "weibull"}, "such as Weibull"),
        ({"lifetime": br.Weibull}, "such as Weibull"),
        ({"lifetime": [1, -2]}, "number 2 is -2"),
        ({"lifetime": br.Weibull(shape=np.array([1, 2]), scale=1)}, "single numbers"),
        ({"random_seed": -1}, "random_seed"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(br.DataError, match=message):
        br.simulate(**{"lifetime": WEIBULL, "n": 20, "random_seed": 1} | change)


@pytest.mark.parametrize(
    "lifetime",
    [
        br.Weibull(0.3, 1),
        br.LogLogistic(1.2, 1),
        br.Mixture([br.Gamma(50, mean=1), br.LogNormal(0.1, mean=30)], [0.955, 0.045]),
    ],
)
def test_many_draws_at_once_are_the_quantiles_of_their_uniforms(lifetime):
    uniform = np.random.default_rng(1).random(100_000)
    plain = lifetime.draw(np.random.default_rng(1), len(uniform))
    biased = lifetime.draw_length_biased(np.random.default_rng(1), len(uniform))
    np.testing.assert_allclose(lifetime.survival(plain), 1 - uniform, atol=5e-5)
    tails = np.exp(lifetime.log_biased_survival(np.log(biased)))
    np.testing.assert_allclose(tails, 1 - uniform, atol=5e-5)
