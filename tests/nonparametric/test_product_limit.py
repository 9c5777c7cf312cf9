import numpy as np
import pytest
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from numpy.testing import assert_allclose

from bayesresid.errors import DataError
from bayesresid.nonparametric.product_limit import product_limit

GRID = np.arange(0, 15, 0.5)


@pytest.fixture(params=range(3))
def rows(request):
    rng = np.random.default_rng(request.param)
    return np.floor(rng.exponential(3, 80)), rng.random(80) < 0.7, rng.integers(0, 4, 80)


def test_curves_match_lifelines_on_repeated_rows(rows):
    time, event, count = rows
    table, repeated = product_limit(*rows), (time.repeat(count), event.repeat(count))
    survival = KaplanMeierFitter().fit(*repeated).survival_function_at_times(GRID)
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(*repeated)
    assert_allclose(table.survival(GRID), survival, atol=1e-12)
    assert_allclose(table.cumulative_hazard(GRID), hazard.cumulative_hazard_at_times(GRID))
    assert_allclose(table.at_risk_at(GRID), count @ (time[:, None] >= GRID))
    assert_allclose(table.survival(GRID, "left"), table.survival(GRID - 1e-9))


def test_inverse_censoring_weights_rebuild_kaplan_meier_despite_ties(rows):
    time, _, count = (column[rows[1] & (rows[2] > 0)] for column in rows)
    table = product_limit(*rows)
    mass = count / table.censoring_survival(time, "left") / rows[2].sum()
    assert_allclose(1 - mass @ (time[:, None] <= GRID), table.survival(GRID), atol=1e-12)


def test_late_entry_matches_lifelines_with_ties(rows):
    time, event, count = rows
    entry = np.random.default_rng(9).integers(0, 4, 80)
    exits, weight = entry + time + 1, 0.1 * count
    table = product_limit(exits, event, weight, entry=entry)
    theirs = KaplanMeierFitter().fit(
        *(x.repeat(count) for x in (exits, event)), entry=entry.repeat(count)
    )
    assert_allclose(table.survival(GRID), theirs.survival_function_at_times(GRID), atol=1e-12)
    at_risk = (entry[:, None] < GRID[1:]) & (exits[:, None] >= GRID[1:])
    assert_allclose(table.at_risk_at(GRID[1:]), weight @ at_risk)


def test_the_table_is_read_only(rows):
    with pytest.raises(ValueError, match="read-only"):
        product_limit(*rows).events[0] = 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1, 1], [1, np.inf]), "infinite"),
        (([1, 2], [1, 1], [0, 0]), "Every weight is zero"),
    ],
)
def test_bad_weights_are_refused(arguments, cause):
    with pytest.raises(DataError, match=cause):
        product_limit(*arguments)
