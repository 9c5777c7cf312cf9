import numpy as np
import pytest
from brute_force_cohorts import TRUTHS, cohort
from lifelines import KaplanMeierFitter
from lifelines.utils import restricted_mean_survival_time
from scipy import integrate, optimize

import bayesresid as br

WEIBULL = TRUTHS["weibull"]


def test_the_nonparametric_row_is_kaplan_meier_with_greenwoods_error():
    data = cohort(WEIBULL, 300, np.random.default_rng(1))
    curve = KaplanMeierFitter().fit(data.time, data.event)
    early = curve.event_table.loc[:3.0]
    greenwood = (early.observed / early.at_risk / (early.at_risk - early.observed)).sum()

    def row(*focus):
        return br.fic(data, *focus, families="exponential").loc["nonparametric"]

    assert row("residual_survival", 3)["estimate"] == pytest.approx(curve.predict(3.0))
    assert row("residual_survival", 3)["se"] == pytest.approx(curve.predict(3.0) * greenwood**0.5)
    assert row("residual_median")["estimate"] == pytest.approx(curve.median_survival_time_)
    area = restricted_mean_survival_time(curve, 5)
    assert row("residual_rmst", 5)["estimate"] == pytest.approx(area, rel=1e-3)


def residual(time):
    return 0.3 + 0.7 * integrate.quad(WEIBULL.sf, time, np.inf)[0] / WEIBULL.mean()


@pytest.mark.parametrize(
    ("focus", "at", "truth"),
    [
        ("residual_survival", 3, residual(3)),
        ("residual_rmst", 5, integrate.quad(residual, 0, 5)[0]),
        ("residual_quantile", 0.4, optimize.brentq(lambda t: residual(t) - 0.6, 0, 9)),
    ],
)
def test_standard_errors_are_those_of_repeated_sampling(focus, at, truth):
    rng = np.random.default_rng(2)
    cohorts = (cohort(WEIBULL, 300, rng, cured=0.3) for _ in range(50))
    tables = [br.fic(each, focus, at, families="weibull", cure=True) for each in cohorts]
    for model in ("weibull", "nonparametric"):
        z = [(each.loc[model, "estimate"] - truth) / each.loc[model, "se"] for each in tables]
        assert abs(np.mean(z)) < 0.45 and 0.75 < np.std(z) < 1.3


def test_a_wrong_family_comes_last_with_its_bias():
    data = cohort(WEIBULL, 5000, np.random.default_rng(3), "incident")
    table = br.fic(data, "survival", 2, families=["exponential", "weibull"])
    assert table.index[-1] == "exponential"
    wrong = table.loc["exponential"]
    assert wrong["bias"] == pytest.approx(wrong["estimate"] - WEIBULL.sf(2), rel=0.1)


@pytest.mark.parametrize(
    ("design", "focus", "message"),
    [
        ({}, ("survival", 2), "root-n"),
        ({}, ("residual_survival",), "needs `at`"),
        ({}, ("residual_survival", 99), "beyond follow-up"),
        ({"end": 1.0}, ("residual_median",), "no 0.5 quantile"),
        ({"unit": 2}, ("residual_survival", 3), "too coarse"),
        ({"design": "length-biased"}, ("survival", 2), "with_design"),
    ],
)
def test_a_focus_without_a_root_n_estimate_is_refused(design, focus, message):
    with pytest.raises(br.DataError, match=message):
        br.fic(cohort(WEIBULL, 200, np.random.default_rng(4), **design), *focus)
