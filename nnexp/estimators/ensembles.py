"""Several networks as one: the rows that each stops on, and their averaged output."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logsumexp, xlogy

from nnexp.checks import InputError
from nnexp.engine.compilation import Floats
from nnexp.estimators.copies import rarities
from nnexp.estimators.holdout import Rows, group_numbers
from nnexp.network import NeuralNetwork

FOLDS = 5


def member_seeds(seed: int, n_members: int) -> list[int]:
    """The first is `seed` itself. Neighbouring seeds share no member."""
    if n_members == 1:  # making a generator is a tenth of a toy fit's fixed cost
        return [seed]
    return [seed, *np.random.default_rng([seed, 0]).integers(2**32, size=n_members - 1).tolist()]


def folds(
    rows: Rows, share: float | None, by_class: bool, seed: int
) -> Iterator[tuple[Rows, Rows]]:
    """Training rows and rows to stop on, without end: once each fold is used, it deals again."""
    n_rows, n_folds = len(rows.y), max(2, round(1 / share)) if share else FOLDS
    groups = group_numbers(rows)
    groups = np.arange(n_rows) if groups is None else groups
    classes = np.unique(rows.y, return_inverse=True)[1] if by_class else np.zeros(n_rows, np.intp)
    sizes, counts = np.bincount(groups), np.bincount(classes)
    _, strata = rarities(groups, classes)
    # Training needs a group that holds most of the rows, or all of a class.
    is_small = sizes <= n_rows / 2
    is_free = is_small.copy()
    pairs, n_shared = np.unique(groups * len(counts) + classes, return_counts=True)
    is_free[pairs[n_shared == counts[pairs % len(counts)]] // len(counts)] = False
    if not is_free.any():  # among many small classes, a member has to do without some
        is_free = is_small
    if not is_free.any():
        raise InputError(
            f"An ensemble with patience holds out rows to stop on, and n_samples={n_rows} rows in "
            f"{len(sizes)} groups leave none to spare. Set patience to None."
        )
    rng = np.random.default_rng([seed, 1])
    while True:
        free = rng.permutation(np.flatnonzero(is_free))
        free = free[np.argsort(strata[free], kind="stable")]
        for fold in range(min(n_folds, len(free))):
            is_held = np.isin(groups, free[fold::n_folds])
            yield rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))


def mean_outputs(networks: Sequence[NeuralNetwork], X: Any) -> Floats:
    total = networks[0].outputs(X)
    for network in networks[1:]:
        total = total + network.outputs(X)
    return total / len(networks) if len(networks) > 1 else total


def mean_z(networks: Sequence[NeuralNetwork], X: Any) -> Floats:
    """The z that the output activation turns into `mean_outputs`. It is finite where they round."""
    each, output = [net.outputs(X, activated=False) for net in networks], networks[0].output
    if len(each) == 1:
        return each[0]
    z = np.array(each)
    if output == "identity":
        return z.mean(axis=0)
    if output == "sigmoid":
        return logsumexp(log_expit(z), axis=0) - logsumexp(log_expit(-z), axis=0)  # type: ignore[no-any-return]
    logs = log_softmax(z, axis=2) if output == "softmax" else z
    return logsumexp(logs, axis=0) - math.log(len(z))  # type: ignore[no-any-return]


def row_losses(networks: Sequence[NeuralNetwork], X: Any, targets: Floats) -> Floats:
    """Of the averaged output, as the engine defines them for one network's."""
    z, output = mean_z(networks, X).astype(np.float64), networks[0].output
    if networks[0].loss == "squared_error":
        losses = ((expit(z) if output == "sigmoid" else z) - targets) ** 2 / 2
    elif output == "softmax":
        losses = -targets * log_softmax(z, axis=1)
    elif output == "sigmoid":
        losses = -log_expit(-z) - targets * z
    else:
        losses = xlogy(targets, targets) - targets * (z + 1) + np.exp(z)
    return losses.sum(axis=1)
