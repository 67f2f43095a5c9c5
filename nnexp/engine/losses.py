"""The output layer: its activation, the loss that goes with it, and the score.

Every loss is computed from z rather than from the outputs, so it stays finite when they saturate.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from nnexp.engine import parts
from nnexp.engine.activations import sigmoid
from nnexp.engine.compilation import Floats, kernel, shared
from nnexp.engine.elementary import exp, log1p
from nnexp.engine.matrices import copy, fill, flat
from nnexp.engine.parts import Numbers

# Given z and the targets, with a row for each output, it fills the losses and their derivative.
OwnLoss = Callable[[Floats, Floats, Floats, Floats, Numbers], None]

# A head is an output activation together with a loss.
SOFTMAX_CROSS_ENTROPY = 0
SIGMOID_CROSS_ENTROPY = 1
SIGMOID_SQUARED_ERROR = 2
LINEAR_SQUARED_ERROR = 3
EXP_POISSON = 4

HEADS = {
    ("softmax", "cross_entropy"): SOFTMAX_CROSS_ENTROPY,
    ("sigmoid", "cross_entropy"): SIGMOID_CROSS_ENTROPY,
    ("sigmoid", "squared_error"): SIGMOID_SQUARED_ERROR,
    ("identity", "squared_error"): LINEAR_SQUARED_ERROR,
    ("exp", "poisson"): EXP_POISSON,
}


@kernel
def activate_outputs(head: int, z: Floats, a: Floats, peaks: Floats, totals: Floats) -> None:
    """a = g(z) for the output layer. Softmax leaves its two by-products for the loss to use."""
    z_values, a_values = flat(z), flat(a)
    if head == SOFTMAX_CROSS_ENTROPY:
        _softmax(z, a, peaks, totals)
    elif head == LINEAR_SQUARED_ERROR:
        copy(z_values, a_values)
    elif head == EXP_POISSON:
        for i in range(z.size):
            a_values[i] = exp(z_values[i])
    else:
        for i in range(z.size):
            a_values[i], _ = sigmoid(z_values[i])


@kernel
def _softmax(z: Floats, a: Floats, peaks: Floats, totals: Floats) -> None:
    """a = exp(z - peak) / total, where peak is the example's largest z."""
    n_outputs, n_examples = z.shape
    fill(peaks, -math.inf)
    fill(totals, 0.0)
    for k in range(n_outputs):
        for i in range(n_examples):
            peaks[i] = max(peaks[i], z[k, i])
    for k in range(n_outputs):
        for i in range(n_examples):
            a[k, i] = z[k, i] - peaks[i]
    values = flat(a)  # one long loop fills the vectors, however few the examples
    for i in range(values.size):
        values[i] = exp(values[i])
    for k in range(n_outputs):
        for i in range(n_examples):
            totals[i] += a[k, i]
    for k in range(n_outputs):
        for i in range(n_examples):
            a[k, i] /= totals[i]


@shared
def example_losses(
    head: int, z: Floats, a: Floats, targets: Floats, peaks: Floats, losses: Floats
) -> None:
    """Each example's loss, summed over its outputs. `losses` arrives holding softmax's totals."""
    real = z.dtype.type
    n_outputs, n_examples = z.shape
    if head == SOFTMAX_CROSS_ENTROPY:
        for i in range(n_examples):
            losses[i] = log1p(losses[i] - real(1))
    else:
        fill(losses, 0.0)

    for k in range(n_outputs):
        if head == SOFTMAX_CROSS_ENTROPY:  # -t log a
            for i in range(n_examples):
                losses[i] += targets[k, i] * (peaks[i] - z[k, i])
        elif head == SIGMOID_CROSS_ENTROPY:  # -t log a - (1 - t) log(1 - a)
            for i in range(n_examples):
                margin = max(z[k, i], real(0)) - targets[k, i] * z[k, i]
                losses[i] += margin + log1p(exp(-abs(z[k, i])))
        elif head == EXP_POISSON:  # half the deviance: t log(t / a) - t + a
            for i in range(n_examples):
                t = targets[k, i]
                losses[i] += a[k, i] + (t * (math.log(t) - z[k, i] - 1) if t > 0 else 0)
        else:  # (a - t)² / 2
            for i in range(n_examples):
                error = a[k, i] - targets[k, i]
                losses[i] += real(0.5) * error * error


@kernel
def output_deltas(head: int, a: Floats, targets: Floats, weights: Floats, deltas: Floats) -> None:
    """How the weighted loss moves with the output layer's z."""
    one = a.dtype.type(1)
    for k in range(a.shape[0]):
        for i in range(a.shape[1]):
            # In every head but the textbook's, the loss's derivative cancels the activation's.
            slope = a[k, i] * (one - a[k, i]) if head == SIGMOID_SQUARED_ERROR else one
            deltas[k, i] = weights[i] * slope * (a[k, i] - targets[k, i])


def compile_loss(
    given: Any, dtype: np.dtype[Any], params: Mapping[str, Any] | None
) -> tuple[OwnLoss, Numbers]:
    """The built-in losses share their work with softmax, so they stay in the engine itself."""
    if not parts.is_own(given):
        return _no_loss(dtype), np.empty(0)
    (function,) = parts.own_functions("loss", given)
    fixed, numbers = parts.split_keywords(parts.keywords_of("loss", function, params))
    return _own(function, fixed, dtype), numbers


def _arguments(dtype: np.dtype[Any]) -> tuple[Any, ...]:
    real = numba.from_dtype(dtype)
    return real[:, ::1], real[:, ::1], real[::1], real[:, ::1], numba.float64[::1]


@lru_cache
def _no_loss(dtype: np.dtype[Any]) -> OwnLoss:
    def unused(z: Floats, targets: Floats, losses: Floats, slopes: Floats, numbers: Any) -> None:
        pass

    return parts.as_pointer(unused, _arguments(dtype), str(dtype))


@lru_cache(maxsize=64)
def _own(function: parts.Function, fixed: tuple[Any, ...], dtype: np.dtype[Any]) -> OwnLoss:
    call = parts.caller(function, 2, fixed)

    def measure(z: Floats, targets: Floats, losses: Floats, slopes: Floats, numbers: Any) -> None:
        found, derivative = call(z.T, targets.T, numbers)
        if found.shape != losses.shape or derivative.shape != z.shape[::-1]:
            raise ValueError("The loss returned arrays of the wrong shape.")
        for i in range(losses.size):
            losses[i] = found[i]
        for k in range(z.shape[0]):
            for i in range(z.shape[1]):
                slopes[k, i] = derivative[i, k]

    try:
        return parts.as_pointer(measure, _arguments(dtype))
    except Exception as error:  # Numba has many kinds
        raise parts.not_compiled("loss", (function,), error) from None
