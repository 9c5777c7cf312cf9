"""Write a formula once, and run it on NumPy arrays or build it as a PyTensor graph."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

type Array = Any  # a NumPy array, a number, or a PyTensor tensor


def is_symbolic(*arrays: Array) -> bool:
    # No tensor can exist before PyTensor is imported, so numbers never pay for that import.
    graph = sys.modules.get("pytensor.graph.basic")
    return graph is not None and any(isinstance(each, graph.Variable) for each in arrays)


def namespace(*arrays: Array) -> ModuleType:
    """`pytensor.tensor` if any argument is a tensor, otherwise `numpy`."""
    return sys.modules["pytensor.tensor"] if is_symbolic(*arrays) else np


def as_float(array: Array) -> Array:
    return array.astype("float64") if is_symbolic(array) else np.asarray(array, dtype=float)


def settle(array: Array) -> Array:
    """The numbers of a graph that has only constants; anything else as it is."""
    if not is_symbolic(array):
        return array
    from pytensor.compile.mode import Mode
    from pytensor.graph.basic import Constant
    from pytensor.graph.traversal import graph_inputs

    if all(isinstance(each, Constant) for each in graph_inputs([array])):
        with np.errstate(all="ignore"):
            return array.eval(mode=Mode(linker="py", optimizer=None))
    return array


def log(x: Array) -> Array:
    """The logarithm, for which 0 is an ordinary argument."""
    with np.errstate(divide="ignore"):
        return namespace(x).log(x)


def log1mexp(x: Array) -> Array:
    """log(1 − eˣ), for x ≤ 0."""
    if is_symbolic(x):
        return namespace(x).log1mexp(x)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(x > -0.7, np.log(-np.expm1(x)), np.log1p(-np.exp(x)))


def softplus(x: Array) -> Array:
    """log(1 + eˣ)."""
    return namespace(x).softplus(x) if is_symbolic(x) else np.logaddexp(0, x)


def logsumexp(terms: list[Array]) -> Array:
    """log Σ exp(term), elementwise over a short list of arrays that broadcast together."""
    xp = namespace(*terms)
    # The floor gives an all-impossible sum a finite gradient.
    top = -1e300
    for term in terms:
        top = xp.maximum(top, term)
    if is_symbolic(top):
        from pytensor.gradient import disconnected_grad

        top = disconnected_grad(top)
    return top + log(sum(xp.exp(xp.maximum(term, -1e300) - top) for term in terms))
