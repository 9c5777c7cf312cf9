"""The generalised gamma family."""

from bayesresid.families.builtin import BuiltIn
from bayesresid.families.kernel import Formulas
from bayesresid.numerics.arrays import Array
from bayesresid.numerics.dual import Dual, constant, formula
from bayesresid.numerics.special import exp, lgamma, log, log1mexp, log_beta_cdf, log_gamma_tail


@formula
def log_mean(k: Dual, a: Dual) -> Dual:
    return lgamma(a + 1 / k) - lgamma(a)


@formula
def gini(k: Dual, a: Dual) -> Dual:
    return 2 * exp(log_beta_cdf(a, a + 1 / k, constant(0.0))) - 1


@formula
def log_density(z: Dual, k: Dual, a: Dual) -> Dual:
    return log(k) + a * k * z - exp(k * z) - lgamma(a)


@formula
def log_survival(z: Dual, k: Dual, a: Dual) -> Dual:
    return log_gamma_tail(a, k * z)


@formula
def log_residual(z: Dual, k: Dual, a: Dual, u: Dual) -> Dual:
    spent = u + log_gamma_tail(a, k * z)
    x = exp(k * z)
    if x > 1e5 + 10 * (a + 1 / k):
        # The difference below has cancelled; this is its expansion in 1/x.
        return spent - log(k * (x + 2 - a - 1 / k))
    biased = log_gamma_tail(a + 1 / k, k * z)
    return biased + log1mexp(spent - biased)


class GeneralizedGamma(BuiltIn):
    """Stacy's (1962) family: (T/θ)ᵏ is Gamma(a, 1), with shape k, order a and scale θ.

    It is the Weibull at a = 1 and the gamma at k = 1, and tends to the log-normal as a grows.
    With k > 0 the mean μ = θ Γ(a + 1/k) / Γ(a) is always finite, and with x = (t/θ)ᵏ,
    R(t) = Q(a + 1/k, x) − (t/μ) Q(a, x).

    >>> float(GeneralizedGamma(shape=2, order=1, scale=2).log_survival(4).round(6))
    -4.0
    """

    name = "gengamma"
    formulas = Formulas(log_mean, gini, log_density, log_survival, log_residual)
    shapes = 2

    def __init__(
        self, shape: Array, order: Array, scale: Array = None, *, mean: Array = None
    ) -> None:
        self._set(scale, mean, shape=shape, order=order)
