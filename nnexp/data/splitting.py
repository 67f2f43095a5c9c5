"""Which rows train, which validate, and which are kept back for the test."""

import math
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nnexp.checks import InputError, is_whole
from nnexp.data.dataset import Dataset, Indices
from nnexp.data.settings import DataSettings
from nnexp.estimators.copies import choose_groups

HELD_OUT_SHARE = 0.2  # for the test rows, and again for each repeat's validation rows
PERIODS = 100
# Every repeat needs it. Only the latest seed's is kept, so a sweep over seeds does not fill memory.
_TEST_SPLITS: WeakKeyDictionary[Dataset, tuple[int, tuple[Indices, Indices]]] = WeakKeyDictionary()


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
    return _set_test_aside(dataset, seed)[1]


def draw_split(dataset: Dataset, settings: DataSettings, repeat: int) -> Split:
    rng = np.random.default_rng([settings.seed, 1, repeat])
    network_seed = int(rng.integers(2**32))
    rows = np.arange(len(dataset.y))
    if dataset.n_given_val:
        train, val = np.split(rows, [len(rows) - dataset.n_given_val])
    else:
        rows = _set_test_aside(dataset, settings.seed)[0]
        train, val = _hold_out(dataset, _up_to_origin(dataset, rows, settings, repeat), rng)
    if len(val) < 2 and dataset.classes is None:
        source = "dataset.val_path" if dataset.n_given_val else dataset.name
        raise InputError(f"{source} has one usable row to validate on; R² needs two.")
    if settings.train_size is not None:
        order = _stratified_order(dataset, train, rng)
        train = np.sort(order[: _count(dataset, settings.train_size, len(train))])
    return Split(train, val, _noisy_labels(dataset, train, settings, rng), network_seed)


def final_split(dataset: Dataset, settings: DataSettings) -> Split:
    """A winner's refit, against the test rows: all other rows, or those that `train_size` names."""
    first = draw_split(dataset, settings, 0)
    if dataset.n_given_val:
        train, test = first.train, rows_for_test(dataset, settings.seed)
    else:
        train, test = _set_test_aside(dataset, settings.seed)
    if settings.train_size is not None:
        return replace(first, val=test)
    rng = np.random.default_rng([settings.seed, 2])
    return Split(train, test, _noisy_labels(dataset, train, settings, rng), first.seed)


def known_groups_split(dataset: Dataset, settings: DataSettings) -> Split:
    """For `dataset.with_known_groups`: the first repeat's rows, split without regard to groups."""
    known, first = dataset.with_known_groups, draw_split(dataset, settings, 0)
    assert known is not None
    rng = np.random.default_rng([settings.seed, 3])
    train, val = _hold_out(known, np.union1d(first.train, first.val), rng)
    return Split(train, val, _noisy_labels(known, train, settings, rng), first.seed)


def halves(dataset: Dataset, rows: Indices) -> tuple[Indices, Indices]:
    """Places in `rows`. A row, its group and its period are in the same half in every split."""
    if dataset.order is not None:
        units = dataset.order[rows] * PERIODS // (dataset.order.max() + 1)
    else:
        units = rows if dataset.groups is None else dataset.groups[rows]
    is_first = pd.util.hash_array(units) % 2 == 0
    return np.flatnonzero(is_first), np.flatnonzero(~is_first)


def _set_test_aside(dataset: Dataset, seed: int) -> tuple[Indices, Indices]:
    if (known := _TEST_SPLITS.get(dataset)) is None or known[0] != seed:
        rows, rng = np.arange(len(dataset.y)), np.random.default_rng([seed, 0])
        known = _TEST_SPLITS[dataset] = seed, _hold_out(dataset, rows, rng)
    return known[1]


def _up_to_origin(dataset: Dataset, rows: Indices, settings: DataSettings, repeat: int) -> Indices:
    """In time order, each repeat ends earlier, so that the spread covers different periods."""
    if dataset.order is None or not repeat:
        return rows
    n_val, times = _n_held_out(dataset, rows), np.sort(dataset.order[rows])
    n_train = np.searchsorted(times, times[-n_val])
    needed = settings.train_size if is_whole(settings.train_size) else 0
    spare = max(0, min(n_val, n_train - (needed or 0) - np.bincount(times).max()))
    end = times[-1 - int(spare * repeat / (settings.repeats - 1 or 1))]
    return np.compress(dataset.order[rows] <= end, rows)


def _n_held_out(dataset: Dataset, rows: Indices) -> int:
    return min(math.ceil(HELD_OUT_SHARE * len(dataset.y)), len(rows) // 2)


def _hold_out(dataset: Dataset, rows: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    n_held = _n_held_out(dataset, rows)
    if dataset.order is not None:
        kept, held = _hold_out_latest(dataset.order, dataset.groups, rows, n_held, rng)
    elif dataset.groups is not None:
        seed = int(rng.integers(2**32))
        is_held = choose_groups(
            dataset.groups[rows], _strata(dataset, rows), n_held / len(rows), seed
        )
        kept, held = rows[~is_held], rows[is_held]
    else:
        kept, held = map(np.sort, np.split(_stratified_order(dataset, rows, rng), [-n_held]))
    if not (len(kept) and len(held)):
        raise InputError(
            f"{dataset.name} has too few different groups or times to hold some out and still "
            "train on every class. Set dataset.group=none or dataset.order=none."
        )
    return kept, held


def _hold_out_latest(
    order: Indices, groups: Indices | None, rows: Indices, n_held: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Equal times stay together. A group with rows on both sides keeps those of one side."""
    times, sizes = np.unique(order[rows], return_counts=True)
    misses = abs(np.cumsum(sizes[::-1])[::-1] - n_held)
    is_late = order[rows] >= times[np.argmin(np.r_[np.inf, misses[1:]])]
    if groups is None:
        return rows[~is_late], rows[is_late]
    _, members, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
    late_shares = np.bincount(members, is_late) / sizes
    is_held = late_shares == 1
    divided = rng.permutation(np.flatnonzero((late_shares > 0) & ~is_held))
    # Each is held out as often as its rows are late, and rounding up holds out at least one.
    totals = np.ceil(np.cumsum(late_shares[divided]) - 0.5 * is_held.any())
    is_held[divided] = np.diff(totals, prepend=0) > 0
    return rows[~is_late & ~is_held[members]], rows[is_late & is_held[members]]


def _strata(dataset: Dataset, rows: Indices) -> Indices:
    if dataset.classes is None:
        return np.zeros(len(rows), np.intp)
    return np.searchsorted(dataset.classes, dataset.y[rows])


def _stratified_order(dataset: Dataset, rows: Indices, rng: np.random.Generator) -> Indices:
    """`rows` in a random order where every stretch holds the classes in their usual shares.

    One row of each class comes first, so that however rare it is, training sees it. scikit-learn's
    splitters refuse rare classes, and give no nested subsets for `train_size`.
    """
    strata, places = _strata(dataset, rows), np.empty(len(rows))
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        places[members] = (np.arange(len(members)) + rng.random()) / len(members)
        places[members[0]] -= 1
    return rows[np.argsort(places)]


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
