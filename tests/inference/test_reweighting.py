import numpy as np
import pytest

from bayesresid.inference import nuts
from bayesresid.inference.reweighting import reweighted
from bayesresid.numerics.differences import average_slopes

OPTIONS = nuts.Sampling(chains=4, draws=5000)


def standard_normal_trace(rng):
    points = rng.normal(size=(OPTIONS.total, 1))
    diagnostics = nuts.Diagnostics(
        r_hat=1.0, ess=OPTIONS.total, divergences=0, reruns=0, thin=1, target_accept=0.85
    )
    return nuts.Trace(points, {"lp": -(points.reshape(4, -1) ** 2) / 2}, diagnostics)


def test_draws_take_the_other_densitys_mean_and_sd_and_lose_some_worth():
    rng = np.random.default_rng(0)
    trace = standard_normal_trace(rng)
    x = trace.points[:, 0]
    found = reweighted(trace, (x**2 - ((x - 0.4) / 0.8) ** 2) / 2, OPTIONS, lambda x: x, rng)
    assert found.points.mean() == pytest.approx(0.4, abs=0.02)
    assert found.points.std() == pytest.approx(0.8, abs=0.02)
    expected = -(((found.points[:, 0] - 0.4) / 0.8) ** 2) / 2
    np.testing.assert_allclose(found.statistics["lp"].ravel(), expected, atol=1e-12)
    assert 0.4 < found.diagnostics.ess / OPTIONS.total < 0.9


def test_a_density_that_is_too_different_is_refused():
    rng = np.random.default_rng(0)
    trace = standard_normal_trace(rng)
    assert reweighted(trace, 1.2 * trace.points[:, 0], OPTIONS, lambda x: x, rng) is None


def test_slopes_are_averaged_over_the_normal():
    """For x₀³ + x₀ x₁ + x₁², whose gradient at the centre is not its average."""
    point, spread = np.array([1.0, 2.0]), np.array([[0.5, 0.2], [0.0, 0.3]])

    def gradient(x):
        return np.c_[3 * x[:, 0] ** 2 + x[:, 1], x[:, 0] + 2 * x[:, 1]]

    found = average_slopes(gradient, point, spread, np.outer([-9, 9], [1, 1]))
    np.testing.assert_allclose(found, [[3 * (1 + 0.5**2) + 2, 5], [6, 1], [1, 2]])
