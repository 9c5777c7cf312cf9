"""The log-logistic family."""

from bayesresid.families.builtin import BuiltIn
from bayesresid.families.kernel import Formulas
from bayesresid.numerics.dual import Dual, formula
from bayesresid.numerics.special import lgamma, log, log_beta_cdf, softplus


@formula
def log_mean(beta: Dual, _: Dual) -> Dual:
    return lgamma(1 + 1 / beta) + lgamma((beta - 1) / beta)


@formula
def gini(beta: Dual, _: Dual) -> Dual:
    return 1 / beta


@formula
def log_density(z: Dual, beta: Dual, _: Dual) -> Dual:
    return log(beta) - softplus(beta * z) - softplus(-beta * z)


@formula
def log_survival(z: Dual, beta: Dual, _: Dual) -> Dual:
    return -softplus(beta * z)


@formula
def log_residual(z: Dual, beta: Dual, _: Dual, u: Dual) -> Dual:
    return log_beta_cdf((beta - 1) / beta, 1 / beta, -beta * z)


class LogLogistic(BuiltIn):
    """S(t) = 1 / (1 + (t/α)^β), with shape β > 1 and scale α, the median. The tail is heavy.

    The mean α (π/β) / sin(π/β) is finite only for β > 1, and R(t) = I(S(t); 1 − 1/β, 1/β), the
    regularised incomplete beta function.

    >>> float(LogLogistic(shape=4, scale=3).gini.round(6))
    0.25
    """

    name = "loglogistic"
    formulas = Formulas(log_mean, gini, log_density, log_survival, log_residual, lowest_shape=1.0)
