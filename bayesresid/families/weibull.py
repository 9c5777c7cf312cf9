"""The Weibull family."""

import math

from bayesresid.families.builtin import BuiltIn
from bayesresid.families.kernel import Formulas
from bayesresid.numerics.dual import Dual, formula
from bayesresid.numerics.special import exp, lgamma, log, log_gamma_tail


@formula
def log_mean(k: Dual, _: Dual) -> Dual:
    return lgamma(1 + 1 / k)


@formula
def gini(k: Dual, _: Dual) -> Dual:
    return 1 - exp(-math.log(2) / k)


@formula
def log_density(z: Dual, k: Dual, _: Dual) -> Dual:
    return log(k) + k * z - exp(k * z)


@formula
def log_survival(z: Dual, k: Dual, _: Dual) -> Dual:
    return -exp(k * z)


@formula
def log_residual(z: Dual, k: Dual, _: Dual, u: Dual) -> Dual:
    return log_gamma_tail(1 / k, k * z)


class Weibull(BuiltIn):
    """S(t) = exp(−(t/λ)ᵏ), with shape k and scale λ. The hazard rises if k > 1.

    The mean is λ Γ(1 + 1/k), and R(t) = Q(1/k, (t/λ)ᵏ), the regularised upper incomplete gamma
    function.

    >>> float(Weibull(shape=2, scale=2).log_survival(4).round(6))
    -4.0
    """

    name = "weibull"
    formulas = Formulas(log_mean, gini, log_density, log_survival, log_residual)
