"""The exponential family."""

from bayesresid.families.builtin import BuiltIn
from bayesresid.families.weibull import Weibull
from bayesresid.numerics.arrays import Array


class Exponential(BuiltIn):
    """S(t) = exp(−t/μ): a Weibull of shape 1, whose residual times are distributed like T.

    >>> float(Exponential(mean=2).log_residual_survival(3).round(6))
    -1.5
    """

    name = "exponential"
    formulas = Weibull.formulas
    shapes = 0

    def __init__(self, scale: Array = None, *, mean: Array = None) -> None:
        self._set(scale, mean)
