"""What a user's activation calls in place of the C library, so that its loop can be vectorised.

Unlike `elementary`, these take any number. They are right to a few units in the last place.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from nnexp.engine import elementary
from nnexp.engine.compilation import OPTIONS, Real, kernel
from nnexp.engine.elementary import SQRT_2, by_precision
from nnexp.engine.native import polynomial

ARCTAN_SERIES = tuple((-1) ** k / (2 * k + 1) for k in range(19, -1, -1))


@kernel
def exp(x: Real) -> Real:
    root = elementary.exp(type(x)(0.5) * x)  # squared, it reaches both ends of the range
    return root * root


@kernel
def expm1(x: Real) -> Real:
    return elementary.expm1(x) if x < type(x)(40) else exp(x)


@kernel
def log(x: Real) -> Real:
    real = type(x)
    # Away from both ends of the range, where 2**-n is no normal number.
    shift = real(64) if x < real(1e-30) else real(-64) if x > real(1e30) else real(0)
    shifted = x * elementary.power_of_two(shift)
    n = elementary.nearest_exponent(shifted)
    excess = shifted * elementary.power_of_two(-n) - real(1)
    ordinary = elementary.log_from_parts(n - shift, excess)
    special = real(-math.inf) if x == real(0) else x if x > real(0) else real(math.nan)
    return ordinary if real(0) < x < real(math.inf) else special


@kernel
def log1p(x: Real) -> Real:
    real = type(x)
    total = real(1) + x
    lost = (x - (total - real(1))) / total  # what rounding the sum took from the result
    return log(total) + (lost if real(0) < total < real(math.inf) else real(0))


@kernel
def arctan(x: Real) -> Real:
    """From the nearest of 0, 45 and 90 degrees, where the series is short."""
    real, size = type(x), abs(x)
    if size > real(SQRT_2 + 1):
        angle, rise, run = real(math.pi / 2), real(-1), size
    elif size > real(SQRT_2 - 1):
        angle, rise, run = real(math.pi / 4), size - real(1), size + real(1)
    else:
        angle, rise, run = real(0), size, real(1)
    t = rise / run
    series = by_precision(
        x, polynomial(t * t, ARCTAN_SERIES[-9:]), polynomial(t * t, ARCTAN_SERIES)
    )
    return np.copysign(angle + t * series, x)


def _on_floats(vectorisable: Callable[[Real], Real], original: Any) -> Any:
    """A function that is `original`, except when compiled for a single float."""

    def function(*arguments: Any, **keywords: Any) -> Any:
        return original(*arguments, **keywords)

    @overload(function, jit_options=OPTIONS | {"forceinline": True})
    def _compiled(*arguments):  # type: ignore[no-untyped-def]
        is_float = len(arguments) == 1 and isinstance(arguments[0], types.Float)
        chosen = vectorisable if is_float else original
        return lambda *arguments: chosen(*arguments)

    return function


def _substitutes() -> dict[int, Any]:
    """By the `id` of what they replace: each function, and the modules that hold them."""
    found: dict[int, Any] = {}
    functions = {f.__name__: f for f in (exp, expm1, log, log1p, arctan, elementary.tanh)}
    for module in (np, math):
        found[id(module)] = stand_in = ModuleType(module.__name__)
        vars(stand_in).update(vars(module))
        for name, function in (functions | {"atan": arctan}).items():
            if original := vars(module).get(name):
                found[id(original)] = vars(stand_in)[name] = _on_floats(function, original)
    return found


SUBSTITUTES = _substitutes()
