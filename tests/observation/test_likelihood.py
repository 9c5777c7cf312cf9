"""Each design's likelihood, against integrals of SciPy's distributions."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayesresid as br
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows

TRUTH, LIFETIME = stats.gamma(2.5, scale=1.3), br.Gamma(2.5, 1.3)
MEAN, BEFORE = TRUTH.mean(), 0.8

#: The density of the recorded time, and the options that describe it.
DESIGNS = {
    "forward": (lambda t: TRUTH.sf(t) / MEAN, {}),
    "backward": (lambda t: TRUTH.sf(t) / MEAN, {"design": "backward"}),
    "incident": (TRUTH.pdf, {"design": "incident"}),
    "whole length": (lambda t: t * TRUTH.pdf(t) / MEAN, {"design": "length-biased"}),
    "known onset": (
        lambda t: TRUTH.pdf(BEFORE + t) / MEAN,
        {"design": "length-biased", "time_before": [BEFORE] * 3},
    ),
}


def likelihood(cohort, **effects):
    cure = np.ones((1, len(cohort))) if "cure" in effects else None
    return np.exp(SurvivalModel(LIFETIME, **effects).log_likelihood(Rows.of(cohort, None, cure)))


def area(function, start, stop):
    return integrate.quad(function, start, stop)[0]


@pytest.mark.parametrize("design", DESIGNS)
def test_events_intervals_and_censoring(design):
    density, options = DESIGNS[design]
    cohort = br.Cohort([1.0, 2.0, 3.0], [1, 1, 0], upper=[1.0, 2.5, np.inf], **options)
    # Follow-up censors only the residual part of a whole length.
    censored = TRUTH.sf(3) / MEAN if design == "whole length" else area(density, 3, np.inf)
    np.testing.assert_allclose(likelihood(cohort), [density(1), area(density, 2, 2.5), censored])


@pytest.mark.parametrize("design", DESIGNS)
def test_truncation_divides_by_the_chance_of_being_seen(design):
    density, options = DESIGNS[design]
    cohort = br.Cohort([1.0, 2.0, 3.0], True, truncate_at=4, **options)
    # With a known onset, the time before entry is seen too, and is not what is cut off.
    seen = area(DESIGNS["forward"][0] if design == "known onset" else density, 0, 4)
    np.testing.assert_allclose(likelihood(cohort), density(cohort.time) / seen)


@pytest.mark.parametrize("design", ["forward", "incident"])
def test_only_the_censored_can_be_cured(design):
    density, options = DESIGNS[design]
    found = likelihood(br.Cohort([1.0, 3.0], [1, 0], **options), cure=np.array([np.log(3)]))
    np.testing.assert_allclose(found, [0.75 * density(1), 0.25 + 0.75 * area(density, 3, np.inf)])


@pytest.mark.parametrize("design", DESIGNS)
def test_a_covariate_stretches_time(design):
    options = DESIGNS[design][1]
    cohort = br.Cohort(
        [1.0, 2.0, 3.0], [1, 1, 0], upper=[1.0, 2.5, np.inf], truncate_at=5, **options
    )
    stretched = SurvivalModel(LIFETIME, np.log([2.0])).log_likelihood(
        Rows.of(cohort, np.ones((1, 3)))
    )
    np.testing.assert_allclose(
        stretched, SurvivalModel(br.Gamma(2.5, 2.6)).log_likelihood(Rows.of(cohort))
    )
