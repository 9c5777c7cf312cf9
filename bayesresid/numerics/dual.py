"""Dual numbers for Numba: a value that carries three partial derivatives.

A formula written with ordinary operators on these numbers yields its own gradient, so no
derivative of a family is written by hand. A number is one four-lane machine vector.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

type Dual = Any  # exists only inside compiled code

_VECTOR = ir.VectorType(ir.DoubleType(), 4)

#: Decorator for scalar formulas. They are only called from compiled code.
formula = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
#: The same, for a small function in a hot loop.
inlined = numba.njit(
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
)


class _DualType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Dual")


_dual = _DualType()


@register_model(_DualType)
class _DualModel(models.PrimitiveModel):
    def __init__(self, manager: Any, dual_type: Any) -> None:
        super().__init__(manager, dual_type, _VECTOR)


def _index(lane: int) -> ir.Constant:
    return ir.Constant(ir.IntType(32), lane)


def _pack(builder: Any, lanes: Any) -> Any:
    vector = ir.Constant(_VECTOR, [0.0] * 4)
    for lane, number in enumerate(lanes):
        vector = builder.insert_element(vector, number, _index(lane))
    return vector


def _value(builder: Any, vector: Any) -> Any:
    return builder.extract_element(vector, _index(0))


def _spread(builder: Any, vector: Any) -> Any:
    return _pack(builder, [_value(builder, vector)] * 4)


def _with_value(builder: Any, vector: Any, number: Any) -> Any:
    return builder.insert_element(vector, number, _index(0))


@intrinsic
def dual(_: Any, value: Any, first: Any, second: Any, third: Any) -> Any:
    """A number from its value and its three partial derivatives."""
    return _dual(*[types.float64] * 4), lambda _, builder, __, lanes: _pack(builder, lanes)


@intrinsic
def lane(_: Any, x: Any, which: Any) -> Any:
    """The value (lane 0) or a partial derivative (lanes 1 to 3)."""
    return types.float64(x, types.int32), lambda _, builder, __, a: builder.extract_element(*a)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The number at `index` in a contiguous array whose last axis holds the four lanes."""

    def generate(context: Any, builder: Any, __: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        vectors = builder.bitcast(data, _VECTOR.as_pointer())
        return builder.load(builder.gep(vectors, [args[1]]), align=8)

    return _dual(array, types.intp), generate


@intrinsic
def chain(_: Any, x: Any, result: Any, slope: Any) -> Any:
    """f(x), given the value and the slope of f at x: the chain rule."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        vector, result, slope = args
        return _with_value(builder, builder.fmul(vector, _pack(builder, [slope] * 4)), result)

    return _dual(x, types.float64, types.float64), generate


def _product(builder: Any, x: Any, y: Any) -> Any:
    scaled = builder.fmul(x, _spread(builder, y))
    slopes = builder.fadd(scaled, builder.fmul(y, _spread(builder, x)))
    return _with_value(builder, slopes, _value(builder, scaled))


def _quotient(builder: Any, x: Any, y: Any) -> Any:
    inverse = builder.fdiv(ir.Constant(ir.DoubleType(), 1.0), _value(builder, y))
    ratio = builder.fmul(_value(builder, x), inverse)
    slopes = builder.fsub(x, builder.fmul(y, _pack(builder, [ratio] * 4)))
    return _with_value(builder, builder.fmul(slopes, _pack(builder, [inverse] * 4)), ratio)


def _define(operators: list[Any], rule: Callable[..., Any], result: Any = _dual) -> None:
    """Give `operators` a meaning for two duals, and for a dual beside a plain number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        kinds = [kind if kind == _dual else types.float64 for kind in (left, right)]

        def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
            if rule is _product and types.float64 in kinds:
                return builder.fmul(
                    *[a if a.type == _VECTOR else _pack(builder, [a] * 4) for a in args]
                )
            return rule(builder, *[a if a.type == _VECTOR else _pack(builder, [a]) for a in args])

        return result(*kinds), generate

    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda left, right: apply(left, right)) if _dual in (left, right) else None

    for each in operators:
        overload(each)(choose)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, x, y: builder.fcmp_ordered(sign, _value(builder, x), _value(builder, y))


_define([operator.add, operator.iadd], lambda builder, x, y: builder.fadd(x, y))
_define([operator.sub, operator.isub], lambda builder, x, y: builder.fsub(x, y))
_define([operator.mul, operator.imul], _product)
_define([operator.truediv], _quotient)
_define([operator.lt], _comparison("<"), types.boolean)
_define([operator.gt], _comparison(">"), types.boolean)


@overload(operator.neg)
def _negate(x):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    return (lambda x: x * -1.0) if x == _dual else None


@formula
def constant(number: float) -> Dual:
    return dual(number, 0.0, 0.0, 0.0)


@formula
def size(x: Dual) -> float:
    """Magnitude over all lanes: a series must run until its derivatives have settled too."""
    return abs(lane(x, 0)) + abs(lane(x, 1)) + abs(lane(x, 2)) + abs(lane(x, 3))
