import numpy as np
import pytest
from brute_force import censor, prevalent_cases

import bayesresid as br
from bayesresid.estimators import single
from bayesresid.inference.compress import Compressor
from bayesresid.inference.compress_covariates import CovariateCompressor
from bayesresid.inference.cubature import cubature
from bayesresid.inference.models.weights import WeightsModel
from bayesresid.inference.stacking import merge_units
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.sample import Sample
from bayesresid.results import population


def people(n, seed=0, step=None, **options):
    """A normal, a skewed and a rare covariate."""
    rng = np.random.default_rng(seed)

    def draw(size):
        x = rng.normal(size=size), rng.exponential(size=size), 1.0 * (rng.random(size) < 0.05)
        return 2 * rng.weibull(1.5, size) * np.exp(0.3 * x[0] - 0.2 * x[1] + 0.4 * x[2]), *x

    _, time, *x = prevalent_cases(draw, n, rng, 40)
    time, event = censor(time, rng.exponential(4, n))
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
    "options", [{}, {"step": 0.5}, {"step": 1, "truncate_at": 4}, {"design": "incident"}]
)
def test_stand_ins_sum_the_rows_near_their_coefficients(formula, options):
    rows = Sample.of(people(40_000, **options), formula).rows
    anchor = np.array([0.3, -0.2, 0.4])[-len(rows.predictors) :]
    stand_ins = CovariateCompressor(rows).at_level(3, (), anchor)
    assert len(stand_ins) < len(rows) / 5
    assert stand_ins.weight.sum() == pytest.approx(len(rows))
    for shape, move in ((1.5, 0.0), (1.45, 0.005), (1.55, -0.005)):
        model = SurvivalModel(br.Weibull(shape, 2.0), anchor + move)
        found, expected = (model.log_likelihood(each) @ each.weight for each in (stand_ins, rows))
        assert found == pytest.approx(expected, abs=CovariateCompressor.tolerance / 2)


def test_the_posterior_is_that_of_the_rows_themselves(monkeypatch):
    cohort, options = people(4000), {"formula": "a + b + c", "chains": 2, "random_seed": 1}
    quick = br.fit(cohort, "weibull", **options)
    assert quick.diagnostics().loc["weibull", "nodes"] < 2000
    monkeypatch.setattr(single, "compressor_of", Compressor)
    plain = br.fit(cohort, "weibull", **options)
    assert plain.diagnostics().loc["weibull", "nodes"] == 4000
    for name in ("log_time_ratio", "median"):
        ours, theirs = (each.idata["posterior"][name] for each in (quick, plain))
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
    cohort = people(20_000, truncate_at=6, **design if survey else {})
    fit = br.baselines.mle(cohort, formula="a + b + c", intervals="normal", random_seed=1)
    draws = fit.ensemble.parts[0][:300]
    assert len(population._merge_alike(draws, cohort, fit.sample.rows)[0]) < 6000

    def curves():
        return population.for_population(draws, fit.sample, rng).survival(np.array([0.5, 1, 3]))

    merged = curves()
    monkeypatch.setattr(population, "_MERGE_FROM", np.inf)
    plain = curves()
    np.testing.assert_allclose(merged.mean(0), plain.mean(0), atol=4e-4)
    np.testing.assert_allclose(merged.std(0), plain.std(0), rtol=0.1)
