"""A step against the gradient, and how its size changes over the epochs."""

import math
from typing import NamedTuple

import numpy as np

from nnexp.engine.compilation import Floats, kernel
from nnexp.engine.layout import Net, flat_weights

SGD, ADAM = 0, 1
METHODS = {"sgd": SGD, "adam": ADAM}

CONSTANT, INVSCALING, COSINE, ADAPTIVE = range(4)
SCHEDULES = {"constant": CONSTANT, "invscaling": INVSCALING, "cosine": COSINE, "adaptive": ADAPTIVE}


class Optimizer(NamedTuple):
    method: int
    learning_rate: float
    schedule: int
    cosine_period: int
    momentum: float
    nesterov: bool
    beta_1: float
    beta_2: float
    epsilon: float
    weight_decay: float


@kernel
def scheduled_rate(optimizer: Optimizer, epoch: int, plateaus: int) -> float:
    """The learning rate after `epoch` whole epochs."""
    if optimizer.schedule == INVSCALING:
        return optimizer.learning_rate / math.sqrt(epoch + 1)
    if optimizer.schedule == COSINE:
        angle = math.pi * (epoch % optimizer.cosine_period) / optimizer.cosine_period
        return optimizer.learning_rate * (1 + math.cos(angle)) / 2
    if optimizer.schedule == ADAPTIVE:
        return optimizer.learning_rate * 0.2**plateaus
    return optimizer.learning_rate


@kernel
def update(
    net: Net,
    gradients: Floats,
    moments: Floats,
    optimizer: Optimizer,
    rate: float,
    step: int,
) -> None:
    """Take step number `step`, from 1. The two rows of `moments` are the optimizer's memory."""
    if optimizer.weight_decay > 0:
        _decay(net, 1 - rate * optimizer.weight_decay)
    if optimizer.method == SGD:
        _sgd(net.parameters, gradients, moments[0], optimizer, rate)
    else:
        _adam(net.parameters, gradients, moments[0], moments[1], optimizer, rate, step)


@kernel
def _decay(net: Net, share_kept: float) -> None:
    """Loshchilov and Hutter (2019): apart from the gradient, so Adam does not rescale it."""
    factor = net.parameters.dtype.type(share_kept)
    for layer in range(1, net.sizes.size):
        weights = flat_weights(net, net.parameters, layer)
        for i in range(weights.size):
            weights[i] *= factor


@kernel
def _sgd(
    parameters: Floats, gradients: Floats, velocity: Floats, sgd: Optimizer, rate: float
) -> None:
    real = parameters.dtype.type
    momentum, size = real(sgd.momentum), real(rate)
    for i in range(parameters.size):
        descent = -size * gradients[i]
        velocity[i] = v = momentum * velocity[i] + descent
        parameters[i] += momentum * v + descent if sgd.nesterov else v


@kernel
def _adam(
    parameters: Floats,
    gradients: Floats,
    mean: Floats,
    mean_square: Floats,
    adam: Optimizer,
    rate: float,
    step: int,
) -> None:
    """Kingma and Ba (2015), with the bias correction folded into the step size as in section 2."""
    real = parameters.dtype.type
    size = real(rate * math.sqrt(1 - adam.beta_2**step) / (1 - adam.beta_1**step))
    beta_1, beta_2, epsilon = real(adam.beta_1), real(adam.beta_2), real(adam.epsilon)
    rest_1, rest_2 = real(1 - adam.beta_1), real(1 - adam.beta_2)
    for i in range(parameters.size):
        g = gradients[i]
        mean[i] = m = beta_1 * mean[i] + rest_1 * g
        mean_square[i] = v = beta_2 * mean_square[i] + rest_2 * g * g
        parameters[i] -= size * m / (np.sqrt(v) + epsilon)
