import numpy as np
import pytest

import bayesresid as br
from bayesresid.inference.compress import Compressor
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows

MODEL = SurvivalModel(br.Weibull(1.6, 2.0))


def awkward_cohort(seed, n=5000):
    rng = np.random.default_rng(seed)
    time = rng.weibull(1.2, n)
    time[:200] = 0
    time[200:400] = 0.3 + rng.integers(0, 9, 200) * np.finfo(float).eps
    design = rng.choice(["forward", "incident"], n)
    return br.Cohort(time, rng.random(n) < 0.7, counts=rng.integers(1, 5, n), design=design)


def total(rows):
    return MODEL.log_likelihood(rows) @ rows.weight


@pytest.mark.parametrize("seed", range(4))
def test_stand_ins_converge_to_the_rows(seed):
    rows = Rows.of(awkward_cohort(seed))
    data = Compressor(rows)
    coarse = data.at_level(2)
    assert len(coarse) < 300
    assert coarse.weight.sum() == pytest.approx(rows.weight.sum())
    assert total(coarse) == pytest.approx(total(rows), abs=1e-4)
    assert len(data.at_level(12)) == len(data.distinct)
    assert total(data.distinct) == pytest.approx(total(rows), abs=1e-6)


def test_values_at_nodes_spread_to_the_rows_and_keep_their_sum():
    rows = Rows.of(awkward_cohort(0))
    nodes = Compressor(rows).nodes(panels=24, order=4)
    at_rows = nodes.interpolation @ MODEL.log_likelihood(nodes.rows)
    np.testing.assert_allclose(at_rows, MODEL.log_likelihood(rows), atol=2e-3)
    assert at_rows @ rows.weight == pytest.approx(total(nodes.rows))


def test_panels_break_at_knots():
    knots = (0.1, 0.5, 1.0, 2.0)
    model = SurvivalModel(br.Flexible(knots, [0.0, -1.0, 0.0, -0.5]))
    rows = Rows.of(awkward_cohort(1))
    nodes = Compressor(rows).at_level(2, knots)
    expected = model.log_likelihood(rows) @ rows.weight
    assert model.log_likelihood(nodes) @ nodes.weight == pytest.approx(expected, abs=1e-3)


def test_censored_rows_under_truncation_are_compressed():
    """Each is an interval that ends at the cut-off, and some start just short of it."""
    rng = np.random.default_rng(0)
    rows = Rows.of(br.Cohort(rng.uniform(0, 3, 30_000), rng.random(30_000) < 0.5, truncate_at=2))
    data = Compressor(rows)
    assert len(data.at_level(1)) < 200
    assert total(data.at_level(2)) == pytest.approx(total(rows), abs=0.05)
    nodes = data.nodes(panels=24, order=4)
    at_rows = nodes.interpolation @ MODEL.log_likelihood(nodes.rows)
    np.testing.assert_allclose(at_rows, MODEL.log_likelihood(rows), atol=5e-3)


def test_intervals_between_visits_are_merged():
    rng, n = np.random.default_rng(0), 20_000
    time, gap = rng.weibull(1.2, n), rng.uniform(0.2, 0.6, n)
    lower = time - gap * rng.random(n)
    rows = Rows.of(br.Cohort(np.maximum(lower, 0), upper=lower + gap))
    merged = Compressor(rows).at_level(2)
    assert len(merged) < 1000
    assert merged.weight.sum() == pytest.approx(n)
    # What a posterior reads is the difference between nearby models.
    models = SurvivalModel(br.Weibull(np.array([[1.6], [1.63]]), 1.4))
    found, expected = (np.diff(models.log_likelihood(r) @ r.weight) for r in (merged, rows))
    assert abs(expected) > 10
    assert found == pytest.approx(expected, abs=0.02)
