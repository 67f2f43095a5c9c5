"""The same fit in each library: float32, Adam, cross-entropy, a new order in every epoch.

Each function sets a fit up and returns it. The fit returns a function that gives its accuracy, so
that scoring is not timed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.timing import best_times
from nnexp import NeuralNetworkClassifier

RATE = 0.003
Fit = Callable[[], Callable[[], float]]


@dataclass(frozen=True)
class Work:
    X: Any
    y: Any
    widths: tuple[int, ...]
    activation: str
    epochs: int
    batch_size: int = 32

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return list(pairwise([self.X.shape[1], *self.widths, int(self.y.max()) + 1]))


def _estimator_fit(estimator: Any, work: Work) -> Fit:
    def fit() -> Callable[[], float]:
        estimator.fit(work.X, work.y)
        return lambda: estimator.score(work.X, work.y)

    return fit


def mlp_settings(epochs: int, batch_size: int = 32) -> dict[str, Any]:
    """What makes scikit-learn's MLP do the work that nnexp does by default."""
    never_stop = {"tol": 0, "n_iter_no_change": 10**9}
    pace = {"learning_rate_init": RATE, "batch_size": batch_size, "max_iter": epochs}
    return {"alpha": 0, "random_state": 0, **pace, **never_stop}


def nnexp(work: Work) -> Fit:
    pace = {"epochs": work.epochs, "batch_size": work.batch_size, "learning_rate": RATE}
    net = NeuralNetworkClassifier(work.widths, activation=work.activation, random_state=0, **pace)
    return _estimator_fit(net, work)


def scikit_learn(work: Work) -> Fit:
    activation = work.activation.replace("sigmoid", "logistic")
    settings = mlp_settings(work.epochs, work.batch_size)
    return _estimator_fit(MLPClassifier(work.widths, activation, **settings), work)


def pytorch(work: Work) -> Fit:
    import torch
    from torch import nn

    X, y = torch.from_numpy(work.X), torch.from_numpy(work.y)
    activation = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}[work.activation]

    def fit() -> Callable[[], float]:
        torch.manual_seed(0)
        parts = [part for shape in work.shapes for part in (nn.Linear(*shape), activation())]
        model = nn.Sequential(*parts[:-1])
        optimizer = torch.optim.Adam(model.parameters(), RATE, fused=True)
        for _ in range(work.epochs):
            order = torch.randperm(len(X))
            for inputs, labels in zip(
                X[order].split(work.batch_size), y[order].split(work.batch_size), strict=True
            ):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(inputs), labels).backward()
                optimizer.step()
        return lambda: (model(X).argmax(1) == y).float().mean().item()

    return fit


def jax_scan(work: Work, *, shuffles_inside: bool, n_networks: int = 1) -> Fit:
    """The whole fit is one compiled program. Its first call compiles it.

    It draws the row orders inside that program, or NumPy draws them first; either is timed.
    Several networks train under `vmap`, each with its own weights and row orders.
    """
    import jax
    import jax.numpy as jnp

    activation = getattr(jax.nn, work.activation)
    X, Y = jnp.asarray(work.X), jax.nn.one_hot(work.y, work.shapes[-1][1])
    n_whole = len(X) - len(X) % work.batch_size

    def logits(layers: Any, a: Any) -> Any:
        for weights, biases in layers[:-1]:
            a = activation(a @ weights + biases)
        return a @ layers[-1][0] + layers[-1][1]

    def loss(layers: Any, inputs: Any, targets: Any) -> Any:
        return -(targets * jax.nn.log_softmax(logits(layers, inputs))).sum(1).mean()

    def train(key: Any, orders: Any, X: Any, Y: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            layers, m, v, t = state
            value, g = jax.value_and_grad(loss)(layers, X[rows], Y[rows])
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            size = RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            layers = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v) + 1e-8), layers, m, v)
            return (layers, m, v, t + 1), value

        def epoch(state: Any, given: Any) -> Any:
            order = jax.random.permutation(given, len(X)) if shuffles_inside else given
            state, losses = jax.lax.scan(step, state, order[:n_whole].reshape(-1, work.batch_size))
            return step(state, order[n_whole:])[0] if n_whole < len(X) else state, losses.mean()

        draw = jax.nn.initializers.glorot_uniform()
        layers = [
            (draw(jax.random.fold_in(key, at), shape), jnp.zeros(shape[1]))
            for at, shape in enumerate(work.shapes)
        ]
        zeros = jax.tree.map(jnp.zeros_like, layers)
        state = (layers, zeros, zeros, jnp.float32(1))
        each_epoch = jax.random.split(key, work.epochs) if shuffles_inside else orders
        return jax.lax.scan(epoch, state, each_epoch)

    many = (n_networks,) if n_networks > 1 else ()
    program = jax.jit(jax.vmap(train, (0, 0, None, None)) if many else train)
    keys = jax.random.split(jax.random.key(0), many)
    in_order = np.broadcast_to(np.arange(len(X)), (*many, work.epochs, len(X)))

    def fit() -> Callable[[], float]:
        orders = None if shuffles_inside else np.random.default_rng(0).permuted(in_order, axis=-1)
        layers = jax.block_until_ready(program(keys, orders, X, Y))[0][0]

        def accuracy() -> float:
            first = jax.tree.map(lambda values: values[0], layers) if many else layers
            return float(np.mean(logits(first, X).argmax(1) == work.y))

        return accuracy

    return fit


def quicker_jax(work: Work, n_networks: int = 1) -> Fit:
    """JAX with the quicker way to shuffle for this work, compiled already."""
    fits = {
        str(inside): jax_scan(work, shuffles_inside=inside, n_networks=n_networks)
        for inside in (True, False)
    }
    times = best_times(fits, rounds=4)  # the first round compiles
    return fits[min(times, key=times.__getitem__)]


def installed() -> dict[str, Callable[[Work], Fit]]:
    contenders: dict[str, Callable[[Work], Fit]] = {"nnexp": nnexp, "scikit-learn": scikit_learn}
    if find_spec("torch"):
        contenders["PyTorch"] = pytorch
    if find_spec("jax"):
        contenders["JAX"] = quicker_jax
    return contenders
