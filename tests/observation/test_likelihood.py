"""Each design's likelihood, against integrals of SciPy's distributions."""

import numpy as np
import pytest
from brute_force_integrals import INF, Onsets, chance, likelihood
from scipy import stats

import bayesresid as br
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows

LIFETIMES = {
    "gamma": (br.Gamma(2.5, 1.3), stats.gamma(2.5, scale=1.3)),
    "falling hazard": (br.Weibull(0.6, 2.0), stats.weibull_min(0.6, scale=2)),
    "narrow": (br.Weibull(6.0, 5.0), stats.weibull_min(6, scale=5)),
    "long tail": (br.LogLogistic(2.2, 3.0), stats.fisk(2.2, scale=3)),
}
LIFETIME, TRUTH = LIFETIMES["gamma"]
BEFORE = 0.8
DESIGNS = {
    "forward": {},
    "backward": {"design": "backward"},
    "known onsets": {"design": "length-biased", "time_before": BEFORE},
    "whole lengths": {"design": "length-biased"},
    "incident": {"design": "incident"},
    "delayed entry": {"time_before": BEFORE},
}
PREVALENT = list(DESIGNS)[:4]
TABLES = {
    "surge": {"before": [0.5, 1.2, 2.2, 6], "count": [5, 300, 20, 40]},
    "yearly": {"before": [1, 2, 3, 4], "count": [5, 300, 20, 40]},
    "gaps": {"before": [0.3, 1.4, 1.9, 4.5, 7], "count": [0, 30, 0, 25, 0]},
}
ONSETS = {
    "steady": ({}, Onsets()),
    **{f"growth {r}": ({"growth": r}, Onsets.growing(r)) for r in (0.15, 2.0, -0.05, -0.5)},
    **{name: ({"onset_counts": each}, Onsets.counted(**each)) for name, each in TABLES.items()},
}
SETTINGS = [(d, o) for d in DESIGNS for o in ONSETS if d in PREVALENT or o == "steady"]
STEADY = Onsets()


def cohort_of(design, spans, **options):
    lower, upper = np.transpose(spans)
    options = DESIGNS[design] | options
    if "time_before" in options:
        options["time_before"] = np.broadcast_to(options["time_before"], len(spans))
    return br.Cohort(lower, upper < INF, upper=upper, **options)


def found(cohort, lifetime=LIFETIME, **effects):
    covariates = {name: np.ones((1, len(cohort))) for name in effects}
    model = SurvivalModel(lifetime, {name: np.array([each]) for name, each in effects.items()})
    return np.exp(model.log_likelihood(Rows.of(cohort, covariates, "cure" in effects))[0])


def expected(design, spans, onsets=STEADY, truth=TRUTH, **more):
    more = {"before": DESIGNS[design].get("time_before")} | more
    return np.array([likelihood(design, truth, onsets, span, **more) for span in spans])


def assert_agree(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-6)


@pytest.mark.parametrize("family", LIFETIMES)
@pytest.mark.parametrize(("design", "onsets"), SETTINGS)
def test_events_intervals_and_a_cut_off(design, onsets, family):
    (options, rate), (lifetime, truth) = ONSETS[onsets], LIFETIMES[family]
    spans = [(1.0, 1.0), (0.0, 0.7), (2.0, 2.5), (4.0, 4.0)]
    cohort = cohort_of(design, spans, censor_at=3, **options)
    assert_agree(found(cohort, lifetime), expected(design, [*spans[:3], (3.0, INF)], rate, truth))


@pytest.mark.parametrize(("design", "onsets"), SETTINGS)
def test_the_end_of_follow_up(design, onsets):
    (options, rate), spans = ONSETS[onsets], [(1.0, INF), (3.0, 3.0)]
    wanted = expected(design, spans, rate)
    if design == "whole lengths":
        # Follow-up censors only the part after entry, so this is a known onset's term without g.
        wanted[0] = TRUTH.sf(1) / rate.over(TRUTH.sf)
    assert_agree(found(cohort_of(design, spans, **options)), wanted)


@pytest.mark.parametrize("sampled", [(0.0, 4.0), (0.6, INF), (0.6, 4.0)])
@pytest.mark.parametrize(("design", "onsets"), SETTINGS)
def test_truncation_and_a_late_start_divide_by_the_chance_to_be_seen(design, onsets, sampled):
    (options, rate), spans = ONSETS[onsets], [(1.0, 1.0), (2.0, 2.5)]
    limits = zip(("start_at", "truncate_at"), sampled, strict=True)
    options = options | {name: limit for name, limit in limits if 0 < limit < INF}
    assert_agree(
        found(cohort_of(design, spans, **options)), expected(design, spans, rate, sampled=sampled)
    )


