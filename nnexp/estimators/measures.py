"""The built-in measurements of a network as it trains. A user's own take the same arguments."""

from copy import copy
from typing import Any

import numpy as np

from nnexp.engine.compilation import Floats


def weight_norm(estimator: Any, X: Any, y: Any) -> float:
    """The root of the sum of all squared weights, without the biases."""
    return float(np.sqrt(sum(np.square(each, dtype=float).sum() for each in estimator.coefs_)))


def dead_units(estimator: Any, X: Any, y: Any) -> float:
    """The share of hidden units whose output is the same for every training row."""
    spreads = [np.ptp(outputs, axis=0) for outputs in estimator.hidden_outputs(X)]
    return float(np.mean(np.concatenate(spreads) == 0)) if spreads else 0.0


def sharpness(estimator: Any, X: Any, y: Any) -> float:
    """The largest eigenvalue of the training loss's Hessian, by Lanczos's method.

    The Hessian times a vector is the change of the gradient along it, measured in float64.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh  # slow to import

    network, step = copy(estimator.network_), 1e-7
    centre = network.parameters.astype(np.float64)
    examples = estimator.examples_of(X, y, centre.dtype)

    def gradient_at(parameters: Floats) -> Any:
        network.parameters = parameters
        return network.gradient_on(examples, estimator.loss, estimator.params)[1]

    gradient = gradient_at(centre)

    def times(vector: Floats) -> Any:
        return (gradient_at(centre + step * vector.ravel()) - gradient) / step

    hessian = LinearOperator((centre.size, centre.size), times, dtype=float)
    start = np.random.default_rng(0).normal(size=centre.size)
    return float(eigsh(hessian, 1, which="LA", v0=start, tol=1e-4, return_eigenvectors=False)[0])


MEASURES = {measure.__name__: measure for measure in (weight_norm, dead_units, sharpness)}
