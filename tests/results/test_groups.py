import inspect
from functools import cache

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayesresid as br
from bayesresid.results.groups import GroupedResult
from bayesresid.results.membership import weight_factors
from bayesresid.results.result import KINDS

QUICK = {"draws": 200, "chains": 2, "cores": 1, "random_seed": 1}
RESAMPLING = {"bootstrap": 5, "random_seed": 1}
RNG = np.random.default_rng(1)
PEOPLE = pd.DataFrame({"arm": RNG.integers(2, size=120), "sex": RNG.choice(["f", "m"], 120)})
TIME = br.simulate(br.Weibull(2, 3), 120, random_seed=1).time * (1 + PEOPLE["arm"].to_numpy())
COHORT = br.Cohort(TIME, RNG.choice(3, 120, p=[0.1, 0.5, 0.4]), censored_value=0, covariates=PEOPLE)
FITS = {
    "stack": lambda: br.fit(COHORT, ["weibull", "gamma"], by="arm", **QUICK),
    "mle": lambda: br.baselines.mle(COHORT, formula="sex", cure=True, by="arm", **RESAMPLING),
    "npmle": lambda: br.baselines.npmle(COHORT, by="arm", **RESAMPLING),
}
#: What each method must be given.
ARGUMENTS = {"quantile": ([0.5],), "draws": ("median",), "curve_idata": ([1.0, 2.0],)}
#: These take a file, two groups or a function, and the last exists only for each group.
APART = {"save", "contrast", "plot_contrast", "of_models", "model"}


@cache
def fitted(name):
    return FITS[name]()


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def use(result, name):
    found = getattr(result, name)
    if not inspect.ismethod(found):
        return found
    if name.startswith("plot"):
        return found(ax=Figure().subplots())
    return found(*ARGUMENTS.get(name, ()))


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"cure-em"}))  # which takes no `by`
def test_every_method_is_there_with_the_same_arguments(kind):
    assert public(KINDS[kind]) <= public(GroupedResult)
    for name in public(KINDS[kind]):
        if inspect.isfunction(method := getattr(KINDS[kind], name)):
            own, joined = (
                [(each.name, each.kind, each.default) for each in signature.parameters.values()]
                for signature in map(inspect.signature, (method, getattr(GroupedResult, name)))
            )
            assert joined == own, name


@pytest.mark.parametrize("estimator", FITS)
def test_whatever_works_for_a_group_works_for_all_and_the_rest_is_refused(estimator):
    result = fitted(estimator)
    group = result.components["1"]
    for name in sorted(public(GroupedResult) - APART - {"joined"}):
        try:
            own = use(group, name)
        except br.DataError, AttributeError:
            with pytest.raises(br.DataError):
                use(result, name)
            continue
        joined = use(result, name)
        if isinstance(own, pd.DataFrame) and joined.index.names[0] == "group":
            pd.testing.assert_frame_equal(joined.loc["1"], own, check_frame_type=False, obj=name)
        elif isinstance(own, pd.DataFrame):
            assert list(joined) == ["group", *own], name
            assert joined["group"].unique().tolist() == ["0", "1"], name
    curves = result.survival([1, 2]).set_index("group").loc["1"]
    np.testing.assert_array_equal(curves, group.survival([1, 2]))
    assert result.plot_contrast(1, 0, Figure().subplots()).lines


def test_what_exists_only_for_each_group_says_where_it_is():
    with pytest.raises(br.DataError, match=r"components\['0'\].model"):
        _ = fitted("stack").model
    with pytest.raises(br.DataError, match="has no idata"):
        _ = fitted("mle").idata


