"""Each kind of cohort passes under the right model, and fails the right row under a wrong one."""

import numpy as np
import pandas as pd
import pytest
from brute_force_cohorts import cohort, prevalent
from cohorts_to_check import WEIBULL, centres, growing, late_entry, two_groups, waiting
from scipy import stats

import bayesresid as br
from bayesresid.checks.stationarity import stationarity

QUICK = {"draws": 400, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
SHARP = stats.weibull_min(4, scale=5)
YEARS = np.arange(1, 30)
COUNTS = pd.DataFrame({"before": YEARS, "count": 1000 * np.exp(-0.15 * YEARS)})


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def failures(result):
    table = result.check()
    assert (table["finding"] + table["next_step"]).map(str.isascii).all()
    failed = table[~table["ok"]].drop(["sampler", "loo"], errors="ignore")
    return dict(failed["finding"] + " " + failed["next_step"])


def by_likelihood(data, **options):
    return failures(br.baselines.mle(data, bootstrap=0, random_seed=1, **options))


def open_top(rng):
    time = cohort(WEIBULL, 2000, rng, "whole").time
    return br.Cohort(np.minimum(time, 9), time < 9, design="length-biased")


def weighted_table(rng):
    time, counts = np.unique(prevalent(WEIBULL, 3000, rng)[0] // 0.5, return_counts=True)
    # Half of each count is given the weight 1, and half the weight 3.
    first = rng.binomial(counts, 0.5)
    design = {"counts": np.r_[first, counts - first], "weights": np.repeat([1, 3], len(time))}
    return br.Cohort(np.tile(time, 2), design="backward", rounding="down", **design)


RIGHT = {
    "delayed entry": lambda rng: late_entry(rng, 2000),
    "rounded delayed entry": lambda rng: late_entry(rng, 2000, clock="spans"),
    "forward growth": lambda rng: growing(rng, 2000, "forward", 0.15, growth=0.15),
    "backward decline": lambda rng: growing(rng, 2000, "backward", -0.15, growth=-0.15),
    "growth in an interval": lambda r: growing(r, 3000, "length-biased", 0.15, growth=(-0.1, 0.17)),
    "onset counts": lambda rng: growing(rng, 2000, "length-biased", 0.15, onset_counts=COUNTS),
    "start_at": lambda rng: growing(rng, 2000, "length-biased", 0, start_at=1.5),
    "waiting times": lambda rng: waiting(rng, 2000, 20),
    "open top class": open_top,
    "counts and weights": weighted_table,
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_model_passes_and_a_wrong_family_fails(name, rng):
    data = RIGHT[name](rng)
    assert not failures(br.fit(data, "weibull", **QUICK))
    assert "misspecification" in by_likelihood(data, family="exponential")


def test_random_intercepts_pass(rng):
    fit = br.fit(centres(rng, 30, 20), "weibull", formula="(1 | centre)", **QUICK)
    assert not failures(fit)
    # The 30 intercepts' own density, which is no prior belief, would give an sd near √15.
    assert fit.idata["log_prior"]["prior"].std() < 1


def test_groups_of_different_shapes_are_told_to_let_the_shape_vary(rng):
    data = two_groups(rng, 1000, (1, 3))
    stretched = br.fit(data, "weibull", formula="arm", shape=False, **QUICK)
    assert "shape=True" in failures(stretched)["covariates"] and "shape=True" in repr(stretched)
    assert not failures(br.fit(data, "weibull", formula="arm", **QUICK))


def test_the_misspecification_test_takes_shape(rng):
    data = two_groups(rng, 4000, (1, 4), "delayed-entry")
    assert br.misspecification_test(data, "weibull", formula="arm").p_value < 0.01
    assert br.misspecification_test(data, "weibull", formula="arm", shape=True).p_value > 0.05


def test_the_smoothing_priors_pull_is_not_taken_for_misfit(rng):
    cohorts = (cohort(SHARP, 584, rng, end=SHARP.mean()) for _ in range(25))
    assert sum(br.misspecification_test(each, "flexible").p_value <= 0.05 for each in cohorts) <= 2
    rising = br.Cohort(np.sqrt(rng.random(584)), True)
    assert br.misspecification_test(rising, "flexible").p_value < 0.005


def test_a_short_window_is_flagged(rng):
    assert "longer window" in by_likelihood(waiting(rng, 2000, 6))["window"]
    assert "window" not in by_likelihood(waiting(rng, 2000, 15))
    long_tail = np.r_[prevalent(SHARP, 9000, rng)[1] / 4, rng.triangular(0, 0, 8, 30_000)]
    data = br.Cohort(long_tail[long_tail < 6], design="waiting-time", window=6)
    assert "near its end" in by_likelihood(data)["window"]


@pytest.mark.parametrize(
    ("design", "actual"), [("forward", 0.6), ("backward", -0.4), ("length-biased", 0.2)]
)
def test_stationarity_tests_the_rate_that_was_given(design, actual):
    def found(**options):
        return stationarity(
            growing(np.random.default_rng(1), 2000, design, actual, SHARP, **options)
        )

    assert found(growth=actual).ok and not found().ok and not found(growth=actual / 4).ok
    assert "growth= or onset_counts=" in found().next_step
    assert "growth=" not in found(growth=actual / 4).next_step
    assert ('design="delayed-entry"' in found().next_step) == (design == "length-biased")


def test_advice_names_only_options_that_are_not_set(rng):
    days = np.ceil(rng.exponential(9, 4000))
    days = days[(days > 2) | (rng.random(4000) < 0.3)]
    heaped, rounded, mended = (
        stationarity(br.Cohort(days, design="backward", **options))
        for options in ({}, {"rounding": "up"}, {"rounding": "up", "start_at": 3})
    )
    assert "rounding=" in heaped.next_step and "rounding" not in rounded.next_step
    assert "start_at=" in rounded.next_step and "event" not in rounded.finding
    assert mended.ok


def test_ages_rounded_on_one_clock_do_not_look_unsteady(rng):
    before, after = prevalent(WEIBULL, 20_000, rng)
    table = {"in": np.ceil(before), "out": np.ceil(before + after), "event": np.ones(20_000)}
    options = {"event": "event", "design": "delayed-entry", "rounding": "up"}
    assert (
        br.stationarity_test(br.read_cohort(table, entry="in", exit="out", **options)).p_value
        > 0.01
    )


@pytest.mark.parametrize(("bridge", "words"), [(0, "empties"), (4, "Fewer than 10")])
def test_a_thin_or_empty_stretch_of_the_risk_set_is_flagged(bridge, words, rng):
    entry = np.r_[np.zeros(100), np.full(100, 5.0), np.zeros(bridge)]
    exits = 5.6 * (rng.exponential(size=len(entry)) + (entry / 5.6) ** 1.8) ** (1 / 1.8)
    exits[200:], end = 9.0, np.where(np.arange(len(entry)) < 100, 2.0, 12.0)
    data = br.Cohort(np.minimum(exits, end) - entry, exits < end, time_before=entry)
    found = by_likelihood(data)["risk_set"]
    assert words in found and "2.00" in found and "5.00" in found and "given=" in found


@pytest.mark.parametrize("design", ["forward", "delayed-entry", "length-biased", "waiting-time"])
@pytest.mark.parametrize(
    "time", [[1.0, 2.0], [3.0] * 40, [0, 0, 1, 1e4] * 10], ids=["two", "equal", "wild"]
)
def test_a_degenerate_cohort_can_be_printed(design, time):
    options = (
        {"time_before": np.arange(len(time)) % 3}
        if design in ("delayed-entry", "length-biased")
        else {}
    )
    options |= {"window": 2 * max(time)} if design == "waiting-time" else {}
    fit = br.baselines.mle(br.Cohort(time, True, design=design, **options), bootstrap=0)
    assert "Check (" in repr(fit) and "nan" not in " ".join(fit.failed_checks)


def test_onsets_that_began_lately_cannot_be_tested_and_do_not_fail():
    counts = {"before": list(range(1, 10)), "count": [10] * 8 + [0]}
    cohort = br.simulate(
        br.Weibull(shape=1.5, mean=15),
        100,
        design="length-biased",
        onset_counts=counts,
        follow_up=25,
        random_seed=1,
    )
    with pytest.raises(br.DataError, match="varies too widely"):
        br.stationarity_test(cohort)
