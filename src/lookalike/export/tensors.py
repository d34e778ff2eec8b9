"""Stand-ins for arrays: NumPy code that is run on them adds its steps to an ONNX graph.

They offer only the part of NumPy that the tasks use, with NumPy's own rules for types. Anything else raises.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partialmethod
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from lookalike.models.graphs import OPSET, Graph, ints

Array: TypeAlias = Any
"""A `Tensor`, a NumPy array or a number."""

_LARGEST_SHAPE = 8  # numbers. Larger constants cannot decide a shape


class Trace(Graph):
    """A graph that knows the type of each value."""

    def constant(self, value: Array, dtype: DTypeLike | None = None) -> Array:
        """A tensor stays one."""
        if isinstance(value, Tensor):
            return value.astype(dtype or value.dtype)
        stored = numpy_helper.from_array(np.asarray(value, dtype), f"constant{len(self.constants)}")
        self.constants.append(stored)
        return Tensor(self, stored.name, helper.make_tensor_type_proto(stored.data_type, stored.dims), stored)

    def declared(self, name: str, dtype: DTypeLike, shape: Sequence[int | str | None]) -> Array:
        """An input, or a value whose shape ONNX cannot infer."""
        return Tensor(self, name, helper.make_tensor_type_proto(_onnx_type(dtype), shape))

    def call(self, kind: str, *inputs: Array, count: int = 1, **attributes: Any) -> Array:
        """Add a node, and return its output, or a list of `count` outputs."""
        tensors, names = list(map(self.constant, inputs)), [f"{kind}{len(self.nodes)}.{n}" for n in range(count)]
        self.op(kind, *(tensor.name for tensor in tensors), outputs=names, **attributes)
        small = {t.name: t.stored for t in tensors if t.stored and t.size <= _LARGEST_SHAPE}
        types = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(kind, OPSET), self.nodes[-1], {t.name: t.type for t in tensors}, small
        )
        outputs = [Tensor(self, name, types[name]) for name in names]
        return outputs if count > 1 else outputs[0]


class Tensor(NDArrayOperatorsMixin):
    def __init__(self, trace: Trace, name: str, type: onnx.TypeProto, stored: onnx.TensorProto | None = None) -> None:
        self.trace, self.name, self.type, self.stored = trace, name, type, stored
        self.dtype = helper.tensor_dtype_to_np_dtype(type.tensor_type.elem_type)
        self.ndim = len(type.tensor_type.shape.dim)

    @cached_property
    def shape(self) -> tuple[Array, ...]:
        """A side that depends on the picture is itself a tensor."""
        return tuple(
            side.dim_value if side.HasField("dim_value") else self.trace.call("Shape", self)[axis]
            for axis, side in enumerate(self.type.tensor_type.shape.dim)
        )

    @property
    def size(self) -> Array:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def __array__(self, *_: object, **__: object) -> Any:
        raise TypeError("A traced value is not known until the graph runs, so it cannot be an array or a condition.")

    __bool__ = __array__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Array) -> Array:
        if ufunc in _COMPOSED:
            return _COMPOSED[ufunc](*inputs)
        given = [getattr(each, "dtype", int if isinstance(each, int) else float) for each in inputs]
        return self.trace.call(
            _OPERATORS[ufunc], *map(self.trace.constant, inputs, ufunc.resolve_dtypes((*given, None)))
        )

    def __array_function__(self, function: Callable[..., Any], _: object, arguments: Any, keywords: Any) -> Array:
        return _FUNCTIONS[function](self.trace, *arguments, **keywords)

    def __getitem__(self, key: Any) -> Array:
        keys, call = key if isinstance(key, tuple) else (key,), self.trace.call
        if len(keys) == 2 and all(isinstance(each, Tensor | np.ndarray) for each in keys):
            rows, columns = keys
            return call("GatherND", self, np.stack([rows + 0 * columns, columns + 0 * rows], -1))
        result, axis = self, 0
        for each in keys:
            if each is Ellipsis:
                axis += self.ndim - sum(other is not None for other in keys) + 1
            elif each is None:
                result, axis = call("Unsqueeze", result, ints(axis)), axis + 1
            elif isinstance(each, slice):
                given = (each.start, 0), (each.stop, 2**62), (axis, 0), (each.step, 1)
                bounds = [_vector([usual if bound is None else bound]) for bound, usual in given]
                result, axis = call("Slice", result, *bounds), axis + 1
            elif getattr(each, "dtype", int) == np.bool_:
                result, axis = call("Compress", result, each, axis=axis), axis + 1
            else:
                result, axis = call("Gather", result, each, axis=axis), axis + getattr(each, "ndim", 0)
        return result

    def astype(self, dtype: DTypeLike) -> Array:
        return self if self.dtype == dtype else self.trace.call("Cast", self, to=_onnx_type(dtype))

    def reshape(self, *sides: Array) -> Array:
        result = self.trace.call("Reshape", self, _vector(sides))
        if not any(isinstance(side, Tensor) for side in sides):
            return result
        known = [None if isinstance(side, Tensor) or side < 0 else side for side in sides]
        return self.trace.declared(result.name, self.dtype, known)

    def ravel(self) -> Array:
        return self.reshape(-1)

    def transpose(self, *axes: int) -> Array:
        return self.trace.call("Transpose", self, perm=axes or range(self.ndim)[::-1])

    T = property(transpose)

    def clip(self, low: Array, high: Array = None) -> Array:
        return np.maximum(self, low) if high is None else np.minimum(np.maximum(self, low), high)

    def round(self, decimals: int) -> Array:
        return np.rint(self * 10**decimals) / 10**decimals

    def _reduced(self, kind: str, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Array:
        axes = [] if axis is None else [np.atleast_1d(axis)]
        return self.trace.call(kind, self.astype(int) if self.dtype == bool else self, *axes, keepdims=keepdims)

    def _position(self, kind: str, axis: int = 0) -> Array:
        return self.trace.call(kind, self, axis=axis, keepdims=False)

    sum = partialmethod(_reduced, "ReduceSum")
    mean = partialmethod(_reduced, "ReduceMean")
    min = partialmethod(_reduced, "ReduceMin")
    max = partialmethod(_reduced, "ReduceMax")
    argmin = partialmethod(_position, "ArgMin")
    argmax = partialmethod(_position, "ArgMax")


def arange(stop: Array) -> Array:
    """NumPy's own cannot be given a tensor."""
    return stop.trace.call("Range", 0, stop, 1) if isinstance(stop, Tensor) else np.arange(stop)