def test_the_draws_of_all_groups_are_one_posterior():
    result = fitted("stack")
    summary = az.summary(result.idata, "median", round_to="none")
    curves = result.curve_idata([2.0])["posterior"]["survival"]
    for group, own in result.components.items():
        draws = own.draws("median")
        assert summary.loc[f"median[{group}]", "mean"] == pytest.approx(draws.mean().item())
        expected = own.survival(2.0)["estimate"].item()
        assert curves.sel(group=group).mean().item() == pytest.approx(expected)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"counts": 1 + PEOPLE["arm"] * (np.arange(120) % 3)},
        {"weights": 1 + PEOPLE["arm"], "counts": 1 + np.arange(120) % 2},
        {"weights": RNG.uniform(1, 2, 120) + PEOPLE["arm"], "clusters": np.arange(120)[::-1] % 30},
    ],
    ids=["plain", "counts", "survey", "clusters"],
)
def test_observations_keep_the_order_and_the_weights_of_the_cohort(design):
    cohort = br.Cohort(TIME, True, covariates=PEOPLE, **design)
    result = br.fit(cohort, "exponential", by="arm", **QUICK)
    idata = result.sample_posterior_predictive()
    rows = idata["constant_data"]["cohort_row"].to_numpy()
    assert (np.diff(rows) >= 0).all()
    np.testing.assert_array_equal(idata["observed_data"]["time"], TIME[rows])
    means = idata["posterior"]["mean"].to_numpy()[..., PEOPLE["arm"]]
    predicted = idata["posterior_predictive"]["time"].mean(["chain", "draw"])
    np.testing.assert_allclose(predicted, means.mean((0, 1))[rows], rtol=0.25)

    expected = (-np.log(means) - TIME / means) * cohort.weight / cohort.counts
    if cohort.cluster is None:
        expected = expected.repeat(cohort.counts.astype(int), -1)
    else:
        expected = expected @ np.eye(30)[cohort.cluster]
    idata = result.compute_log_likelihood()
    apart = idata["log_likelihood"]["time"].to_numpy() - expected
    # In a survey each unit has a constant added, which makes ArviZ's LOO the fit's own.
    np.testing.assert_allclose(apart, apart[0, 0] * cohort.is_survey + 0 * apart, atol=1e-6)
    by_arm = [PEOPLE["arm"] == arm for arm in (0, 1)]
    own = br.compare({"groups": result})["elpd"] @ weight_factors(cohort, by_arm)
    assert az.loo(idata).elpd == pytest.approx(own, abs=1)


def test_the_log_likelihood_is_that_of_all_the_rows():
    cohort = br.Cohort(TIME, True, weights=1 + 2 * PEOPLE["arm"], covariates=PEOPLE)
    mean = pd.Series(TIME).groupby(PEOPLE["arm"]).transform("mean")
    found = br.baselines.mle(cohort, "exponential", by="arm", bootstrap=0).log_likelihood
    assert found == pytest.approx(cohort.weight @ (-np.log(mean) - TIME / mean))


def test_several_columns():
    cohort = br.Cohort(TIME, True, covariates=PEOPLE)
    result = br.baselines.mle(cohort, "exponential", by=["sex", "arm"], bootstrap=0)
    means = pd.Series(TIME).groupby([PEOPLE["sex"], PEOPLE["arm"]]).mean()
    assert list(result.components) == ["f, 0", "f, 1", "m, 0", "m, 1"]
    np.testing.assert_allclose(result.summary().xs("mean", level=1)["estimate"], means, rtol=1e-5)
    for first in ("m, 1", ("m", 1), {"arm": 1, "sex": "m"}):
        ratio = result.contrast(first, ("f", 0)).loc["median_ratio", "estimate"]
        assert ratio == pytest.approx(means["m", 1] / means["f", 0], rel=1e-5)


@pytest.mark.parametrize(
    ("by", "cause"),
    [(["a", "b"], "all written 'x, y, z'"), ([], "no covariate"), (3, "no covariate 3")],
)
def test_groups_that_cannot_be_named_are_refused(by, cause):
    cohort = br.Cohort([1.0, 2.0], True, covariates={"a": ["x, y", "x"], "b": ["z", "y, z"]})
    with pytest.raises(br.DataError, match=cause):
        br.baselines.mle(cohort, by=by)


def test_groups_must_share_their_reference_levels():
    stage = np.array(
        [["I", "II", "III"][k % 3 if arm else 1 + k % 2] for k, arm in PEOPLE["arm"].items()]
    )
    cohort = br.Cohort(TIME, True, covariates=PEOPLE.assign(stage=stage))
    with pytest.raises(br.DataError, match="would be 'II' in the group '0' and 'I' in '1'"):
        br.baselines.mle(cohort, formula="stage", by="arm", bootstrap=0)
    result = br.baselines.mle(cohort, formula="C(stage, ref='II')", by="arm", bootstrap=0)
    assert not [name for _, name in result.time_ratios().index if name.endswith("[T.II]")]
