import numpy as np
import pandas as pd
import pytest

import bayesresid as br
from bayesresid.baselines import cure_em


def test_e1684(real_data):
    frame = pd.read_csv(real_data / "e1684.csv").dropna()
    cohort = br.read_cohort(frame, time="FAILTIME", event="FAILCENS", design="incident")
    terms = "TRT + SEX + AGE"
    fit = cure_em(cohort, formula=terms, cure=terms, bootstrap=0)
    expected = [1.3657, -0.5887, -0.0870, 0.0204, -0.1536, 0.0994, -0.0077]
    assert fit.coefficients()["estimate"].tolist() == pytest.approx(expected, abs=2e-4)


def test_curves_recover_a_simulated_trial(tmp_path):
    rng = np.random.default_rng(1)
    arm = rng.integers(2, size=6000)
    lifetime = (rng.exponential(size=6000) / 3.0**arm) ** 0.5
    lifetime[rng.random(6000) < 0.2 + 0.3 * arm] = np.inf
    lost = rng.uniform(0, 10, 6000)
    time, event = np.minimum(lifetime, lost), lifetime < lost
    cohort = br.Cohort(time, event, design="incident", covariates={"arm": arm})
    fit = cure_em(cohort, formula="arm", cure="arm", bootstrap=10, random_seed=1, cores=1)

    times = np.array([0, 0.4, 0.8, 1.5, 8])
    truth = [0.2 + 0.8 * np.exp(-(times**2)), 0.5 + 0.5 * np.exp(-3 * times**2)]
    by_arm = fit.survival(times, newdata={"arm": [0, 1]})["estimate"]
    np.testing.assert_allclose(by_arm, np.ravel(truth), atol=0.025)
    np.testing.assert_allclose(fit.survival(times)["estimate"], np.mean(truth, 0), atol=0.02)
    assert fit.hazard_ratios().loc["arm", "estimate"] == pytest.approx(3, rel=0.1)
    assert fit.cure_odds_ratios().loc["arm", "estimate"] == pytest.approx(4, rel=0.15)
    assert fit.cure_probabilities().mean() == pytest.approx(0.35, abs=0.02)
    assert repr(fit).count("Hazard ratios among the susceptible") == 1
    with pytest.raises(br.DataError, match="hazard_ratios"):
        fit.time_ratios()
    fit.save(tmp_path / "fit.nc")
    assert repr(br.load(tmp_path / "fit.nc")) == repr(fit)


def test_without_covariates_the_hazard_is_weighted_by_susceptibility():
    time, event = np.array([1, 2, 2, 3, 4, 5, 9.0]), np.array([1, 1, 0, 0, 1, 1, 0])
    fit = cure_em(br.Cohort(time, event, design="incident"), bootstrap=0)
    susceptible = 1 - fit.cure_probabilities().to_numpy()
    hazard = np.cumsum([1 / susceptible[time >= t].sum() for t in (1, 2, 4, 5)])
    np.testing.assert_allclose(fit.cumulative_hazard()["estimate"], hazard, rtol=1e-6)
    share = susceptible.mean()
    expected = 1 - share + share * np.r_[1, np.exp(-hazard[:-1]), 0]
    np.testing.assert_allclose(fit.survival([0.9, 1, 2, 4, 5])["estimate"], expected, rtol=1e-6)
