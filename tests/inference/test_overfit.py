import numpy as np
import pandas as pd
import pytest

import bayesresid as br
from bayesresid.estimators import single
from bayesresid.inference import overfit
from bayesresid.observation.spec import ModelSpec

QUICK = {"draws": 300, "chains": 2, "tune": 80, "random_seed": 1, "progressbar": False}


def with_noise(seed, n=150, columns=10, design="delayed-entry"):
    drawn = br.simulate(br.Weibull(shape=1.7, mean=5), n, design=design, random_seed=seed)
    noise = pd.DataFrame(np.random.default_rng([seed, 1]).normal(size=(n, columns))).add_prefix("x")
    onsets = {"time_before": drawn.time_before} if design == "delayed-entry" else {}
    return br.Cohort(drawn.time, drawn.event, covariates=noise, **onsets), " + ".join(noise)


def log_median(cohort, **model):
    return np.log(br.fit(cohort, "weibull", **model, **QUICK).quantile(0.5)["estimate"].item())


def test_useless_covariates_leave_the_median_where_it_was(monkeypatch):
    cohorts = [with_noise(seed, n=100) for seed in range(8)]
    plain = np.mean([log_median(cohort) for cohort, _ in cohorts])

    def move():
        return np.mean([log_median(x, formula=terms, shape=False) for x, terms in cohorts]) - plain

    assert abs(move()) < 0.03
    monkeypatch.setattr(single, "is_biased", lambda spec: False)
    assert move() < -0.04


@pytest.mark.parametrize(
    ("n", "design", "expected"),
    [(99, "delayed-entry", True), (101, "delayed-entry", False), (99, "forward", False)],
)
def test_only_late_entry_with_few_events_a_slope_is_shifted(n, design, expected):
    assert overfit.is_biased(ModelSpec.of(*with_noise(0, n, 2, design))) == expected
