"""A step against the gradient. The built-in optimizers are written as a user's own would be."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from nnexp.engine import parts
from nnexp.engine.compilation import IS_COMPILED, Floats, kernel
from nnexp.engine.elementwise import as_one_loop
from nnexp.engine.layout import Net, flat_weights
from nnexp.engine.native import view
from nnexp.engine.parts import Numbers

# Of (weights, gradients, memory, rate, step, numbers).
Step = Callable[[Floats, Floats, Floats, float, int, Numbers], None]


@kernel
def sgd(
    weights: Floats,
    gradients: Floats,
    memory: Floats,
    rate: float,
    step: int,
    momentum: float = 0.9,
    nesterov: bool = False,
) -> None:
    real = weights.dtype.type
    kept, size = real(momentum), real(rate)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            descent = -size * gradients[i, j]
            memory[0, i, j] = velocity = kept * memory[0, i, j] + descent
            weights[i, j] += kept * velocity + descent if nesterov else velocity


@kernel
def adam(
    weights: Floats,
    gradients: Floats,
    memory: Floats,
    rate: float,
    step: int,
    beta_1: float = 0.9,
    beta_2: float = 0.999,
    epsilon: float = 1e-8,
) -> None:
    """Kingma and Ba (2015), with the bias correction folded into the step size as in section 2."""
    real = weights.dtype.type
    size = real(rate * math.sqrt(1 - beta_2**step) / (1 - beta_1**step))
    kept_1, kept_2, tiny = real(beta_1), real(beta_2), real(epsilon)
    rest_1, rest_2 = real(1 - beta_1), real(1 - beta_2)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            g = gradients[i, j]
            memory[0, i, j] = mean = kept_1 * memory[0, i, j] + rest_1 * g
            memory[1, i, j] = mean_square = kept_2 * memory[1, i, j] + rest_2 * g * g
            weights[i, j] -= size * mean / (np.sqrt(mean_square) + tiny)


OPTIMIZERS: dict[str, parts.Function] = {"sgd": sgd, "adam": adam}
KEYWORDS = {name: list(parts.keywords_of("optimizer", it)) for name, it in OPTIMIZERS.items()}


class Optimizer(NamedTuple):
    numbers: Numbers
    weight_decay: float
    is_elementwise: bool  # then one call serves all the layers


def compile_optimizer(
    given: Any, dtype: np.dtype[Any], params: Mapping[str, Any], weight_decay: float = 0.0
) -> tuple[Step, Optimizer]:
    """`params` has the values of its keywords."""
    if not parts.is_own(given):
        numbers = np.array([params[name] for name in KEYWORDS[given]], float)
        return _built_in(given, dtype), Optimizer(numbers, weight_decay, True)
    (function,) = parts.own_functions("optimizer", given)
    fixed, numbers = parts.split_keywords(parts.keywords_of("optimizer", function, params))
    take_step, is_elementwise = _own(function, fixed, dtype)
    return take_step, Optimizer(numbers, weight_decay, is_elementwise)


@kernel
def update(
    net: Net,
    gradients: Floats,
    moments: Floats,
    take_step: Step,
    optimizer: Optimizer,
    rate: float,
    step: int,
) -> None:
    """Take step number `step`, from 1. `moments` is the memory, twice the parameters in size."""
    if optimizer.weight_decay > 0:
        _decay(net, 1 - rate * optimizer.weight_decay)
    start = 0
    for at in range(1 if optimizer.is_elementwise else 2 * (net.sizes.size - 1)):
        # A layer's weights, and then its biases.
        shape = (1 if at % 2 else net.sizes[at // 2], net.sizes[at // 2 + 1])
        if optimizer.is_elementwise:
            shape = (1, net.parameters.size)
        weights, slopes = view(net.parameters, start, shape), view(gradients, start, shape)
        memory = view(moments, 2 * start, (2, shape[0], shape[1]))
        take_step(weights, slopes, memory, rate, step, optimizer.numbers)
        start += weights.size


@kernel
def _decay(net: Net, factor: float) -> None:
    """Shrink the weights, apart from the gradient (Loshchilov and Hutter, 2019). Biases stay."""
    kept = net.parameters.dtype.type(factor)
    for layer in range(1, net.sizes.size):
        weights = flat_weights(net, net.parameters, layer)
        for i in range(weights.size):
            weights[i] *= kept


def _arguments(dtype: np.dtype[Any]) -> tuple[Any, ...]:
    real = numba.from_dtype(dtype)
    arrays = real[:, ::1], real[:, ::1], real[:, :, ::1]
    return *arrays, numba.float64, numba.int64, numba.float64[::1]


@lru_cache
def _built_in(name: str, dtype: np.dtype[Any]) -> Step:
    function, n_keywords = OPTIMIZERS[name], len(KEYWORDS[name])

    def take_step(w: Floats, g: Floats, memory: Floats, rate: float, n: int, numbers: Any) -> None:
        function(w, g, memory, rate, n, *to_fixed_tuple(numbers, n_keywords))

    if not IS_COMPILED:
        return lambda *arguments: function(*arguments[:-1], *arguments[-1])
    return parts.as_pointer(take_step, _arguments(dtype), f"{name}_{dtype}")


@lru_cache(maxsize=64)
def _own(
    function: parts.Function, fixed: tuple[Any, ...], dtype: np.dtype[Any]
) -> tuple[Step, bool]:
    if IS_COMPILED and (loop := as_one_loop(function, fixed, dtype.type)):
        with suppress(Exception):  # then the arrays' compilation names the user's line
            return parts.as_pointer(loop, _arguments(dtype)), True
    call = parts.caller(function, 5, fixed)

    def take_step(w: Floats, g: Floats, memory: Floats, rate: float, n: int, numbers: Any) -> None:
        call(w, g, memory, rate, n, numbers)

    try:
        return parts.as_pointer(take_step, _arguments(dtype)), False
    except Exception as error:  # Numba has many kinds
        raise parts.not_compiled("optimizer", (function,), error) from None
