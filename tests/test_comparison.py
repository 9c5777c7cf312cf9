import numpy as np
import pytest
from matplotlib.figure import Figure

import bayesresid as br

QUICK = {"draws": 400, "chains": 2, "cores": 1, "random_seed": 1}
TIME = br.simulate(br.Weibull(shape=3, mean=5), 200, random_seed=1).time
COHORT = br.Cohort(TIME, True, covariates={"arm": np.arange(200) % 2})


@pytest.fixture(scope="module")
def fits():
    stack = br.fit(COHORT, ["exponential", "weibull"], **QUICK)
    return {"stack": stack, "gamma": br.fit(COHORT, "gamma", **QUICK)}


def test_the_table_follows_from_the_pointwise_scores(fits):
    table, stack = br.compare(fits), fits["stack"]
    rows = fits | {f"stack: {name}": each for name, each in stack.components.items()}
    assert sorted(table.index) == sorted(rows)
    pointwise = np.array([rows[name].loo().elpd_i for name in table.index])
    np.testing.assert_allclose(table["elpd"], np.sort(pointwise.sum(1))[::-1])
    np.testing.assert_allclose(
        table["dse"], np.sqrt(200) * (pointwise - pointwise[0]).std(1, ddof=1)
    )
    assert table.loc["stack: weibull", "posterior_weight"] == stack.weights().iloc[1]["estimate"]

    rivals = table.drop("stack")
    odds = np.exp(rivals["elpd_diff"])
    np.testing.assert_allclose(rivals["pseudo_bma_weight"], odds / odds.sum())
    # At the best stacking weights, no model's density is above the mix's on average.
    densities = np.exp(pointwise[table.index != "stack"])
    assert (densities / (rivals["stacking_weight"].to_numpy() @ densities)).mean(1).max() < 1.001
    assert np.isnan(table.loc["stack", "stacking_weight"])


def test_one_result_alone(fits):
    assert br.compare({"gamma": fits["gamma"]})["stacking_weight"].tolist() == pytest.approx([1])


def test_large_clusters_do_not_underflow():
    time = br.simulate(br.Weibull(shape=3, mean=500), 1600, random_seed=1).time
    survey = br.Cohort(time, True, clusters=np.arange(1600) % 10)
    fits = {each: br.fit(survey, each, **QUICK) for each in ("exponential", "weibull")}
    assert br.compare(fits).loc["weibull", "stacking_weight"] > 0.95


def test_groups_are_compared_within_each():
    grouped = {each: br.fit(COHORT, each, by="arm", **QUICK) for each in ("exponential", "weibull")}
    table = br.compare(grouped)
    assert table.loc[("1", "weibull"), "elpd"] == grouped["weibull"].loo()["1"].elpd


@pytest.mark.parametrize("design", ["plain", "weights", "clusters"])
def test_groups_beside_a_pooled_fit(design):
    """Each row keeps its own score and its weight in the whole cohort, whatever its group's are."""
    arm = np.random.default_rng(1).integers(2, size=200)
    weights = None if design == "plain" else 1 + 3.0 * arm
    clusters = np.arange(200)[::-1] // 4 if design == "clusters" else None

    time = TIME * (1 + 2 * arm)
    cohort = br.Cohort(time, True, weights=weights, clusters=clusters, covariates={"arm": arm})
    table = br.compare(
        {str(by): br.fit(cohort, "exponential", by=by, **QUICK) for by in (None, "arm")}
    )
    assert table.index.tolist() == ["arm", "None"]

    # An exponential's maximum is the weighted mean, and leaving one out changes it little.
    def in_sample(groups):
        mean = np.bincount(groups, cohort.weight * cohort.time) / np.bincount(groups, cohort.weight)
        return cohort.weight * (-np.log(mean[groups]) - cohort.time / mean[groups])

    gain = in_sample(arm) - in_sample(0 * arm)
    gain = gain if clusters is None else np.bincount(clusters, gain)
    assert table.loc["arm", "elpd"] == pytest.approx(in_sample(arm).sum(), abs=3)
    assert table.loc["None", "elpd_diff"] == pytest.approx(-gain.sum(), abs=2)
    assert table.loc["None", "dse"] == pytest.approx(gain.std() * np.sqrt(len(gain)), rel=0.1)


def test_refusals(fits):
    with pytest.raises(br.DataError, match="different data"):
        br.compare(fits | {"other": br.fit(br.Cohort(2 * TIME, True), "gamma", **QUICK)})
    with pytest.raises(br.DataError, match="not a Bayesian fit"):
        br.compare(fits | {"npmle": br.baselines.npmle(COHORT, bootstrap=0)})
    with pytest.raises(br.DataError, match="dict of results"):
        br.compare(list(fits.values()))


def test_any_results_are_plotted_together(fits):
    results = fits | {"npmle": br.baselines.npmle(COHORT, bootstrap=5, random_seed=1)}
    lines = br.plot_curves(results, Figure().subplots()).lines
    for line, (name, result) in zip(lines, results.items(), strict=False):
        assert line.get_label() == name
        np.testing.assert_allclose(line.get_ydata(), result.survival(line.get_xdata())["estimate"])
    assert len(lines) >= 3
