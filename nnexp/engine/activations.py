"""Activation functions, each beside its derivative."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from nnexp.engine import elementary, parts
from nnexp.engine.compilation import Floats, Real, kernel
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
    a = elementary.tanh(z)
    return a, type(z)(1) - a * a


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


def compile_activation(
    activation: Activation, dtype: np.dtype[Any], params: Mapping[str, Any] | None = None
) -> Activate:
    """The loop that applies `activation` to arrays of `dtype`, for the engine to call."""
    if not parts.is_own(activation):
        return _built_in(activation, dtype)
    pair = parts.own_functions("activation", activation)
    keywords = (parts.keywords_of("activation", function, params) for function in pair)
    return _own(pair, tuple(tuple(each.items()) for each in keywords), dtype)


@lru_cache
def _built_in(name: str, dtype: np.dtype[Any]) -> Activate:
    g = ACTIVATIONS[name]

    def activate(z: Floats, a: Floats, slopes: Floats) -> None:
        for i in range(z.size):
            a[i], slopes[i] = g(z[i])

    return parts.as_pointer(activate, (numba.from_dtype(dtype)[::1],) * 3, f"{name}_{dtype}")


@lru_cache(maxsize=64)
def _own(pair: tuple[Any, ...], keywords: tuple[Any, ...], dtype: np.dtype[Any]) -> Activate:
    function, derivative = map(parts.caller, pair, (1, 1), keywords, strict=True)

    def on_numbers(z: Floats, a: Floats, slopes: Floats) -> None:
        for i in range(z.size):
            a[i], slopes[i] = function(z[i], None), derivative(z[i], None)

    def on_arrays(z: Floats, a: Floats, slopes: Floats) -> None:
        a[:], slopes[:] = function(z, None), derivative(z, None)

    arguments = (numba.from_dtype(dtype)[::1],) * 3
    try:
        return parts.as_pointer(on_numbers, arguments)
    except Exception as error:  # Numba has many kinds
        with suppress(Exception):  # it may be written for arrays, with `astype` or `np.clip`
            return parts.as_pointer(on_arrays, arguments)
        raise parts.not_compiled("activation", pair, error) from None
