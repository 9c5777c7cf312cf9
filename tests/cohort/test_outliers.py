import numpy as np
import pytest

from bayesresid.cohort import Predictors
from bayesresid.cohort.outliers import missing_codes, outliers
from bayesresid.errors import DataError

RNG = np.random.default_rng(0)
NORMAL, AGES = RNG.normal(size=600), RNG.integers(20, 90, 600) * 1.0


@pytest.mark.parametrize(
    ("values", "wild", "rows", "formula"),
    [
        (NORMAL, 999, 1, "x"),
        (NORMAL, 250, 1, "x"),
        (NORMAL, -250, 12, "poly(x, 2)"),
        (AGES, 999, 150, "x"),
        (AGES[:15], 999, 1, "log(x)"),
        (AGES, 998, 3, "I(x > 65)"),
        (AGES, -99, 3, "bs(x, df=4)"),
        (AGES, 6500, 1, "I(x / 10)"),
        (AGES % 2, 9, 20, "x"),
        (AGES + 1900, 0, 2, "x"),
    ],
)
def test_a_wild_value_is_refused_with_its_row(values, wild, rows, formula):
    values = values.copy()
    values[7 : 7 + rows] = wild
    with pytest.raises(DataError, match=rf"in {rows} rows?, (first )?at index 7 \({wild}\)"):
        Predictors.from_formula(formula, {"x": values})


@pytest.mark.parametrize(
    ("wild", "formula"), [(999, "I(x)"), (999, "I(x * (x < 999)) + I(x == 999)"), (1500, "log(x)")]
)
def test_a_user_can_deal_with_it(wild, formula):
    assert Predictors.from_formula(formula, {"x": np.r_[wild, AGES]}).names


@pytest.mark.parametrize("n", [20, 50, 500, 20_000])
def test_skewed_covariates_pass(n):
    rng = np.random.default_rng(n)
    for _ in range(50 if n < 1000 else 3):
        for values in (
            rng.lognormal(10, 1, n).round(),
            rng.lognormal(10, 2.5, n),
            -rng.lognormal(0, 1, n),
            rng.poisson(1.5, n) * 1.0,
            1.0 * (rng.random(n) < 0.05),
        ):
            assert not (outliers(values) | missing_codes(values)).any()
