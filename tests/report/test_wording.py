"""The report says what was done, in each design and with each option."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from reports import labels, report, words

import bayesresid as br
from bayesresid.report.findings import Findings
from bayesresid.report.methods import methods_paragraphs
from bayesresid.report.sections_models import _heaviest_is_not_best

TIMES = np.random.default_rng(1).exponential(3, 200)
STEADY = "constant rate before entry"


def fitted(time=TIMES, **options):
    cohort = br.Cohort(time, True, unit="years", **options)
    return br.baselines.mle(cohort, "exponential", bootstrap=0)


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, STEADY, "Censoring"),
        ({"design": "incident"}, "followed from onset", "onsets"),
        ({"time_before": 50 + TIMES}, "conditional on reaching 50.0", STEADY),
        ({"time_before": TIMES, "design": "length-biased"}, STEADY, "conditional"),
        ({"growth": 0.05}, "grow exponentially before entry, at the rate 0.05 per year", "level"),
        # The rate reaches 1,000 times that at entry log(1000) / 0.1 years before it.
        ({"growth": -0.1}, "More than 69.08 years before entry, it was held level", STEADY),
        ({"growth": (0.0, 0.0392)}, "(SD 0.01)", STEADY),
        ({"onset_counts": {"before": [2, 9], "count": [5, 9]}}, "2 periods, going back 9", STEADY),
        (
            {"start_at": 1, "truncate_at": 9},
            "shorter than 1 year and those of 9 years",
            "Censoring",
        ),
        ({"design": "backward", "censor_at": 6}, "censored at 6 years", "independent"),
        ({"design": "waiting-time", "window": 40}, "In a window of 40 years", "left out"),
    ],
)
def test_the_methods_state_this_designs_assumptions_and_no_others(options, said, unsaid):
    methods = " ".join(methods_paragraphs(Findings(fitted(**options))))
    assert said in methods
    assert unsaid not in methods


def test_delayed_entry_is_reported_as_conditional(tmp_path):
    page = report(fitted(time_before=np.linspace(50, 55, 200)), tmp_path)
    assert "Every figure describes those who reach 50 years" in words(page)
    assert {"Number at risk", "Kaplan–Meier, with delayed entry"} <= labels(page)
    assert "steady" not in words(page)


def test_current_durations_have_no_events_and_show_what_steady_onsets_are_worth(tmp_path):
    page = report(fitted(design="backward"), tmp_path, incidence={"cases": 60, "population": 900})
    assert "Events" not in words(page)
    assert "Growth in the rate of onsets, per year" in labels(page)
    assert f"New cases per year, per 1,000 people {1000 * 60 / 900 / TIMES.mean():.1f}" in words(
        page
    )


@pytest.mark.parametrize(
    ("shapes", "said"),
    [
        ((1, 3), "With arm b (against a), lifetimes are more alike"),
        ((3, 1), "With arm b (against a), lifetimes are more varied"),
        ((2, 2), "No covariate clearly changes the spread"),
    ],
)
def test_a_change_of_shape_is_put_in_words(tmp_path, shapes, said):
    time = np.random.default_rng(1).weibull(np.tile(shapes, 150))
    cohort = br.Cohort(time, True, design="incident", covariates={"arm": ["a", "b"] * 150})
    result = br.baselines.mle(cohort, formula="arm", shape=True, intervals="normal", random_seed=1)
    assert said in words(report(result, tmp_path))


def test_the_heaviest_family_is_explained_only_where_it_trails():
    weights = pd.DataFrame({"estimate": [0.4, 0.6], "prior": [0.2, 0.8]}, ["weibull", "flexible"])

    def said(*elpd):
        return " ".join(_heaviest_is_not_best(weights, pd.DataFrame({"elpd": elpd}, weights.index)))

    assert "the lowest ELPD, 1.5 behind" in said(-100, -101.5)
    assert "from the prior, which starts it at 0.80" in said(-100, -101.5)
    assert said(-101.5, -100) == ""


def test_only_the_npmle_of_residual_times_claims_a_smoothed_bootstrap():
    for design, smoothed in (("forward", True), ("incident", False)):
        result = br.baselines.npmle(br.Cohort(TIMES, True, design=design), bootstrap=5, cores=1)
        assert ("smoothed" in " ".join(methods_paragraphs(Findings(result)))) == smoothed


def test_effects_name_their_reference_level_wherever_they_are_shown(tmp_path):
    bands = np.tile(["(0, 50]", "(50, 120] at the time of onset"], 100)
    covariates = {"age": bands, "dose": TIMES[::-1], "sex": np.repeat(["f", "m"], 100)}
    cohort = br.Cohort(TIMES, True, design="incident", covariates=covariates)
    result = br.baselines.mle(cohort, "exponential", formula="age * dose", by="sex", bootstrap=0)
    label = "age (50, 120] at the time of onset (against (0, 50])"
    page = report(result, tmp_path)
    for text in (repr(result), words(page)):
        assert f"{label} " in text and f"{label}:dose" in text
    drawn = result.plot_effects(Figure().add_subplot()).get_yticklabels()[1].get_text()
    assert drawn.replace("\n", " ") == f"f, {label}"
    assert result.time_ratios().index[0] == ("f", "age[T.(50, 120] at the time of onset]")


def test_a_late_start_is_not_blamed_on_every_group():
    sex, entry = np.repeat(["f", "m"], 100), np.repeat([50.0, 52.0], 100) + TIMES[::-1] / 9
    cohort = br.Cohort(TIMES, True, time_before=entry, covariates={"sex": sex})
    printed = " ".join(repr(br.baselines.mle(cohort, "exponential", by="sex", bootstrap=0)).split())
    assert "Not every group had somebody at risk before then" in printed


def test_causes_are_reported_as_late_as_they_are_known(tmp_path):
    cause = [1, 1, 2, 1, 0, 0, 0, 0]
    cohort = br.Cohort(np.arange(1.0, 9), cause, censored_value=0, design="incident", unit="days")
    page = words(report(br.baselines.npmle(cohort, bootstrap=0), tmp_path))
    assert "each cause by 8 days Cause Estimate 1 0.375 2 0.125" in page


def test_a_plateau_is_given_as_a_time():
    time = np.r_[np.linspace(0.1, 4, 40), np.full(20, 10.0)]
    cohort = br.Cohort(time, time < 10, design="incident", unit="years")
    found = br.baselines.cure_em(cohort, bootstrap=0).check().loc["follow_up", "finding"]
    assert "Follow-up ends 6 years after the last event, which shows" in found


def test_censored_current_durations_have_no_events():
    said = br.Cohort([1.0, 2, 7, 8], design="backward", censor_at=6).describe()
    assert "cut short 2 uncensored times" in said and "event" not in said


def test_the_tests_of_onsets_print_their_verdict():
    after = np.arange(1.0, 41)
    recent = br.stationarity_test(br.Cohort(after, True, time_before=after[::-1] / 3))
    assert repr(recent).startswith(f"Stationarity test: z = {recent.statistic:.2f}. ")
    assert "after entry are longer" in repr(recent)
    mirrored = br.stationarity_test(br.Cohort(after, True, time_before=after[::-1]))
    assert repr(mirrored).endswith("in line with steady onsets (p = 1).")
    late = br.Cohort(np.r_[after / 4, after / 20], True, time_before=np.repeat([1.0, 2.0], 40))
    assert "entered later have a higher hazard" in repr(br.entry_test(late))
