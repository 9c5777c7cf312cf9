import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression, minimize
from step_densities import density, survival

from bayesresid.errors import DataError
from bayesresid.nonparametric.decreasing_density import decreasing_density, default_penalty


def messy_rows(seed, n):
    """Tied exact times, zeros, narrow and wide intervals and censoring, with real weights."""
    rng = np.random.default_rng(seed)
    lower = np.round(rng.exponential(2, n), rng.integers(0, 3))
    width = rng.choice([0, 0.1, 3, np.inf], n, p=rng.dirichlet(np.ones(4)))
    upper = lower + width
    return lower, np.where(upper == 0, 0.5, upper), rng.gamma(2, size=n)


def kernel(lower, upper, theta):
    """Each row's likelihood under each Uniform(0, θ), and under the mass at infinity."""
    a, b = lower[:, None], upper[:, None]
    finite = np.where(a == b, a <= theta, np.minimum(b, theta) - np.minimum(a, theta)) / theta
    return np.column_stack([finite, upper == np.inf])


def atoms_to_try(lower, upper):
    ends = np.r_[lower, upper[upper < np.inf]]
    return np.unique(np.r_[ends[ends > 0], np.linspace(0.03, 2 * ends.max() + 1, 15)])


def row_likelihoods(fit, lower, upper):
    within = survival(fit, lower) - np.where(upper == np.inf, 0, survival(fit, upper))
    return np.where(lower == upper, density(fit, lower), within)


@pytest.mark.parametrize("seed", range(30))
def test_matches_a_general_convex_solver(seed):
    lower, upper, weight = messy_rows(seed, 15)
    penalty, theta = [0, 0.05, 0.5][seed % 3], atoms_to_try(lower, upper)
    matrix, cost = kernel(lower, upper, theta), np.r_[weight.sum() * penalty / theta, 0]

    def loss(p):
        return cost @ p - weight @ np.log(matrix @ p + 1e-300)

    mass = np.full(cost.size, 1 / cost.size)
    for _ in range(3):  # SLSQP can stop early, a little off the simplex
        mass = minimize(
            lambda p: loss(p) / weight.sum(),
            mass,
            jac=lambda p: (cost - weight / (matrix @ p + 1e-12) @ matrix) / weight.sum(),
            method="SLSQP",
            bounds=[(0, 1)] * cost.size,
            constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
            options={"ftol": 1e-13, "maxiter": 1000},
        ).x
        mass /= mass.sum()
    fit = decreasing_density(lower, upper, weight, penalty=penalty)
    objective = fit.log_likelihood - weight.sum() * penalty * density(fit, 0)
    assert objective == pytest.approx(-loss(mass), abs=1e-6)


@pytest.mark.parametrize("tolerance", [1.0, 1e-8])
@pytest.mark.parametrize("seed", range(40))
def test_the_gap_is_the_steepest_slope_towards_any_uniform(seed, tolerance):
    lower, upper, weight = messy_rows(seed, [2, 10, 100, 1000][seed % 4])
    penalty, theta = [0, 0.02, 3][seed % 3], atoms_to_try(lower, upper)
    fit = decreasing_density(lower, upper, weight, penalty=penalty, tolerance=tolerance)
    likelihood, n = row_likelihoods(fit, lower, upper), weight.sum()
    slope = weight / likelihood @ kernel(lower, upper, theta) - n
    slope -= n * penalty * (np.r_[1 / theta, 0] - density(fit, 0))
    assert fit.gap <= tolerance
    assert fit.gap == pytest.approx(slope.max(), abs=1e-8)
    assert fit.log_likelihood == pytest.approx(weight @ np.log(likelihood))
    assert survival(fit, 0) == pytest.approx(1)
    assert (np.diff(fit.heights) <= 0).all()


def test_without_censoring_it_is_the_grenander_estimator():
    time = np.sort(np.random.default_rng(1).exponential(size=500))
    widths = np.diff(time, prepend=0)
    grenander = isotonic_regression(1 / 500 / widths, weights=widths, increasing=False).x
    assert_allclose(density(decreasing_density(time, time), time), grenander, rtol=1e-9)


def test_rounding_error_does_not_set_the_gap_in_a_large_sample():
    time = np.random.default_rng(1).exponential(size=200_000)
    assert decreasing_density(np.minimum(time, 1), np.where(time < 1, time, np.inf)).gap < 1e-7


def test_mass_goes_to_infinity_even_when_the_last_time_is_an_event():
    fit = decreasing_density([1, 9, 10], [1, np.inf, 10], [1, 20, 1])
    assert fit.mass_at_infinity > 0.8


def test_rows_that_are_all_censored_leave_all_mass_at_infinity():
    fit = decreasing_density([1, 2], [np.inf, np.inf])
    assert (survival(fit, 5), density(fit, 1), fit.log_likelihood) == (1, 0, 0)


@pytest.mark.parametrize("penalty", [0, 0.01])
def test_a_table_of_expected_counts_with_a_step_at_every_row(penalty):
    time = np.arange(1, 3001) / 1000
    events, censored = np.exp(-1.3 * time), 0.3 * np.exp(-1.3 * time)
    upper = np.r_[time, np.full(3001, np.inf)]
    fit = decreasing_density(
        np.r_[time, time, 3], upper, np.r_[events, censored, 20], penalty=penalty
    )
    assert fit.heights.size > 2000
    assert fit.gap < 1e-6


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_time_and_the_scale_of_weights_do_not_matter(unit):
    lower, upper, weight = messy_rows(3, 200)
    fit = decreasing_density(lower, upper, weight, penalty=0.05)
    scaled = decreasing_density(lower * unit, upper * unit, weight * 1e6, penalty=0.05 * unit)
    assert_allclose(survival(scaled, lower * unit), survival(fit, lower), atol=1e-7)


def test_the_default_penalty_removes_the_spike_at_zero():
    samples = np.random.default_rng(2).exponential(size=(100, 300))
    plain, penalised = (
        np.median([density(decreasing_density(x, x, penalty=penalty), 0) for x in samples])
        for penalty in (0, default_penalty(1, 300))
    )
    assert plain > 1.5
    assert 0.75 < penalised < 1.1


def test_judges(real_data):
    judges = pd.read_csv(real_data / "judges_1960.csv")
    fit = decreasing_density(judges.years, judges.years.where(judges.left_bench == 1, np.inf))
    assert fit.log_likelihood == pytest.approx(-890.84921, abs=1e-5)


@pytest.mark.parametrize(
    ("lower", "upper", "penalty", "cause"),
    [([0], [0], 0, "unbounded"), ([1], [1], -1, "penalty")],
)
def test_bad_input_is_refused(lower, upper, penalty, cause):
    with pytest.raises(DataError, match=cause):
        decreasing_density(lower, upper, penalty=penalty)
