"""Activation functions, each beside its derivative."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.ccallback import CFunc
from numba.core.errors import NumbaError

from nnexp.checks import InputError, require
from nnexp.engine.compilation import IS_COMPILED, OPTIONS, Floats, Real, cache_on_disk, kernel
from nnexp.engine.elementary import exp, expm1

# A built-in's name, the user's (function, derivative), or `module.name` for such a pair.
Activation = str | tuple[Callable[[Any], Any], Callable[[Any], Any]]
# Given a flat z, fills a = g(z) and slopes = g'(z).
Activate = Callable[[Floats, Floats, Floats], None]


@kernel
def sigmoid(z: Real) -> tuple[Real, Real]:
    one = type(z)(1)
    a = one / (one + exp(-z))
    return a, a * (one - a)


@kernel
def tanh(z: Real) -> tuple[Real, Real]:
    real = type(z)
    e = expm1(real(-2) * abs(z))
    a = np.copysign(e / (e + real(2)), z)
    return a, real(1) - a * a


@kernel
def relu(z: Real) -> tuple[Real, Real]:
    real = type(z)
    return (real(0), real(0)) if z <= real(0) else (z, real(1))


@kernel
def leaky_relu(z: Real) -> tuple[Real, Real]:
    real = type(z)
    slope = real(1) if z > real(0) else real(0.01)
    return slope * z, slope


@kernel
def elu(z: Real) -> tuple[Real, Real]:
    real = type(z)
    below = expm1(-abs(z))
    return (z, real(1)) if z > real(0) else (below, below + real(1))


@kernel
def silu(z: Real) -> tuple[Real, Real]:
    gate, gate_slope = sigmoid(z)
    return z * gate, gate + z * gate_slope


@kernel
def identity(z: Real) -> tuple[Real, Real]:
    return z, type(z)(1)


ACTIVATIONS = {g.__name__: g for g in (sigmoid, tanh, relu, leaky_relu, elu, silu, identity)}
_jit = numba.njit(error_model="numpy", forceinline=True)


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
    if isinstance(activation, str) and activation in ACTIVATIONS:
        return _compile(_loop_over(ACTIVATIONS[activation]), dtype, f"{activation}_{dtype}")
    function, derivative = map(_with_its_helpers, own_pair(activation))

    def on_arrays(z: Floats, a: Floats, slopes: Floats) -> None:
        _mark_unfinished(a)
        a[:], slopes[:] = function(z), derivative(z)

    try:
        return _compile(_loop_over(_jit(lambda z: (function(z), derivative(z)))), dtype)
    except NumbaError as error:
        with suppress(NumbaError):  # it may be written for arrays, with `astype` or `np.clip`
            return _compile(on_arrays, dtype)
        raise InputError(
            "activation: Numba cannot compile this function and derivative. They can use only "
            "arithmetic, `math`, NumPy and other such functions."
        ) from error


def own_pair(activation: Any) -> tuple[Any, Any]:
    """The user's function and derivative."""
    try:
        pair = resolve_name(activation) if isinstance(activation, str) else activation
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"activation: cannot import {activation} ({error}).") from error
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2 and all(map(callable, pair))
    expected = f"one of {', '.join(ACTIVATIONS)}, or a pair (function, derivative)"
    require(is_pair, "activation", activation, expected)
    return pair[0], pair[1]


def _loop_over(g: Callable[[Real], tuple[Real, Real]]) -> Activate:
    def activate(z: Floats, a: Floats, slopes: Floats) -> None:
        _mark_unfinished(a)
        for i in range(z.size):
            a[i], slopes[i] = g(z[i])

    return activate


@kernel
def _mark_unfinished(a: Floats) -> None:
    """Numba only prints what a user's activation raises. The NaN then stays, and ends training."""
    if a.size:
        a[-1] = np.nan


def _compile(activate: Activate, dtype: np.dtype[Any], cache_name: str | None = None) -> Activate:
    if not IS_COMPILED:
        return activate
    flat = numba.from_dtype(dtype)[::1]
    signature = types.void(flat, flat, flat)
    options = OPTIONS | {"no_cfunc_wrapper": False}
    compiled = CFunc(activate, (signature.args, types.void), locals={}, options=options)
    if cache_name:
        activate.__qualname__ += f"_{cache_name}"
        cache_on_disk(compiled, activate)
    compiled.compile()
    return _FunctionPointer(compiled, signature)


def _with_its_helpers(function: Any, callers: tuple[Any, ...] = ()) -> Any:
    """Compile a user's function with the plain ones it calls, as a derivative often does."""
    if (
        not inspect.isfunction(function)
        or function in callers
        or str(function.__module__).startswith("numpy")
    ):
        return function  # a ufunc, or compiled already
    called = inspect.getclosurevars(function).globals
    helpers = {name: _with_its_helpers(it, (*callers, function)) for name, it in called.items()}
    scope = function.__globals__ | helpers
    return _jit(
        FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    )
