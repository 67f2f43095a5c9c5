"""Activation functions, each beside its derivative."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.ccallback import CFunc
from numba.core.errors import NumbaError

from nnexp.engine.compilation import IS_COMPILED, OPTIONS, Floats, Real, cache_on_disk, inlined
from nnexp.engine.elementary import exp, expm1

# A built-in's name, or the user's (function, derivative), each from one number z to one number.
Activation = str | tuple[Callable[[Any], Any], Callable[[Any], Any]]
# Given a flat z, fills a = g(z) and slopes = g'(z).
Activate = Callable[[Floats, Floats, Floats], None]


@inlined
def sigmoid(z: Real) -> tuple[Real, Real]:
    one = type(z)(1)
    a = one / (one + exp(-z))
    return a, a * (one - a)


@inlined
def tanh(z: Real) -> tuple[Real, Real]:
    real = type(z)
    e = expm1(real(-2) * abs(z))
    a = np.copysign(e / (e + real(2)), z)
    return a, real(1) - a * a


@inlined
def relu(z: Real) -> tuple[Real, Real]:
    real = type(z)
    return (real(0), real(0)) if z <= real(0) else (z, real(1))


@inlined
def leaky_relu(z: Real) -> tuple[Real, Real]:
    real = type(z)
    slope = real(1) if z > real(0) else real(0.01)
    return slope * z, slope


@inlined
def elu(z: Real) -> tuple[Real, Real]:
    real = type(z)
    below = expm1(-abs(z))
    return (z, real(1)) if z > real(0) else (below, below + real(1))


@inlined
def silu(z: Real) -> tuple[Real, Real]:
    gate, gate_slope = sigmoid(z)
    return z * gate, gate + z * gate_slope


@inlined
def identity(z: Real) -> tuple[Real, Real]:
    return z, type(z)(1)


ACTIVATIONS = {g.__name__: g for g in (sigmoid, tanh, relu, leaky_relu, elu, silu, identity)}


class _FunctionPointer(types.WrapperAddressProtocol):  # type: ignore[misc]
    """A compiled loop, passed by address so that one compiled engine serves every activation."""

    def __init__(self, compiled: CFunc, signature: Any) -> None:
        self._compiled = compiled
        self._signature = signature
        self._numba_type_ = types.FunctionType(signature)  # or Numba derives it on every call

    def __wrapper_address__(self) -> Any:
        return self._compiled.address

    def signature(self) -> Any:
        return self._signature


@lru_cache(maxsize=64)
def compile_activation(activation: Activation, dtype: np.dtype[Any]) -> Activate:
    """The loop that applies `activation` to arrays of `dtype`, for the engine to call."""
    is_built_in = isinstance(activation, str)
    g = ACTIVATIONS[activation] if isinstance(activation, str) else _join(*activation)

    def activate(z: Floats, a: Floats, slopes: Floats) -> None:
        for i in range(z.size):
            a[i], slopes[i] = g(z[i])

    if not IS_COMPILED:
        return activate
    flat = numba.from_dtype(dtype)[::1]
    signature = types.void(flat, flat, flat)
    compiled = CFunc(activate, (signature.args, types.void), locals={}, options=OPTIONS)
    if is_built_in:
        activate.__qualname__ += f"_{activation}_{dtype}"
        cache_on_disk(compiled, activate)
    try:
        compiled.compile()
    except NumbaError as error:
        raise ValueError(
            "activation: Numba cannot compile this function and derivative. Each must take one "
            "number and return one, using only arithmetic, `math` and NumPy."
        ) from error
    return _FunctionPointer(compiled, signature)


def _join(*pair: Callable[[Any], Any]) -> Callable[[Real], tuple[Real, Real]]:
    """The user's function and derivative in the form of a built-in."""
    jit = numba.njit(error_model="numpy")
    # NumPy's ufuncs, and functions that the user has compiled, need no compiling.
    function, derivative = (jit(part) if inspect.isfunction(part) else part for part in pair)
    return jit(lambda z: (function(z), derivative(z)))  # type: ignore[no-any-return]
