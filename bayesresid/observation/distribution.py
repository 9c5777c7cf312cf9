"""The observed time as a PyMC distribution."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.continuous import PositiveContinuous
from pymc.distributions.dist_math import check_icdf_value, check_parameters
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pymc.logprob.abstract import _icdf, _logccdf, _logcdf, _logprob
from pymc.pytensorf import normalize_rng_param
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.random.utils import normalize_size_param

from bayesresid.errors import DataError
from bayesresid.families.lifetime import RESIDUAL, Lifetime
from bayesresid.numerics.arrays import Array, is_symbolic, log1mexp
from bayesresid.observation.likelihood import SurvivalModel
from bayesresid.observation.rows import Rows


@dataclass(frozen=True, eq=False)
class _Layout:
    """Turns the flat inputs of a random variable back into a model and its rows."""

    template: Lifetime
    effects: tuple[str, ...]
    fields: tuple[str, ...]
    has_biased: bool

    @classmethod
    def pack(cls, model: SurvivalModel, rows: Rows) -> tuple["_Layout", list[Array]]:
        fields = replace(rows, log_time=None, weight=None).arrays
        inputs = [*model.lifetime.parameters.values(), *model.effects.values(), *fields.values()]
        return cls(model.lifetime, tuple(model.effects), tuple(fields), rows.has_biased), inputs

    def lifetime(self, inputs: Any) -> Lifetime:
        return self.template.with_parameters(
            dict(zip(self.template.parameters, inputs, strict=False))
        )

    def unpack(self, inputs: Any, log_time: Array) -> tuple[SurvivalModel, Rows]:
        rest = iter(inputs[len(self.template.parameters) :])
        model = SurvivalModel(self.lifetime(inputs), **{name: next(rest) for name in self.effects})
        fields = {name: next(rest) for name in self.fields}
        return model, Rows(log_time=log_time, has_biased=self.has_biased, **fields)

    @property
    def core_axes(self) -> list[str]:
        vectors = self.template.vector_parameters
        axes = [
            f"(v{k})" if name in vectors else "()"
            for k, name in enumerate(self.template.parameters)
        ]
        axes += [f"({name})" for name in self.effects]
        return axes + [f"({name},n)" if "predictors" in name else "()" for name in self.fields]


class ObservedTimeRV(SymbolicRandomVariable):
    name = "observed_time"
    _print_name = ("ObservedTime", "\\operatorname{ObservedTime}")
    _ndim_supp = 0
    layout: _Layout

    @classmethod
    def rv_op(cls, *inputs: Array, layout: _Layout, rng: Any = None, size: Any = None) -> Array:
        tensors = [pt.as_tensor(each) for each in inputs]
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        if rv_size_is_none(size):
            ndims = [0 if axes == "()" else axes.count(",") + 1 for axes in layout.core_axes]
            size = implicit_size_from_params(*tensors, ndims_params=ndims)
        # Fresh variables, because one tensor may serve as two parameters.
        inner = [each.type() for each in tensors]
        next_rng, uniform = pt.random.uniform(size=size, rng=rng, return_next_rng=True)
        op = cls(
            inputs=[rng, size, *inner],
            outputs=[next_rng, cls.from_uniform(layout, uniform, inner)],
            extended_signature=f"[rng],[size],{','.join(layout.core_axes)}->[rng],()",
        )
        op.layout = layout
        return op(rng, size, *tensors)

    def rebuild_rv(self, *inputs: Array, **kwargs: Any) -> Array:
        return self.rv_op(*inputs, layout=self.layout, **kwargs)

    @staticmethod
    def from_uniform(layout: _Layout, uniform: Array, inputs: list[Array]) -> Array:
        refusal = CheckAndRaise(NotImplementedError, "Only ForwardRecurrence has random draws.")
        return refusal(uniform, False)


class ForwardRecurrenceRV(ObservedTimeRV):
    name = "forward_recurrence"
    _print_name = ("ForwardRecurrence", "\\operatorname{ForwardRecurrence}")

    @staticmethod
    def from_uniform(layout: _Layout, uniform: Array, inputs: list[Array]) -> Array:
        return _ResidualQuantile(layout)(uniform, *inputs)


class ObservedTime(PositiveContinuous):
    """The recorded time of each row, under any design. Every estimator's model is built on it."""

    rv_type = ObservedTimeRV
    rv_op = ObservedTimeRV.rv_op

    @classmethod
    def dist(cls, model: SurvivalModel, rows: Rows, **kwargs: Any) -> Array:
        layout, inputs = _Layout.pack(model, rows)
        return super().dist(inputs, layout=layout, **kwargs)


