"""Write an ONNX graph as arithmetic on its values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import nnexp

OPSETS = {"": 20, "ai.onnx.ml": 3}  # 20 brought the operators on text
CONDITIONS = {"And", "Equal", "Greater", "IsNaN", "Less", "Not", "Or", "RegexFullMatch"}


class NotConvertibleError(Exception):
    """Its message names the part of the model."""


def _operator(kind: str) -> Callable[[Value, Any], Value]:
    return lambda value, other: value.op(kind, other)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of rows × columns. Text has the dtype `object`."""

    graph: Graph
    name: str
    dtype: Any

    def op(self, kind: str, *others: Any, **attributes: Any) -> Value:
        """Those of `others` that are not values become constants of this one's dtype."""
        operands = [self.graph.constant(it, self.dtype) for it in others]
        dtype = np.bool_ if kind in CONDITIONS else self.dtype
        return self.graph.node(kind, [self, *operands], dtype, **attributes)

    __add__ = _operator("Add")
    __sub__ = _operator("Sub")
    __mul__ = _operator("Mul")
    __truediv__ = _operator("Div")  # of whole numbers, it drops the remainder
    __gt__ = _operator("Greater")
    __lt__ = _operator("Less")
    __and__ = _operator("And")
    __or__ = _operator("Or")

    def __abs__(self) -> Value:
        return self.op("Abs")

    def cast(self, dtype: Any) -> Value:
        if dtype == self.dtype:
            return self
        return self.graph.node("Cast", [self], dtype, to=_element_type(dtype))

    def replaced(self, condition: Value, other: Any) -> Value:
        other = self.graph.constant(other, self.dtype)
        return self.graph.node("Where", [condition, other, self], self.dtype)

    def clipped(self, low: Any, high: Any) -> Value:
        return self.op("Max", low).op("Min", high)

    def take(self, places: Any, axis: int = 1) -> Value:
        return self.op("Gather", self.graph.constant(places, np.int64), axis=axis)

    def across(self, reduction: str) -> Value:
        """Such as each row's `ReduceSum`."""
        return self.op(reduction, self.graph.constant([1], np.int64))

    def is_among(self, numbers: Sequence[float]) -> Value:
        """As far as float32 tells them apart, in which they were given."""
        cells = self.cast(np.float32).op("Unsqueeze", self.graph.constant([1], np.int64))
        hits = cells.op("Equal", np.reshape(numbers, (-1, 1))).cast(np.float32)
        return hits.op("ReduceSum", self.graph.constant([1], np.int64), keepdims=0) > 0

    def refusing(self, is_bad: Value, message: str) -> Value:
        """ONNX cannot raise an error, but a runtime names the node whose index is out of range."""
        index = is_bad.cast(np.float32).op("ReduceSum", keepdims=0).cast(np.int64)
        alone = self.op("Unsqueeze", self.graph.constant([0], np.int64))
        return alone.op("Gather", index, name=message)


class Graph:
    def __init__(self, columns: Sequence[str]) -> None:
        self._columns, self._numbers = set(columns), count()
        self._proto = onnx.GraphProto(name="nnexp")

    def input(self, name: str, dtype: Any, width: int = 1) -> Value:
        self._proto.input.append(_declared(name, dtype, ["rows", width]))
        return Value(self, name, dtype)

    def output(self, name: str, value: Value, *shape: int | str) -> None:
        name = self._free(name)
        self._proto.node.append(helper.make_node("Identity", [value.name], [name]))
        self._proto.output.append(_declared(name, value.dtype, ["rows", *shape]))

    def constant(self, given: Any, dtype: Any) -> Value:
        if isinstance(given, Value):
            return given
        name = self._new_name()
        self._proto.initializer.append(numpy_helper.from_array(np.asarray(given, dtype), name))
        return Value(self, name, dtype)

    def node(self, kind: str, inputs: Sequence[Value], dtype: Any, **attributes: Any) -> Value:
        outputs = [self._new_name() for _ in range(2 if kind == "StringSplit" else 1)]
        names = [it.name for it in inputs]
        self._proto.node.append(helper.make_node(kind, names, outputs, **attributes))
        return Value(self, outputs[0], dtype)

    def include(self, model: onnx.ModelProto, X: Value) -> list[Value]:
        """The outputs of another model, with `X` as its input."""
        part = onnx.compose.add_prefix_graph(model.graph, f"{self._new_name()}/")
        self._proto.node.append(helper.make_node("Identity", [X.name], [part.input[0].name]))
        self._proto.node.extend(part.node)
        self._proto.initializer.extend(part.initializer)
        types = {it.name: it.type.tensor_type.elem_type for it in part.output}
        return [Value(self, name, helper.tensor_dtype_to_np_dtype(types[name])) for name in types]

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid(*it) for it in OPSETS.items()]
        return helper.make_model_gen_version(
            self._proto,
            opset_imports=opsets,
            producer_name="nnexp",
            producer_version=nnexp.__version__,
        )

    def _new_name(self) -> str:
        return self._free(f"t{next(self._numbers)}")

    def _free(self, name: str) -> str:
        return self._free(f"{name}_") if name in self._columns else name


def joined(parts: Sequence[Value]) -> Value:
    """Side by side. Parts of different dtypes all become float64."""
    if len({it.dtype for it in parts}) > 1:
        parts = [it.cast(np.float64) for it in parts]
    return parts[0].op("Concat", *parts[1:], axis=1)


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, dtype: Any, shape: list[str | int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)
