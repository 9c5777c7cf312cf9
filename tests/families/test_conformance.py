"""One suite over every family, against mpmath, quadrature and brute force."""

import itertools
from dataclasses import dataclass
from functools import cache

import mpmath as mp
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from brute_force import prevalent_cases
from scipy import integrate, stats

import bayesresid as br
from bayesresid.families.lifetime import DENSITY, RESIDUAL, SURVIVAL
from bayesresid.names import FAMILIES

SHAPES = [0.1, 0.5, 1.0, 3.1, 50.0]
TIMES = [1e-8, 1e-3, 0.3, 1.0, 1.2, 3.0, 10.0, 1e3]
KNOTS = [0.25, 0.875, 2.5, 4.0]


def upper(a, x):
    return mp.gammainc(a, x, mp.inf, regularized=True)


# Each reference gives f(t), S(t) and R(t); all but the flexible one have a mean of 1.
def gengamma(t, k, a):
    x = (t * mp.gamma(a + 1 / k) / mp.gamma(a)) ** k
    return (
        k * x**a * mp.exp(-x) / mp.gamma(a) / t,
        upper(a, x),
        upper(a + 1 / k, x) - t * upper(a, x),
    )


def weibull(t, k):
    x = (t * mp.gamma(1 + 1 / k)) ** k
    return k * x * mp.exp(-x) / t, mp.exp(-x), upper(1 / k, x)


def lognormal(t, sigma):
    z = mp.log(t) / sigma + sigma / 2
    return mp.npdf(z) / (sigma * t), mp.ncdf(-z), mp.ncdf(sigma - z) - t * mp.ncdf(-z)


def loglogistic(t, beta):
    x = (t * (mp.pi / beta) / mp.sin(mp.pi / beta)) ** beta
    if x < 1:
        residual = 1 - mp.betainc(1 / beta, 1 - 1 / beta, 0, x / (1 + x), regularized=True)
    else:
        residual = mp.betainc(1 - 1 / beta, 1 / beta, 0, 1 / (1 + x), regularized=True)
    return beta * x / (1 + x) ** 2 / t, 1 / (1 + x), residual


def flexible(t, *log_hazard):
    waits = [mp.exp(-each) for each in (log_hazard[0], *log_hazard, log_hazard[-1])]
    pieces = list(zip([0, *KNOTS], [*KNOTS, mp.inf], waits[:-1], waits[1:], strict=True))

    def wait(u, start, end, first, last):
        return first + (last - first) / (end - start) * (u - start) if first != last else first

    def survival(u):
        exposure = 0
        for piece in (piece for piece in pieces if piece[0] < u):
            start, end, first, last = piece
            if first == last:
                exposure += (min(u, end) - start) / first
            else:
                exposure += (
                    mp.log(wait(min(u, end), *piece) / first) * (end - start) / (last - first)
                )
        return mp.exp(-exposure)

    def area(u):
        """Within a piece, wait × S has the slope (wait' − 1) S."""
        total = 0
        for piece in (piece for piece in pieces if piece[1] > u):
            start, end, first, last = piece
            ends = [wait(v, *piece) * survival(v) for v in (max(start, u), end)]
            total += (ends[0] - ends[1]) / (1 - (last - first) / (end - start))
        return total

    own = wait(t, *next(piece for piece in pieces if t < piece[1]))
    return survival(t) / own, survival(t), area(t) / area(0)


def flexible_draws(rng, size, *log_hazard):
    grid = np.linspace(0, 40, 40_001)
    hazard = 1 / np.interp(grid, KNOTS, np.exp(-np.array(log_hazard)))
    return np.interp(
        rng.exponential(size=size), integrate.cumulative_trapezoid(hazard, grid, initial=0), grid
    )


@dataclass(frozen=True)
class Case:
    make: object  # from parameters, with a mean of 1
    reference: object
    grid: tuple
    ordinary: tuple
    scaled: object  # from parameters, with a scale of 1
    draws: object  # (rng, size, *parameters), with a scale of 1


def two_parameter(family, reference, shapes, ordinary, draws):
    grid = tuple((shape,) for shape in shapes)
    return Case(
        lambda k: family(k, mean=1.0), reference, grid, (ordinary,), lambda k: family(k, 1.0), draws
    )


