"""The flexible family: a hazard that is free at each of many knots."""

from functools import cached_property

import numpy as np

from bayesresid.errors import DataError
from bayesresid.families.kernel import LOG_MEAN
from bayesresid.families.lifetime import Lifetime
from bayesresid.families.piecewise import piecewise_batch
from bayesresid.numerics.arrays import Array, is_symbolic, log1mexp, namespace


class Flexible(Lifetime):
    """The hazard is exp(log_hazard) at the knots, and 1/hazard is linear between them.

    Before the first knot and after the last it is constant. With enough knots it follows any
    shape. `fit` places them, and smooths the log hazard with a Gaussian process about a Weibull
    trend (docs/priors.md).

    >>> float(Flexible(knots=[1, 2], log_hazard=np.log([1, 1 / 2])).log_survival(4).round(4))
    -2.6931
    """

    name = "flexible"
    vector_parameters = ("knots", "log_hazard")
    knots: Array
    log_hazard: Array

    def __init__(self, knots: Array, log_hazard: Array) -> None:
        if not is_symbolic(knots) and not np.all(np.diff(knots, prepend=0) > 0):
            raise DataError("The knots of a flexible lifetime must be positive and increasing.")
        self._adopt({"knots": knots, "log_hazard": log_hazard})
        if not self.symbolic and self.knots.shape[-1:] != self.log_hazard.shape[-1:]:
            raise DataError("A flexible lifetime needs one log hazard for each knot.")

    @cached_property
    def log_mean(self) -> Array:  # type: ignore[override]
        return self.log_term(LOG_MEAN, 0.0)

    @property
    def logit_gini(self) -> Array:
        """1 − G is the mean of the shorter of two lifetimes over μ, and that doubles the hazard."""
        shorter = self.restore({"knots": self.knots, "log_hazard": self.log_hazard + np.log(2)})
        log_rest = shorter.log_mean - self.log_mean
        return log1mexp(log_rest) - log_rest

    def log_term(self, term: Array, log_time: Array) -> Array:
        if self.symbolic or is_symbolic(term, log_time):
            return self._graph(term, log_time)
        batch = np.broadcast_shapes(self.knots.shape[:-1], self.log_hazard.shape[:-1])
        shape = np.broadcast_shapes(batch, np.shape(term), np.shape(log_time))
        if 0 in shape:
            return np.empty(shape)
        # A distribution that is constant along the last axis is worked out once for all of it.
        lead = (*shape[:-1], 1) if batch[-1:] in ((), (1,)) else shape

        def rows(array: Array, full: tuple[int, ...], kind: type) -> np.ndarray:
            copy: np.ndarray = np.array(np.broadcast_to(array, full), kind, order="C")
            return copy.reshape(int(np.prod(lead)), -1)

        vectors = [
            rows(each, (*lead, each.shape[-1]), float) for each in (self.knots, self.log_hazard)
        ]
        points = rows(term, shape, np.int64), rows(log_time, shape, float)
        return piecewise_batch(*vectors, *points).reshape(shape)

    def _graph(self, term: Array, log_time: Array) -> Array:
        from bayesresid.families.ops import PiecewiseKernel

        pt = namespace(self.knots, self.log_hazard, term, log_time)
        # PyMC pads parameters with broadcast axes on the left.
        knots, log_hazard = (
            pt.specify_broadcastable(each, *range(each.ndim - 1)).ravel()
            for each in map(pt.as_tensor, (self.knots, self.log_hazard))
        )
        term, log_time = pt.broadcast_arrays(term, log_time)
        flat = log_time.ravel().astype("float64")
        values = PiecewiseKernel()(knots, log_hazard, term.ravel(), flat)[0]
        return values.reshape(log_time.shape) if log_time.ndim else values[0]
