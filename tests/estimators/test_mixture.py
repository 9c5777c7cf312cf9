import numpy as np
import pytest
from brute_force import weibull_cohort

import bayesresid as br

FOUR = ["weibull", "loglogistic", "lognormal", "gamma"]
QUICK = {"chains": 2, "draws": 250, "tune": 150, "random_seed": 1}


def test_many_components_still_cover_a_rising_hazard_and_leave_no_plateau():
    shares = np.array([0.75, 0.5, 0.25])
    quartiles, covered = 2 * np.sqrt(-np.log(shares)), []
    for seed in range(6):
        result = br.fit_mixture(br.Cohort(*weibull_cohort(125, seed)), FOUR, **QUICK)
        band = result.survival(quartiles)
        covered.append((band["lower"] < shares) & (shares < band["upper"]))
        # An unseen short-lived component shows as a plunge at once, and then a level stretch.
        start, early, later = result.survival([0.2, 0.7, 1.2])["estimate"]
        assert start > 0.85
        assert early - later > 0.1
    assert np.mean(covered) > 0.8


def test_a_concentration_for_one_component_leaves_the_others_at_the_mixtures_default():
    prior = br.Prior(concentration={"gamma": 5})
    assert prior.concentrations(["weibull", "gamma"], mixture=True) == pytest.approx([2, 5])
    assert prior.concentrations(["weibull", "gamma"]) == pytest.approx([0.5, 5])
