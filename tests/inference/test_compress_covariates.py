import numpy as np
import pytest
from brute_force import censor, prevalent_cases

import bayesresid as br
from bayesresid.families import resolve_families
from bayesresid.inference.approximation import find_mode
from bayesresid.inference.compress import Compressor
from bayesresid.inference.cubature import cubature
from bayesresid.inference.models.choice import model_of
from bayesresid.inference.models.weights import WeightsModel
from bayesresid.inference.stacking import merge_units
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.spec import ModelSpec
from bayesresid.results import population


def people(n, seed=0, step=None, censored=True, **options):
    """A normal, a skewed and a rare covariate."""
    rng = np.random.default_rng(seed)

    def draw(size):
        x = rng.normal(size=size), rng.exponential(size=size), 1.0 * (rng.random(size) < 0.05)
        return 2 * rng.weibull(1.5, size) * np.exp(0.3 * x[0] - 0.2 * x[1] + 0.4 * x[2]), *x

    before, time, *x = prevalent_cases(draw, n, rng, 40)
    if options.get("design") == "delayed-entry":
        options["time_before"] = before
    time, event = censor(time, rng.exponential(4, n) if censored else np.inf)
    if step:
        time, options = time // step * step, options | {"rounding": "down", "resolution": step}
    return br.Cohort(time, event, covariates=dict(zip("abc", x, strict=True)), **options)


@pytest.mark.parametrize("seed", range(3))
def test_cubature_keeps_the_mean_and_the_covariance(seed):
    rng = np.random.default_rng(seed)
    cloud, share = rng.exponential(size=(4, 50)), rng.dirichlet(np.ones(50))
    cloud[3] = cloud[0] - cloud[1]
    cloud -= cloud @ share[:, None]
    points, shares = cubature(cloud, share)
    assert shares.sum() == pytest.approx(1)
    np.testing.assert_allclose(points @ shares, 0, atol=1e-12)
    np.testing.assert_allclose((points * shares) @ points.T, (cloud * share) @ cloud.T, atol=1e-12)


@pytest.mark.parametrize("formula", ["a + b + c", "c"])
@pytest.mark.parametrize(
    "options",
    [{}, {"step": 0.5}, {"step": 1, "truncate_at": 4, "censored": False}, {"design": "incident"}],
)
def test_few_factors_sum_the_rows_near_their_coefficients(formula, options):
    spec = ModelSpec.of(people(40_000, **options), formula)
    factors, whitening = spec.rows.factors, spec.effect("time").whitening

    def model(shape, move):
        slopes = np.array([0.3, -0.2, 0.4])[-len(whitening) :]
        whitened = np.linalg.solve(whitening.T, slopes) + move
        return SurvivalModel(br.Weibull(shape, 2.0), {"time": whitened[None, None]})

    data = Compressor(factors)
    fewer = data.at_level(3, (), model(1.5, 0.0))
    assert len(fewer) < len(factors) / 5
    assert fewer.weight.clip(0).sum() == pytest.approx(len(spec.cohort))
    for near in (model(1.5, 0.0), model(1.45, 0.005), model(1.55, -0.005)):
        found, expected = (near.log_chances(each) @ each.weight for each in (fewer, factors))
        assert found == pytest.approx(expected, abs=data.tolerance / 2)


@pytest.mark.parametrize(
    ("family", "n", "design", "formula"),
    [
        ("weibull", 3000, "forward", "a + b"),
        ("flexible", 3000, "forward", "a + b"),
        ("flexible", 1200, "delayed-entry", "a"),
    ],
)
def test_the_posterior_is_that_of_the_rows_themselves(family, n, design, formula):
    cohort = people(n, design=design)
    options = {"formula": formula, "chains": 2, "draws": 1000, "tune": 100, "random_seed": 1}
    quick, plain = (br.fit(cohort, family, compress=each, **options) for each in (True, False))
    assert quick.diagnostics().loc[family, "nodes"] < len(cohort)
    assert plain.diagnostics().loc[family, "nodes"] == 2 * len(cohort)
    for name in ("log_time_ratio", "log_spread_ratio", "median"):
        ours, theirs = (each.tables["posterior"][name] for each in (quick, plain))
        sd = theirs.std(("chain", "draw"))
        assert (abs((ours - theirs).mean(("chain", "draw"))) < 0.12 * sd).all()
        np.testing.assert_allclose(ours.std(("chain", "draw")), sd, rtol=0.1)


