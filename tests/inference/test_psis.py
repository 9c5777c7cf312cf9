import arviz as az
import numpy as np
import pytest

from bayesresid.inference.psis import psis_loo


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("draws", [400, 4000])
def test_agrees_with_arviz(draws):
    rng = np.random.default_rng(draws)
    spread = np.geomspace(0.01, 2, 12)
    log_likelihood = -0.5 * (1 + spread * rng.normal(size=(draws, 12))) ** 2
    groups = {
        "posterior": {"x": np.zeros((1, draws))},
        "log_likelihood": {"y": log_likelihood[None]},
    }
    expected = az.loo(az.from_dict(groups), pointwise=True, reff=1.0)
    elpd, pareto_k, in_sample = psis_loo(log_likelihood)
    assert pareto_k.max() > 0.7
    np.testing.assert_allclose(pareto_k, expected.pareto_k, atol=1e-6)
    np.testing.assert_allclose(elpd, expected.elpd_i, atol=1e-6)
    assert (in_sample - elpd).sum() == pytest.approx(expected.p)


def test_a_constant_row_is_easy_and_an_impossible_one_is_not():
    log_likelihood = np.full((1000, 2), -1.5)
    log_likelihood[3, 1] = -np.inf
    elpd, pareto_k, in_sample = psis_loo(log_likelihood)
    assert (elpd[0], pareto_k[0], in_sample[0]) == pytest.approx((-1.5, 0, -1.5))
    assert pareto_k[1] == np.inf