def make_flexible(*log_hazard):
    stack = pt.stack if isinstance(log_hazard[0], pt.TensorVariable) else np.array
    return br.Flexible(KNOTS, stack(log_hazard))


CASES = {
    "exponential": Case(
        lambda: br.Exponential(mean=1.0),
        lambda t: (mp.exp(-t),) * 3,
        ((),),
        (),
        lambda: br.Exponential(1.0),
        lambda rng, size: rng.exponential(size=size),
    ),
    "weibull": two_parameter(br.Weibull, weibull, SHAPES, 1.7, lambda rng, n, k: rng.weibull(k, n)),
    "gamma": two_parameter(
        br.Gamma,
        lambda t, a: gengamma(t, mp.mpf(1), a),
        SHAPES,
        0.7,
        lambda rng, n, a: rng.gamma(a, size=n),
    ),
    "lognormal": two_parameter(
        br.LogNormal, lognormal, SHAPES, 0.6, lambda rng, n, sigma: rng.lognormal(0, sigma, n)
    ),
    "loglogistic": two_parameter(
        br.LogLogistic,
        loglogistic,
        [1.01, 1.5, 3.1, 50.0],
        4.0,
        lambda rng, n, beta: np.exp(rng.logistic(size=n) / beta),
    ),
    "gengamma": Case(
        lambda k, a: br.GeneralizedGamma(k, a, mean=1.0),
        gengamma,
        tuple(itertools.product([0.1, 1.0, 3.1, 50.0], [0.1, 2.0, 50.0])),
        (1.5, 0.6),
        lambda k, a: br.GeneralizedGamma(k, a, 1.0),
        lambda rng, n, k, a: rng.gamma(a, size=n) ** (1 / k),
    ),
    "flexible": Case(
        make_flexible,
        flexible,
        (
            (0.0, 0.0, 0.0, 0.0),
            (-2.3, 3.9, -2.3, 0.5),
            (3.9, -9.0, 6.0, -2.0),
            (0.1, 0.11, 0.2, 0.19),
        ),
        (0.5, -1.0, 0.3, 0.0),
        make_flexible,
        flexible_draws,
    ),
}

every_family = pytest.mark.parametrize("name", FAMILIES)


@cache
def compiled(name):
    """A term and its gradient in (log t, parameters), through the graph that models use."""
    point, term = pt.dvector("point"), pt.lscalar("term")
    lifetime = CASES[name].make(*(point[k + 1] for k in range(len(CASES[name].ordinary))))
    value = lifetime.log_term(term, point[0])
    return pytensor.function([term, point], [value, pt.grad(value, point)], mode="FAST_COMPILE")


def reference_terms(case, log_time, *parameters):
    density, survival, residual = case.reference(mp.exp(log_time), *parameters)
    return np.array(
        [mp.log(density) + log_time, mp.log(survival), mp.log(residual), mp.log(1 - residual)]
    )


@every_family
def test_values_and_gradients_agree_with_mpmath(name):
    case, step = CASES[name], mp.mpf(10) ** -25
    for parameters, time in itertools.product(case.grid, TIMES):
        point = np.array([np.log(time), *parameters])
        # R cancels to as many digits as log S has before its point, and 1 − R to its zeros.
        lost = np.log10(1 - case.make(*parameters).log_survival(time))
        lost -= case.make(*parameters).log_residual_cdf(time) / 4
        with mp.workdps(70 + 2 * int(lost)):
            exact = np.array([mp.mpf(each) for each in point])
            values = reference_terms(case, *exact)
            slopes = [
                (reference_terms(case, *(exact + step * e)) - values) / step
                for e in np.eye(len(point))
            ]
        for term in (DENSITY, SURVIVAL, RESIDUAL):
            value, gradient = compiled(name)(term, point)
            expected = np.array([values[term], *(each[term] for each in slopes)], dtype=float)
            assert np.isfinite(expected).all()
            np.testing.assert_allclose(
                [value, *gradient],
                expected,
                rtol=1e-8,
                atol=1e-12,
                err_msg=f"{parameters} {time} {term}",
            )
        found = case.make(*parameters).log_residual_cdf(time)
        np.testing.assert_allclose(found, float(values[3]), rtol=1e-8, atol=1e-12)