def test_merged_units_keep_the_likelihood_of_the_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(size=50_000)
    log_densities = np.array([-(x**2) / 2, -((x - 0.1) ** 2) / 2, -(x**2) / 2.2 - 0.05])
    log_densities[0, 0] = -np.inf
    model = WeightsModel(log_densities, rng.integers(1, 3, len(x)) * 1.0, np.ones(3))
    merged, weights = merge_units(model, 0.05), rng.dirichlet(np.ones(3), 10)
    assert len(merged.counts) < 2000
    found, expected = (
        np.log(weights @ np.exp(m.log_densities)) @ m.counts for m in (merged, model)
    )
    assert np.ptp(found - expected) < 0.01


@pytest.mark.parametrize("survey", [False, True])
def test_merging_alike_rows_keeps_the_populations_curve(survey, monkeypatch):
    rng = np.random.default_rng(1)
    design = {"weights": rng.uniform(1, 3, 20_000), "clusters": rng.integers(20, size=20_000)}
    cohort = people(20_000, truncate_at=6, censored=False, **design if survey else {})
    fit = br.baselines.mle(cohort, formula="a + b + c", intervals="normal", random_seed=1)
    draws = fit.ensemble.parts[0][:300]
    everyone = population.Population.of(fit.spec)
    assert len(everyone.merged(draws).cohort) < 6000

    def curves():
        return everyone.lifetime(draws, rng).survival(np.array([0.5, 1, 3]))

    merged = curves()
    monkeypatch.setattr(population, "_MERGE_FROM", np.inf)
    plain = curves()
    np.testing.assert_allclose(merged.mean(0), plain.mean(0), atol=4e-4)
    np.testing.assert_allclose(merged.std(0), plain.std(0), rtol=0.1)


@pytest.mark.parametrize("family", ["weibull", "gamma"])
def test_five_covariates_do_not_lead_the_search_to_a_false_peak(family):
    n, slopes = 10_000, np.array([0.3, -0.2, 0.1, 0.0, 0.2])
    rng = np.random.default_rng(n)
    x = rng.normal(size=(n, 5))
    time = 2 * np.sqrt(rng.gamma(1.5, size=n)) * rng.random(n) * np.exp(x @ slopes)
    cohort = br.Cohort(
        *censor(time, rng.exponential(3, n)), covariates=dict(zip("abcde", x.T, strict=True))
    )
    spec = ModelSpec.of(cohort, "a + b + c + d + e", False, True)
    model = model_of(resolve_families(family)[0], spec, br.Prior())
    _, mode = find_mode(model, Compressor(spec.rows.factors))
    np.testing.assert_allclose(model.at(mode.point[None]).effects["time"][0, 0], slopes, atol=0.06)


def test_a_large_cohorts_reference_has_the_curvature_that_the_knots_add():
    """Rows that cross a knot hold much of the information on a slope, and coarse nodes see none."""
    spec = ModelSpec.of(people(60_000, design="delayed-entry"), "a", False, False)
    model = model_of(resolve_families("flexible")[0], spec, br.Prior())
    data = Compressor(spec.rows.factors)
    approximation, mode = find_mode(model, data, reweighted=True)
    assert len(approximation.reference.factors) < len(data.distinct) / 4
    step = np.eye(len(mode.point))[-1] / np.sqrt(mode.information[-1, -1])
    points = mode.point + np.outer([-2, 0, 2], step)
    found, expected = (
        np.diff(each.density(0.0)(points)[0], 2)
        for each in (approximation.reference, model.on(data.distinct))
    )
    assert found == pytest.approx(expected, rel=0.05)


def test_a_small_cohort_with_covariates_seldom_needs_a_second_run():
    """The ridge between the effects on time and on shape must not bend in their coordinates."""
    truth, effects, reruns = br.Weibull(shape=1.2, mean=5), {"a": 1, "b": 1}, 0
    for seed in range(4):
        cohort = br.simulate(truth, 100, censoring=0.3, time_ratios=effects, random_seed=seed)
        fit = br.fit(cohort, "weibull", formula="a + b", chains=2, random_seed=1)
        reruns += fit.diagnostics()["reruns"].sum()
    assert reruns <= 1
