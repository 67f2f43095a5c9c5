"""scikit-learn's toy sets, and generated ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets

from nnexp.checks import check_choice, require
from nnexp.data.dataset import Dataset, array_dataset
from nnexp.data.settings import CLASSIFICATION, REGRESSION, BuiltIn

Sample = tuple[NDArray[Any], NDArray[Any]]

BUNDLED = ("iris", "wine", "breast_cancer", "digits", "diabetes", "linnerud")
REGRESSION_SETS = ("diabetes", "linnerud", "friedman1", "sine")
TRUTHS = {"sine": np.sin}  # without the noise, for the report


def _spirals(n: int, noise: float, seed: int) -> Sample:
    """Two arms that wind one and a half times around each other."""
    rng = np.random.default_rng(seed)
    y, radius = np.arange(n) % 2, np.sqrt(rng.uniform(0.01, 1, n))
    angle = np.pi * (3 * radius + y)
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)] + rng.normal(0, noise, (n, 2)), y


def _xor(n: int, noise: float, seed: int) -> Sample:
    """A cloud at each corner of the unit square; opposite corners share a class."""
    first, second = np.arange(n) % 2, np.arange(n) // 2 % 2
    scatter = np.random.default_rng(seed).normal(0, noise, (n, 2))
    return np.c_[first, second] + scatter, first ^ second


def _sine(n: int, noise: float, seed: int) -> Sample:
    """One period."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-np.pi, np.pi, n)
    return x[:, None], np.sin(x) + rng.normal(0, noise, n)


def _modular(modulus: int) -> Dataset:
    """Every pair of numbers below `modulus`, each one-hot. The class is their sum's remainder."""
    a, b = np.divmod(np.arange(modulus**2), modulus)
    one_hot = np.eye(modulus, dtype=np.float32)
    names = [f"{term}_is_{value}" for term in "ab" for value in range(modulus)]
    X = np.hstack([one_hot[a], one_hot[b]])
    return array_dataset("modular", CLASSIFICATION, X, (a + b) % modulus, names)


GENERATORS: dict[str, Callable[[int, float, int], Sample]] = {
    "moons": lambda n, noise, seed: datasets.make_moons(n, noise=noise, random_state=seed),
    "circles": lambda n, noise, seed: datasets.make_circles(
        n, noise=noise, factor=0.5, random_state=seed
    ),
    "blobs": lambda n, noise, seed: datasets.make_blobs(
        n, centers=[(-2, 0), (2, 0), (0, 3.5)], cluster_std=noise, random_state=seed
    ),
    "spirals": _spirals,
    "xor": _xor,
    "sine": _sine,
    "friedman1": lambda n, noise, seed: datasets.make_friedman1(n, noise=noise, random_state=seed),
}


def load_built_in(source: BuiltIn, seed: int) -> Dataset:
    """`seed` draws a generated set's points, and means nothing to a bundled one."""
    check_choice("dataset", source.name, [*BUNDLED, *GENERATORS, "modular"])
    if source.name == "modular":
        require(source.modulus is not None, "dataset.modulus", None, "a number")
        return _modular(source.modulus or 0)
    if source.name in BUNDLED:
        bunch = getattr(datasets, f"load_{source.name}")()
        X, y, names = bunch.data, bunch.target, [str(name) for name in bunch.feature_names]
        classes = [] if source.name in REGRESSION_SETS else list(map(str, bunch.target_names))
    else:
        for key in ("n_samples", "noise"):
            require(getattr(source, key) is not None, f"dataset.{key}", None, "a number")
        X, y = GENERATORS[source.name](source.n_samples or 0, source.noise or 0.0, seed)
        names, classes = [], []
    task = REGRESSION if source.name in REGRESSION_SETS else CLASSIFICATION
    return array_dataset(source.name, task, X, y, names, classes)
