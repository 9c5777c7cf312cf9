import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import bayesresid as br
from bayesresid.cli import main
from bayesresid.study.typical import pool_size, typical_rows

LIFETIME = br.Weibull(shape=1.5, mean=5)


@pytest.fixture(scope="module")
def planned():
    options = {"replicates": 1, "unit": "years", "random_seed": 1, "cores": 1}
    return br.plan(LIFETIME, [500, 2000], follow_up=[5], design=["forward", "incident"], **options)


def test_an_incident_plan_is_near_the_asymptotic_width(planned):
    rows = planned.table.query("design == 'incident'")
    truth = stats.weibull_min(1.5, scale=5 / stats.weibull_min(1.5).mean())
    # The sample median's interval, which a smooth model betters a little.
    half = 1.96 * 0.5 / np.sqrt(rows["n"]) / truth.pdf(truth.median())
    assert (rows["percent"] / (100 * half / truth.median())).between(0.75, 1.05).all()
    assert rows["events"].tolist() == pytest.approx((rows["n"] * truth.cdf(5)).tolist(), 0.02)


def test_a_plan_prints_and_plots_each_scenario(planned):
    percent = planned.table.set_index(["design", "n"])["percent"]
    assert percent["forward", 500] > percent["forward", 2000] > percent["incident", 2000]
    assert f"±{percent['forward', 500]:.0f}%" in repr(planned)
    assert "median of 4.34 years" in repr(planned)
    lines = planned.plot(Figure().subplots()).get_lines()
    assert [y for line in lines for y in line.get_ydata()] == percent.tolist()


def test_the_command_writes_the_librarys_plan(planned, tmp_path, capsys):
    words = "plan weibull shape=1.5 mean=5 -n 500 --follow-up 5 --replicates 1 --seed 1 --cores 1"
    command = [*words.split(), "--out", str(tmp_path)]
    assert main(command) == 0
    assert "±" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "plan.csv")["width"][0] == pytest.approx(
        planned.table["width"][0]
    )
    assert (tmp_path / "plan.svg").exists()
    assert main(command) == 2


@pytest.mark.parametrize("design", ["forward", "delayed-entry"])
def test_typical_cohorts_have_the_same_mean_and_far_less_spread(design):
    def figures(seed, typical):
        size = pool_size(200) if typical else 200
        cohort = br.simulate(LIFETIME, size, design=design, follow_up=5, random_seed=seed)
        cohort = typical_rows(cohort, 200, np.random.default_rng(seed))
        return cohort.n_events, cohort.time.mean(), (cohort.time + cohort.entry_time).mean()

    random, typical = (np.array([figures(k, each) for k in range(30)]) for each in (False, True))
    assert typical.mean(0) == pytest.approx(random.mean(0), rel=0.03)
    assert (typical.std(0) < random.std(0) / 2).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": []}, "at least one size"),
        ({"n": [100, 0.5]}, "whole number"),
        ({"follow_up": [0]}, "positive"),
        ({"follow_up": 1e-9}, "were censored"),
        ({"design": ["forward", "sideways"]}, "The designs are"),
        ({"design": "waiting-time"}, "simulation study"),
        ({"replicates": 0}, "replicates"),
        ({"growth": "fast"}, "such as 0.03"),
    ],
)
def test_bad_plans_are_refused(change, message):
    with pytest.raises(br.DataError, match=message):
        br.plan(**{"lifetime": LIFETIME, "n": 50, "cores": 1} | change)


def test_a_plan_takes_numpy_numbers():
    options = {"replicates": 1, "random_seed": 1, "cores": 1}
    plain = br.plan(LIFETIME, 100, growth=0.05, **options)
    arrays = br.plan(LIFETIME, np.array([100]), growth=np.float64(0.05), **options)
    pd.testing.assert_frame_equal(arrays.table, plain.table)