@pytest.mark.parametrize("family", LIFETIMES)
@pytest.mark.parametrize(("rounding", "shift"), [("down", 0), ("nearest", 0.5), ("up", 1)])
@pytest.mark.parametrize(
    ("design", "onsets"), [s for s in SETTINGS if "time_before" in DESIGNS[s[0]]]
)
def test_a_rounded_onset_lies_anywhere_in_its_unit(design, onsets, rounding, shift, family):
    (options, rate), (lifetime, truth) = ONSETS[onsets], LIFETIMES[family]
    recorded = np.array([(0, 0), (1, 0), (2, 3)]) + (rounding == "up")
    cohort = br.Cohort(
        recorded[:, 1],
        True,
        rounding=rounding,
        **DESIGNS[design] | options | {"time_before": recorded[:, 0]},
    )
    units = (recorded[..., None] - shift + [0, 1]).clip(0)
    wanted = [likelihood(design, truth, rate, tuple(span), before) for before, span in units]
    np.testing.assert_allclose(found(cohort, lifetime), wanted, rtol=1e-6)


@pytest.mark.parametrize("onsets", ["steady", "growth 0.15", "surge"])
def test_rows_of_every_design_in_one_cohort(onsets):
    (options, rate), spans = ONSETS[onsets], [(2.0, 2.5)]
    cohort = br.Cohort(
        [2.0] * 6,
        upper=[2.5] * 6,
        design=[
            "forward",
            "backward",
            "length-biased",
            "length-biased",
            "incident",
            "delayed-entry",
        ],
        time_before=[each.get("time_before", np.nan) for each in DESIGNS.values()],
        **options,
    )
    assert_agree(found(cohort), [expected(design, spans, rate)[0] for design in DESIGNS])


@pytest.mark.parametrize("start", [0.0, 0.6])
@pytest.mark.parametrize(
    ("design", "onsets"), [s for s in SETTINGS if s[0] in ("forward", "incident", "delayed entry")]
)
def test_the_cured_outlast_every_time(design, onsets, start):
    (options, rate), spans = ONSETS[onsets], [(1.0, 1.0), (2.0, 2.5), (3.0, INF)]
    before = DESIGNS[design].get("time_before")
    # Forward rows tell the cured share among the prevalent, and the others that at onset.
    everyone = rate.over(TRUTH.sf) if design == "forward" else 1
    *seen, sampled = (
        0.75 * chance(design, TRUTH, rate, *span, before) / everyone + 0.25 * (span[1] == INF)
        for span in [*spans, (start, INF)]
    )
    cohort = cohort_of(design, spans, start_at=start or None, **options)
    assert_agree(found(cohort, cure=-np.log(3)), np.array(seen) / sampled)


@pytest.mark.parametrize("options", [{}, {"start_at": 0.6}, {"censor_at": 3}])
def test_waiting_times_mix_residual_times_with_new_users(options):
    spans, window = [(1.0, 1.0), (2.0, 2.5), (3.0, 8.0)], 8.0

    def mixed(lower, upper):
        prevalent = likelihood("forward", TRUTH, STEADY, (lower, upper), sampled=(0.0, window))
        return 0.75 * prevalent + 0.25 * (upper - lower or 1) / window

    lower, upper = np.transpose(spans)
    cohort = br.Cohort(lower, upper=upper, design="waiting-time", window=window, **options)
    wanted = np.array([mixed(*span) for span in spans]) / mixed(options.get("start_at", 0), window)
    assert_agree(found(cohort, new_users=-np.log(3)), wanted)


@pytest.mark.parametrize(("design", "onsets"), SETTINGS)
def test_covariates_stretch_time_and_change_the_shape(design, onsets):
    (options, rate), spans = ONSETS[onsets], [(1.0, 1.0), (2.0, 2.5), (3.0, 3.0)]
    cohort = cohort_of(design, spans, start_at=0.5, truncate_at=5, **options)
    x, z = np.array([-1.0, 0.3, 2.0]), np.array([0.5, -1.0, 1.5])
    model = SurvivalModel(
        br.Weibull(2.0, mean=3.0), {"time": np.array([0.4]), "shape": np.array([0.3])}
    )
    wanted = []
    for span, mean, shape in zip(spans, 3 * np.exp(0.4 * x), 2 * np.exp(-0.3 * z), strict=True):
        truth = stats.weibull_min(shape, scale=mean / stats.weibull_min.mean(shape))
        wanted += [*expected(design, [span], rate, truth, sampled=(0.5, 5.0))]
    rows = Rows.of(cohort, {"time": x[None], "shape": z[None]})
    assert_agree(np.exp(model.log_likelihood(rows)[0]), wanted)


def test_a_batch_of_models_gives_a_row_for_each():
    rows = Rows.of(cohort_of("forward", [(1.0, 1.0), (2.0, INF)] * 600, growth=0.1))
    batch = SurvivalModel(br.Gamma(np.array([[2.5], [1.0]]), np.array([[1.3], [2.0]])))
    truths = (TRUTH, stats.expon(scale=2))
    wanted = [expected("forward", [(1.0, 1.0), (2.0, INF)], Onsets.growing(0.1), t) for t in truths]
    assert_agree(np.exp(batch.log_likelihood(rows)), np.tile(wanted, 600))


@pytest.mark.parametrize(
    ("design", "span"), [("backward", (1.5, 1.8)), ("whole lengths", (0.1, 0.3))]
)
def test_an_onset_in_a_period_without_onsets_is_refused(design, span):
    with pytest.raises(br.DataError, match="onset_counts has none"):
        cohort_of(design, [span, (2.0, 2.0)], onset_counts=TABLES["gaps"])