def provided(condition: Array, value: Array, failure: str) -> Array:
    """The value, from a node that fails unless the condition holds. Runtimes put the node's name in their errors."""
    result = value[None][np.where(condition, 0, 1)]
    value.trace.nodes[-1].name = failure
    return result


def _onnx_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _vector(numbers: Sequence[Array]) -> Array:
    return np.stack(numbers) if any(isinstance(number, Tensor) for number in numbers) else ints(*numbers)


def _of_one_type(trace: Trace, values: Sequence[Array]) -> list[Array]:
    dtype = np.result_type(*(getattr(value, "dtype", value) for value in values))
    return [trace.constant(value, dtype) for value in values]


def _concatenate(trace: Trace, values: Sequence[Array], axis: int = 0) -> Array:
    return trace.call("Concat", *_of_one_type(trace, values), axis=axis)


def _stack(trace: Trace, values: Sequence[Array], axis: int = 0) -> Array:
    return _concatenate(trace, [trace.call("Unsqueeze", value, ints(axis)) for value in values], axis)


def _sorted(trace: Trace, values: Array, axis: int = -1, kind: str = "stable") -> list[Array]:
    """The values, and their positions."""
    sides = [side if isinstance(side, int) else None for side in values.shape]
    outputs = trace.call("TopK", values, _vector([values.shape[axis]]), count=2, axis=axis, largest=False)
    return [trace.declared(output.name, output.dtype, sides) for output in outputs]


def _unique(trace: Trace, values: Array, return_inverse: bool) -> tuple[Array, Array]:
    found, _, inverse = trace.call("Unique", values, count=3)
    return found, inverse.reshape(*values.shape)


def _interp(_: Trace, values: Array, knots: Array, levels: Array) -> Array:
    ramps = ((values[..., None] - np.array(knots)[:-1]) / np.diff(knots)).clip(0, 1)
    return levels[0] + (ramps * np.diff(levels)).sum(-1)


def _quantile(_: Trace, values: Array, share: float, axis: int) -> Array:
    ordered, place = np.sort(values, axis), share * (values.shape[axis] - 1)
    low, high = (np.take(ordered, whole(place).astype(int), axis) for whole in (np.floor, np.ceil))
    return low + (high - low) * (place - np.floor(place))


_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.floor_divide: "Div",  # of whole numbers that are not negative
    np.remainder: "Mod",
    np.power: "Pow",
    np.matmul: "MatMul",
    np.minimum: "Min",
    np.maximum: "Max",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.sin: "Sin",
    np.tanh: "Tanh",
    np.rint: "Round",
    np.floor: "Floor",
    np.ceil: "Ceil",
    np.equal: "Equal",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.invert: "Not",
}
_COMPOSED: dict[np.ufunc, Callable[..., Array]] = {
    np.isfinite: lambda values: abs(values) < np.inf,
    np.arctanh: lambda values: np.log((1 + values) / (1 - values)) / 2,
    np.logaddexp: lambda a, b: np.maximum(a, b) + np.log(1 + np.exp(-abs(a - b))),
}
_FUNCTIONS: dict[Callable[..., Any], Callable[..., Array]] = {
    np.where: lambda trace, condition, *values: trace.call("Where", condition, *_of_one_type(trace, values)),
    np.concatenate: _concatenate,
    np.dstack: lambda trace, values: _concatenate(trace, values, 2),
    np.stack: _stack,
    np.sort: lambda *arguments, **keywords: _sorted(*arguments, **keywords)[0],
    np.argsort: lambda *arguments, **keywords: _sorted(*arguments, **keywords)[1],
    np.argpartition: lambda trace, values, kth, axis: _sorted(trace, values, axis)[1],
    np.take: lambda trace, values, positions, axis: trace.call("Gather", values, positions, axis=axis),
    np.take_along_axis: lambda trace, values, positions, axis: trace.call(
        "GatherElements", values, positions, axis=axis
    ),
    np.unique: _unique,
    np.interp: _interp,
    np.quantile: _quantile,
    np.linalg.norm: lambda _, values, axis, keepdims: np.sqrt((values * values).sum(axis, keepdims)),
}
