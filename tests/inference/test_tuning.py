import numpy as np
import pytest

import bayesresid as br
from bayesresid.inference.approximation import find_mode
from bayesresid.inference.compress import Compressor
from bayesresid.inference.models.choice import model_of
from bayesresid.inference.newton import Mode, bulk_of
from bayesresid.observation.spec import ModelSpec


@pytest.mark.parametrize("shape", [0.6, 5])
def test_random_intercepts_get_the_standard_errors_that_the_lifetimes_imply(shape):
    """Each Weibull event carries information of shape² on the log scale."""
    rng, centre = np.random.default_rng(0), np.arange(30).repeat(40)
    time = rng.weibull(shape, len(centre)) * np.exp(rng.normal(0, 0.3 / shape, 30))[centre]
    cohort = br.Cohort(time, True, design="incident", covariates={"centre": centre})
    spec = ModelSpec.of(cohort, "(1 | centre)")
    model = model_of(br.Weibull, spec, br.Prior())
    mode = find_mode(model, Compressor(spec.rows.factors, enabled=False))[1]
    errors = model.tuned(mode.point, mode.information).prior_data["random_errors"]
    np.testing.assert_allclose(errors[:30], 1 / (shape * np.sqrt(40)), rtol=0.1)


def test_the_bulk_of_a_skewed_density_is_found_from_a_misleading_peak():
    """The best normal for the log of a gamma(a) has the precision a and the mean log a − 1/2a."""
    a = np.array([3.0, 8.0, 50.0])

    def density(points):
        return (a * points - np.exp(points)).sum(1), a - np.exp(points)

    peak = Mode(np.log(a) + 0.3, 0.0, np.diag(300 * a), True)
    bulk = bulk_of(density, peak, np.outer([0, -20, 20], np.ones(3)))
    np.testing.assert_allclose(bulk.point, np.log(a) - 1 / (2 * a), atol=0.03)
    np.testing.assert_allclose(np.diag(bulk.information), a, rtol=0.1)
