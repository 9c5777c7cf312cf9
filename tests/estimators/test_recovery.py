"""One replicate of each case; benchmarks/recovery.py measures their coverage."""

import numpy as np
import pandas as pd
import pytest
from recovery_cases import CASES, covariates, intervals, survey
from scipy import stats

import bayesresid as br

SHORT = {"chains": 2, "draws": 500, "random_seed": 1}


@pytest.mark.parametrize("case", CASES)
def test_the_truth_is_recovered(case):
    table = intervals(case, seed=0)
    four_sd = table["upper"] - table["lower"]
    assert (abs(table["estimate"] - table["truth"]) < four_sd).all(), table
    assert (table["upper"] / table["lower"] < 3).all(), table


def width(result):
    return float(np.diff(result.survival(6)[["lower", "upper"]].to_numpy()).item())


def test_survey_intervals_follow_the_design_and_not_the_weights_scale():
    cohort, _, _ = survey(np.random.default_rng(1))
    design = {"strata": cohort.stratum, "clusters": cohort.cluster}
    fit = br.fit(cohort, "weibull", **SHORT)
    rescaled = br.fit(
        br.Cohort(cohort.time, cohort.event, weights=cohort.weights * 1024, **design),
        "weibull",
        **SHORT,
    )
    pd.testing.assert_frame_equal(rescaled.summary(), fit.summary(), rtol=1e-6)
    assert fit.loo().n_data_points == 80

    # Five copies of a person in one cluster are still one person.
    plain = br.Cohort(cohort.time, cohort.event)
    copies = np.repeat(np.arange(len(plain)), 5)
    copied = br.Cohort(plain.time[copies], plain.event[copies], clusters=copies)
    assert width(br.fit(copied, "weibull", **SHORT)) == pytest.approx(
        width(br.fit(plain, "weibull", **SHORT)), rel=0.25
    )


@pytest.mark.parametrize(("takes", "heavy"), [((2, 2), 1), ((3, 30), 20)])
def test_a_survey_of_few_clusters_gets_students_interval(takes, heavy):
    rng = np.random.default_rng(3)
    time = rng.exponential(size=(sum(takes), 100)) * rng.lognormal(0, 0.1, (sum(takes), 1))
    stratum = np.repeat([0, 1], takes)
    weight = np.where(stratum == 0, heavy, 1)
    design = {"weights": weight, "strata": stratum, "clusters": np.arange(len(time))}
    by_row = {name: np.repeat(each, 100) for name, each in design.items()}
    fit = br.fit(br.Cohort(time.ravel(), True, **by_row), "exponential", random_seed=1)

    # The textbook error of a stratified mean, with Welch's degrees of freedom.
    n, means = np.array(takes), time.mean(1)
    shares = n * [heavy, 1] / weight.sum()
    variance = shares**2 / n @ [means[stratum == h].var(ddof=1) for h in (0, 1)]
    freedom = (shares**2 / n).sum() ** 2 / ((shares**2 / n) ** 2 / (n - 1)).sum()
    half = stats.t.ppf(0.975, freedom) * np.sqrt(variance) / np.average(means, weights=weight)
    mean = fit.summary().loc["mean"]
    assert np.log(mean["upper"] / mean["lower"]) / 2 == pytest.approx(half, rel=0.1)


@pytest.fixture(scope="module")
def regression():
    cohort, options, _ = covariates(np.random.default_rng(2))
    return br.fit(cohort, ["weibull", "gamma"], **options, **SHORT)


def test_curves_for_new_data_and_their_contrast(regression):
    people = pd.DataFrame({"age": [70, 70], "treated": [0, 1]}, index=["control", "treated"])
    curves = regression.survival([4.0], newdata=people, ci_prob=0.99)
    assert curves["profile"].tolist() == ["control", "treated"]
    truth = pd.Series(stats.weibull_min.sf(4, 1.5, scale=4 * np.exp([0, 0.5])))
    assert truth.between(curves["lower"], curves["upper"]).all()
    contrast = regression.contrast({"age": 70, "treated": 1}, {"age": 70, "treated": 0}, horizon=5)
    np.testing.assert_allclose(
        contrast.loc["median_ratio"][:3], regression.time_ratios().loc["treated"]
    )
    areas = regression.draws("rmst", 5, newdata=people).squeeze()
    difference = float((areas.sel(curve="treated") - areas.sel(curve="control")).median())
    assert contrast.loc["rmst_difference", "estimate"] == pytest.approx(difference, abs=1e-3)


def test_a_timestamp_is_as_good_a_covariate_as_age(regression):
    cohort, year = regression.cohort, 31_557_600
    born = cohort.covariates.assign(age=lambda frame: 1.7e9 - year * frame["age"])
    fit = br.fit(
        br.Cohort(cohort.time, cohort.event, covariates=born),
        ["weibull", "gamma"],
        formula="age + treated",
        **SHORT,
    )
    a_year_older = fit.time_ratios().loc["age", "estimate"] ** -year
    assert a_year_older == pytest.approx(regression.time_ratios().loc["age", "estimate"], abs=1e-3)


def test_groups_have_their_own_curves(regression):
    fit = br.fit(regression.cohort, "weibull", by="treated", **SHORT)
    assert fit.survival([1.0, 2.0])["group"].tolist() == ["0", "0", "1", "1"]
    assert fit.summary().loc["1"].equals(fit.components["1"].summary())
    assert fit.components["1"].cohort.size == regression.cohort.covariates["treated"].sum()
    assert fit.contrast(1, 0, horizon=8).loc["rmst_difference", "estimate"] > 0
    with pytest.raises(br.DataError, match="The groups are: 0, 1"):
        fit.contrast(1, 2)


def test_with_cure_the_curve_levels_off_and_late_survivors_are_cured():
    cohort, options, _ = CASES["cure, incident"](np.random.default_rng(3))
    fit = br.fit(cohort, "weibull", **options, **SHORT)
    assert fit.survival(500)["estimate"][0] == pytest.approx(
        fit.summary().loc["cured", "estimate"], abs=0.005
    )
    assert fit.quantile(0.9)["estimate"][0] == np.inf
    cured = fit.cure_probabilities()
    assert (cured[cohort.event] == 0).all()
    assert cured[~cohort.event & (cohort.time > 15)].min() > 0.98
    assert cured.mean() == pytest.approx(fit.summary().loc["cured", "estimate"], abs=0.01)
    with pytest.raises(br.DataError, match="every row to be incident"):
        br.fit(br.Cohort(cohort.time, cohort.event, design="length-biased"), cure=True)