class ForwardRecurrence(ObservedTime):
    """The residual lifetime of a prevalent case, with density S(t) / μ, and right censoring.

    `lifetime` is the distribution from onset, such as `Weibull(shape, scale)`, and its
    parameters may be random variables. Where `event` is 0 the time is censored, and contributes
    R(t). Draws and `logcdf` are those of the uncensored time.

    Exact zeros make the likelihood unbounded as μ → 0. If times are rounded to 0, move them to
    half the unit, or use `fit`, which reads them as intervals.

    >>> import pymc as pm
    >>> import bayesresid as br
    >>> with pm.Model() as model:
    ...     lifetime = br.Weibull(shape=pm.LogNormal("shape"), scale=pm.LogNormal("scale"))
    ...     residual = br.ForwardRecurrence("t", lifetime, event=[1, 0], observed=[0.7, 2.0])
    >>> model.observed_RVs
    [t]
    """

    rv_type = ForwardRecurrenceRV
    rv_op = ForwardRecurrenceRV.rv_op

    @classmethod
    def dist(cls, lifetime: Lifetime, event: Array = 1, **kwargs: Any) -> Array:  # type: ignore[override]
        if not isinstance(lifetime, Lifetime):
            raise DataError("The lifetime must be one of bayesresid's, such as br.Weibull(2, 3).")
        if not is_symbolic(event):
            event = np.asarray(event)
            if event.dtype.kind not in "biufO" or not np.isin(event, (0, 1)).all():
                raise DataError("event must be 1 for an observed event and 0 for a censored time.")
            event = event.astype(float)
        event = pt.as_tensor(event).astype("float64")
        rows = Rows(term=(RESIDUAL - event).astype("int64"), log_time=None, per_mean=event)
        return super().dist(SurvivalModel(lifetime), rows, **kwargs)


class _ResidualQuantile(Op):
    __props__ = ("layout",)

    def __init__(self, layout: _Layout) -> None:
        self.layout = layout

    def make_node(self, probability: Array, *inputs: Array) -> Apply:
        probability = pt.as_tensor(probability).astype("float64")
        return Apply(self, [probability, *inputs], [probability.type()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        times = self.layout.lifetime(inputs[1:]).residual_quantile(inputs[0])
        outputs[0][0] = np.asarray(times).reshape(inputs[0].shape)

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        return [shapes[0]]


@numba_funcify.register(_ResidualQuantile)
def _quantile_in_numba(op: Op, node: Apply, **kwargs: Any) -> Any:
    with warnings.catch_warnings():
        # One call serves a whole array, so the warning about slow object mode does not apply.
        warnings.filterwarnings("ignore", "Numba will use object mode")
        return generate_fallback_impl(op, node, **kwargs)


def _checked(value: Array, lifetime: Lifetime) -> Array:
    valid = ~pt.isnan(lifetime.log_term(RESIDUAL, lifetime.log_mean))
    return check_parameters(value, valid, msg="the lifetime's parameters are in range")


@_logprob.register(ObservedTimeRV)
def _log_likelihood(op: Any, values: Any, _: Any, __: Any, *inputs: Array, **kwargs: Any) -> Array:
    model, rows = op.layout.unpack(inputs, pt.log(values[0]))
    return model.log_likelihood(rows)


@_logprob.register(ForwardRecurrenceRV)
def _checked_log_likelihood(
    op: Any, values: Any, rng: Any, size: Any, *inputs: Array, **_: Any
) -> Array:
    (time,), event = values, inputs[-1]
    value = _log_likelihood(op, [pt.maximum(time, 0.0)], rng, size, *inputs)
    value = check_parameters(value, pt.eq(event * (1 - event), 0), msg="event is 0 or 1")
    return _checked(pt.where(time < 0, -np.inf, value), op.layout.lifetime(inputs))


@_logccdf.register(ForwardRecurrenceRV)
def _log_survival(op: Any, time: Array, _: Any, __: Any, *inputs: Array, **kwargs: Any) -> Array:
    lifetime = op.layout.lifetime(inputs)
    return _checked(lifetime.log_residual_survival(pt.maximum(time, 0.0)), lifetime)


@_logcdf.register(ForwardRecurrenceRV)
def _log_cdf(op: Any, time: Array, *inputs: Array, **kwargs: Any) -> Array:
    # At 0 the slope of log(1 − R) is infinite, and would turn a masked gradient into NaN.
    return pt.where(
        time > 0, log1mexp(_log_survival(op, pt.where(time > 0, time, 1.0), *inputs)), -np.inf
    )


@_icdf.register(ForwardRecurrenceRV)
def _quantile(op: Any, probability: Array, _: Any, __: Any, *inputs: Array, **kwargs: Any) -> Array:
    spread = pt.broadcast_arrays(probability, op.layout.lifetime(inputs).log_term(RESIDUAL, 0.0))[0]
    return check_icdf_value(_ResidualQuantile(op.layout)(spread, *inputs), probability)


@_support_point.register(ForwardRecurrenceRV)
def _typical_time(op: Any, rv: Array, _: Any, size: Any, *inputs: Array) -> Array:
    return pt.full(size, pt.exp(op.layout.lifetime(inputs).log_mean) / 2)
