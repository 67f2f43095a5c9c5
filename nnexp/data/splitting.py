"""Which rows train, which validate, and which are kept back for the test."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnexp.checks import InputError, is_whole
from nnexp.data.dataset import Dataset, Indices
from nnexp.data.settings import DataSettings

HELD_OUT_SHARE = 0.2  # for the test rows, and again for each repeat's validation rows


@dataclass(frozen=True, slots=True)
class Split:
    train: Indices
    val: Indices
    train_labels: NDArray[Any]  # with `label_noise` applied
    seed: int  # for the network's weights, order and dropout


def rows_for_test(dataset: Dataset, seed: int) -> Indices:
    """Set aside once, for all repeats. There are none where the user gave validation rows."""
    if dataset.n_given_val:
        return np.empty(0, np.intp)
    return _hold_out(dataset, np.arange(len(dataset.y)), np.random.default_rng([seed, 0]))[1]


def draw_split(dataset: Dataset, settings: DataSettings, repeat: int) -> Split:
    rng = np.random.default_rng([settings.seed, 1, repeat])
    network_seed = int(rng.integers(2**32))
    rows = np.arange(len(dataset.y))
    if dataset.n_given_val:
        train, val = np.split(rows, [len(rows) - dataset.n_given_val])
    else:
        train, val = _hold_out(dataset, np.delete(rows, rows_for_test(dataset, settings.seed)), rng)
    if len(val) < 2 and dataset.classes is None:
        source = "dataset.val_path" if dataset.n_given_val else dataset.name
        raise InputError(f"{source} has one usable row to validate on; R² needs two.")
    if settings.train_size is not None:
        order = _stratified_order(dataset, train, rng)
        train = np.sort(order[: _count(dataset, settings.train_size, len(train))])
    return Split(train, val, _noisy_labels(dataset, train, settings, rng), network_seed)


def final_split(dataset: Dataset, settings: DataSettings) -> Split:
    """A winner's refit: the first repeat's training and validation rows, against the test rows."""
    first = draw_split(dataset, settings, 0)
    test = rows_for_test(dataset, settings.seed)
    train = np.union1d(first.train, first.val) if len(test) else first.train
    rng = np.random.default_rng([settings.seed, 2])
    return Split(train, test, _noisy_labels(dataset, train, settings, rng), first.seed)


def _hold_out(dataset: Dataset, rows: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    order = _stratified_order(dataset, rows, rng)
    cut = len(rows) - math.ceil(HELD_OUT_SHARE * len(dataset.y))
    if dataset.copies is not None:  # move the cut to the nearest place between two groups
        borders = np.flatnonzero(np.diff(dataset.copies[order])) + 1
        cut = borders[np.argmin(abs(borders - cut))]
    return np.sort(order[:cut]), np.sort(order[cut:])


def _stratified_order(dataset: Dataset, rows: Indices, rng: np.random.Generator) -> Indices:
    """`rows` in a random order where every stretch holds the classes in their usual shares.

    One row of each class comes first, so that however rare it is, training sees it. Copies of a
    row are next to each other. scikit-learn's splitters refuse rare classes, and give no nested
    subsets for `train_size`.
    """
    groups = rows if dataset.copies is None else dataset.copies[rows]
    _, leaders, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    strata = np.zeros(len(leaders), np.intp)
    if dataset.classes is not None:
        strata = np.searchsorted(dataset.classes, dataset.y[rows[leaders]])
    places = np.empty(len(leaders))
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        places[members] = (np.arange(len(members)) + rng.random()) / len(members)
        places[members[0]] -= 1
    return rows[np.argsort(places[group_of_row], kind="stable")]


def _count(dataset: Dataset, train_size: float, available: int) -> int:
    count = int(train_size) if is_whole(train_size) else round(train_size * available)
    least = 2 if dataset.classes is None else len(dataset.classes)
    if not least <= count <= available:
        raise InputError(
            f"train_size must come to between {least} and {available} rows, which is all the "
            f"training rows of {dataset.name}; got {train_size}."
        )
    return count


def _noisy_labels(
    dataset: Dataset, rows: Indices, settings: DataSettings, rng: np.random.Generator
) -> NDArray[Any]:
    labels, classes = dataset.y[rows], dataset.classes
    if settings.label_noise:
        if classes is None:
            raise InputError(f"label_noise needs classes, and {dataset.name} is a regression.")
        spoilt = rng.permutation(len(rows))[: round(settings.label_noise * len(rows))]
        shift = rng.integers(1, len(classes), len(spoilt))
        labels[spoilt] = classes[(np.searchsorted(classes, labels[spoilt]) + shift) % len(classes)]
    return labels