@every_family
def test_densities_integrate_to_one(name):
    lifetime = CASES[name].scaled(*CASES[name].ordinary)
    edges = [-60, *np.log(KNOTS), 30]
    for log_density in (
        lifetime.log_density,
        lambda t: lifetime.log_survival(t) - lifetime.log_mean,
    ):
        pieces = [
            integrate.quad(lambda u, f=log_density: np.exp(f(np.exp(u)) + u), *span, limit=200)[0]
            for span in itertools.pairwise(edges)
        ]
        assert sum(pieces) == pytest.approx(1, abs=1e-7)


@every_family
def test_draws_match_onset_and_survival_acted_out(name):
    case, rng, n = CASES[name], np.random.default_rng(1), 20_000
    lifetime = case.scaled(*case.ordinary)
    before, after = prevalent_cases(lambda size: case.draws(rng, size, *case.ordinary), n, rng, 60)
    pairs = [
        (lifetime.draw(rng, n), case.draws(rng, n, *case.ordinary)),
        (lifetime.draw_length_biased(rng, n), before + after),
        (lifetime.residual_quantile(rng.random(n)), after),
    ]
    assert min(stats.ks_2samp(*pair).pvalue for pair in pairs) > 0.001


@every_family
def test_quantiles_invert_the_curves(name):
    shares = np.array([1e-6, 0.01, 0.5, 0.99, 1 - 1e-9])
    for parameters in CASES[name].grid:
        lifetime = CASES[name].make(*parameters)
        times = lifetime.quantile(shares)
        within_range = times > 1e-300
        found = lifetime.log_survival(times[within_range])
        np.testing.assert_allclose(found, np.log1p(-shares[within_range]), rtol=1e-6)
    assert lifetime.quantile([0, 1]).tolist() == [0, np.inf]


@every_family
def test_many_times_at_once_give_what_few_do(name):
    times = np.exp(np.random.default_rng(2).uniform(-12, 3, 6000))
    terms = np.arange(len(times)) % 3
    for parameters in CASES[name].grid:
        lifetime = CASES[name].make(*parameters)
        few = [
            lifetime.log_term(*each)
            for each in zip(terms.reshape(6, -1), np.log(times).reshape(6, -1), strict=True)
        ]
        many = lifetime.log_term(terms, np.log(times))
        np.testing.assert_allclose(many, np.concatenate(few), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", FAMILIES[1:])
def test_the_gini_coefficient_is_that_of_the_curve(name):
    if name == "flexible":
        lifetime = make_flexible(*CASES[name].ordinary)
        gini = 1 / (1 + np.exp(-lifetime.logit_gini))
    else:
        gini = 0.37
        lifetime = type(CASES[name].make(*CASES[name].ordinary)).from_gini(
            0.4, np.log(0.37 / 0.63), -0.7
        )
    square = integrate.quad(lambda t: np.exp(2 * lifetime.log_survival(t)), 0, 500, points=KNOTS)[0]
    assert 1 - square / np.exp(lifetime.log_mean) == pytest.approx(gini, abs=1e-6)


def test_a_mixture_mixes_curves_at_onset_and_residual_curves_by_mean():
    mixture = br.Mixture([br.Weibull(2, 2), br.Gamma(2, 2)], [0.3, 0.7])

    def survival(t):
        return 0.3 * stats.weibull_min.sf(t, 2, scale=2) + 0.7 * stats.gamma.sf(t, 2, scale=2)

    mean, beyond = (integrate.quad(survival, start, np.inf)[0] for start in (0, 3))
    assert np.exp(mixture.log_mean) == pytest.approx(mean)
    assert np.exp(mixture.log_survival(3.0)) == pytest.approx(survival(3))
    assert np.exp(mixture.log_residual_survival(3.0)) == pytest.approx(beyond / mean)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: br.Weibull(-1, 2), "shape .* above 0"),
        (lambda: br.LogLogistic(0.9, 2), "shape .* above 1"),
        (lambda: br.Gamma(2, np.inf), "scale .* finite"),
        (lambda: br.Gamma(2, 1, mean=2), "either its scale or its mean"),
        (lambda: br.Flexible([2, 1], [0, 0]), "increasing"),
        (lambda: br.Mixture([br.Gamma(2, 1)] * 2, [0.5, 0.6]), "sum to 1"),
    ],
)
def test_impossible_parameters_are_refused(make, message):
    with pytest.raises(br.DataError, match=message):
        make()
