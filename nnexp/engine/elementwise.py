"""Turn an optimizer that treats every weight alike into one loop, by recording what it does.

Array expressions allocate a temporary for each line, which takes several times as long.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nnexp.engine.parts import Function, with_scope
from nnexp.engine.substitutes import SUBSTITUTES

ARRAYS = ("weights[0, i]", "gradients[0, i]", "memory[0, 0, i]", "memory[1, 0, i]")
MATH_FUNCTIONS = ("sqrt", "pow", "exp", "log", "log1p", "cos", "sin", "tanh")


@dataclass
class _Code:
    once: list[str] = field(default_factory=list)
    for_each_weight: list[str] = field(default_factory=list)
    names: dict[str, Any] = field(default_factory=dict)

    def value(self, expression: str, is_array: bool) -> _Value:
        name = f"value_{len(self.once) + len(self.for_each_weight)}"
        (self.for_each_weight if is_array else self.once).append(f"{name} = {expression}")
        return _Value(self, name, is_array)

    def name_of(self, operand: Any, in_array: bool) -> str:
        """As in NumPy, a number takes the precision of the array that it meets."""
        if not isinstance(operand, _Value):
            constant = f"constant_{len(self.names)}"
            self.names[constant] = np.asarray(operand).reshape(()).item()
            operand = _Value(self, constant, is_array=False)
        if in_array and not operand.is_array:
            operand = self.value(f"real({operand.name})", is_array=False)
        return str(operand.name)

    def call(self, template: str, operands: Iterable[Any]) -> _Value:
        is_array = any(isinstance(it, _Value) and it.is_array for it in operands)
        names = [self.name_of(it, is_array) for it in operands]
        return self.value(template.format(*names), is_array)


class _Value(NDArrayOperatorsMixin):
    """Stands for an array or a number. Whatever is not done element by element raises."""

    def __init__(self, code: _Code, name: str, is_array: bool) -> None:
        self.code, self.name, self.is_array = code, name, is_array

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> _Value:
        if method != "__call__" or ufunc.signature or ufunc.nout != 1:
            raise TypeError
        self.code.names[ufunc.__name__] = SUBSTITUTES.get(id(ufunc), ufunc)
        result = self.code.call(f"{ufunc.__name__}({', '.join(['{}'] * ufunc.nin)})", inputs)
        if out is None or not out[0].is_array:
            return result
        out[0][...] = result
        return out[0]  # type: ignore[no-any-return]

    def __array_function__(self, function: Any, _: Any, operands: Any, keywords: Any) -> _Value:
        if keywords or len(operands) != 3:
            raise TypeError
        templates = {np.where: "{1} if {0} else {2}", np.clip: "min(max({0}, {1}), {2})"}
        return self.code.call(templates[function], operands)

    def __setitem__(self, key: Any, value: Any) -> None:
        if key not in (..., slice(None)):
            raise TypeError
        self.name = self.code.name_of(value, in_array=True)

    def copy(self) -> _Value:
        return _Value(self.code, self.name, self.is_array)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError

    __bool__ = __repr__ = __array__ = _refuse


@dataclass
class _Memory:
    arrays: list[_Value]

    def __getitem__(self, index: int) -> _Value:
        return self.arrays[int(index)]

    def __setitem__(self, index: int, value: Any) -> None:
        self[index][...] = value


def as_one_loop(optimizer: Function, fixed: tuple[tuple[str, Any], ...], real: Any) -> Any:
    """A function of the engine's arguments, or None, as for one that takes a norm or branches."""
    try:
        # Twice, since a number that it draws at random would be recorded as a constant.
        code, again = (_record(optimizer, fixed) for _ in range(2))
    except Exception:
        return None
    if code != again:
        return None
    lines = [*code.once, "for i in range(weights.shape[1]):"]
    lines += [f"    {line}" for line in code.for_each_weight]
    scope = code.names | {"real": real}
    header = "def take_step(weights, gradients, memory, rate, step, numbers):"
    exec("\n    ".join([header, *lines]), scope)
    return scope["take_step"]


def _with_numpy(function: Any) -> Any:
    """A copy that calls NumPy in place of `math`, `min` and `max`, which cannot be recorded."""
    # Of two arguments only, as a ufunc would take a third as the place for its result.
    extremes = {"min": lambda a, b: np.minimum(a, b), "max": lambda a, b: np.maximum(a, b)}
    scope = extremes | function.__globals__
    ufuncs = {name: getattr(np, name) for name in MATH_FUNCTIONS}
    replacements = {id(getattr(math, name)): ufunc for name, ufunc in ufuncs.items()}
    replacements[id(math)] = SimpleNamespace(vars(math) | ufuncs)
    return with_scope(function, {name: replacements.get(id(it), it) for name, it in scope.items()})


def _record(optimizer: Function, fixed: tuple[tuple[str, Any], ...]) -> _Code:
    code = _Code()
    weights, gradients, *memory = (code.value(place, is_array=True) for place in ARRAYS)
    numbered = [name for name, value in fixed if value is ...]
    keywords = dict(fixed) | {
        name: _Value(code, f"numbers[{at}]", is_array=False) for at, name in enumerate(numbered)
    }
    rate, step = (_Value(code, name, is_array=False) for name in ("rate", "step"))
    _with_numpy(optimizer)(weights, gradients, _Memory(memory), rate, step, **keywords)
    for place, array in zip(ARRAYS, (weights, gradients, *memory), strict=True):
        if array is not gradients:
            code.for_each_weight.append(f"{place} = {array.name}")
    return code
