import tracemalloc

import arviz as az
import numpy as np
import pytest

import bayesresid as br
from bayesresid.results.loo import MAX_POINTWISE, elpd_data, loo_table

QUICK = {"draws": 300, "chains": 2, "cores": 1, "random_seed": 1}
TIME = np.floor(br.simulate(br.Weibull(shape=1.3, mean=5), 300, random_seed=1).time)
VALUES, COUNTS = np.unique(TIME, return_counts=True)


def fits(**options):
    cohort = br.Cohort(VALUES, True, rounding="down", **options)
    return {name: br.fit(cohort, name, **QUICK) for name in ("gamma", "weibull")}


@pytest.mark.parametrize("weights", [None, 1 + VALUES % 3], ids=["plain", "survey"])
def test_counts_give_what_arviz_finds_from_the_people(weights):
    results = fits(counts=COUNTS, weights=weights)
    scores = {name: elpd_data(each) for name, each in results.items()}
    assert [each.elpd_i.size for each in scores.values()] == [300, 300]
    theirs, ours = az.compare(scores, round_to="none"), br.compare(results)
    assert list(ours.index) == list(theirs.index)
    for column in ("rank", "elpd", "se", "elpd_diff", "dse", "p"):
        np.testing.assert_allclose(ours[column], theirs[column], err_msg=column)
    np.testing.assert_allclose(ours["stacking_weight"], theirs["weight"], atol=0.01)
    people = scores["gamma"].elpd_i.to_numpy()
    expected = people.sum(), people.std(ddof=1) * np.sqrt(300)
    assert (scores["gamma"].elpd, scores["gamma"].se) == pytest.approx(expected)


def test_many_people_are_never_expanded_and_arviz_refuses_them():
    results = fits(counts=COUNTS * 100_000)
    tracemalloc.start()
    scores, table = {name: each.loo() for name, each in results.items()}, br.compare(results)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert scores["gamma"].n_data_points == 30_000_000 > MAX_POINTWISE
    assert table.loc["gamma", "elpd"] == scores["gamma"].elpd
    assert "elpd_loo" in str(scores["gamma"])
    with pytest.raises(ValueError, match="pointwise"):
        az.compare(scores)


def test_the_error_of_subsampling_is_passed_on():
    result = fits(counts=COUNTS)["weibull"]
    table = result.tables["loo"].assign_attrs(subsampling_se=0.25)
    result = type(result)(spec=result.spec, method="", tables={"loo": table})
    assert result.loo().subsampling_se == loo_table({"a": result})["subsampling_se"].item() == 0.25
