"""Parts of your own, to copy into a file of your own and change. See docs/own-parts.md."""

from typing import Any

import numpy as np


def lion(
    weights: Any, gradients: Any, memory: Any, rate: float, step: int, beta: float = 0.9
) -> None:
    """Chen and others (2023): every weight moves by `rate`, against its smoothed gradient."""
    weights -= rate * np.sign(beta * memory[0] + (1 - beta) * gradients)
    memory[0] = 0.99 * memory[0] + 0.01 * gradients


def half_squares(outputs: Any, targets: Any) -> tuple[Any, Any]:
    """Each row's loss, and its derivative by `outputs`."""
    errors = outputs - targets
    return (errors**2).sum(axis=1) / 2, errors


def smoothed(outputs: Any, targets: Any, smoothing: float = 0.1) -> tuple[Any, Any]:
    """Cross-entropy with label smoothing. Numba's `max` takes no axis, so it goes row by row."""
    shifted = outputs - np.array([row.max() for row in outputs]).reshape(-1, 1)
    logs = shifted - np.log(np.exp(shifted).sum(axis=1)).reshape(-1, 1)
    wanted = (1 - smoothing) * targets + smoothing / targets.shape[1]
    return -(wanted * logs).sum(axis=1), np.exp(logs) - wanted


def small(n_inputs: int, n_units: int, rng: np.random.Generator, scale: float = 0.01) -> Any:
    return rng.normal(0, scale, (n_inputs, n_units))


def warm_up(epoch: int, epochs: int, length: int = 10) -> float:
    return min(1, (epoch + 1) / length)


def largest_weight(estimator: Any, X: Any, y: Any) -> float:
    return float(max(abs(each).max() for each in estimator.coefs_))
