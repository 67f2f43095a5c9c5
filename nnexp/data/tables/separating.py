"""Give a table's `Dataset` the groups and the order that its splits must respect."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nnexp.checks import InputError
from nnexp.data.dataset import Dataset, Indices
from nnexp.data.tables import audit
from nnexp.data.tables.columns import TableCleaner, listing
from nnexp.data.tables.dependence import Dependence
from nnexp.data.tables.times import Key


def separated(
    dataset: Dataset, dependence: Dependence, holds_groups_out: bool, notes: list[str]
) -> Dataset:
    """No row is left out, whatever it lacks."""
    group, order = dependence
    if order:
        notes.append(
            f"Split in order of {listing(order.columns) or 'the rows'}, as neighbours are alike: "
            "earlier rows train, later ones validate, the last test. "
            "dataset.order=none undoes this."
        )
        dataset = replace(dataset, order=_time_ranks(order, notes), time_columns=order.columns)
    if not group:
        return _keep_copies_together(dataset, notes)
    known = _as_category(dataset, group)
    if not holds_groups_out:
        return _keep_copies_together(known, notes)

    groups = _ranks("group", group)
    is_gap = np.isnan(group.values)
    groups[is_gap] += np.arange(is_gap.sum())  # a row without a group is a group of its own
    name = " and ".join(group.columns)
    notes.append(
        f"Split by {name}: each of its {groups.max() + 1:,} groups stays on one side, so scores "
        "are for new groups. If new rows will come from the same ones, set dataset.group=none."
    )
    if order:
        notes.append("Held-out rows are both later and of other groups, so some rows go unused.")
    dataset = replace(
        _without(dataset, group),
        groups=groups,
        group_name=name,
        with_known_groups=_keep_copies_together(known, []),
    )
    return _keep_copies_together(dataset, notes)


def _without(dataset: Dataset, group: Key) -> Dataset:
    """A column that names the group is no input. Several that name it together may mean more."""
    name, *more = group.columns
    if more or name not in dataset.cleaner.columns:
        return dataset
    if dataset.cleaner.columns == [name]:
        raise InputError(f"dataset.group names {name}, which leaves no column to learn from.")
    cleaner = dataset.cleaner.without(name)
    return replace(dataset, X=dataset.X[cleaner.columns], cleaner=cleaner)


def _as_category(dataset: Dataset, group: Key) -> Dataset:
    """A store's number is no quantity."""
    cleaner, X = dataset.cleaner, dataset.X
    for name in filter(cleaner.numbers.__contains__, group.columns):
        cleaner = replace(cleaner.without(name), categories=[*cleaner.categories, name])
        labels = TableCleaner(categories=[name]).convert(X, cleaner.conventions)
        X = pd.concat([X.drop(columns=name), labels], axis=1)
    return replace(dataset, X=X, cleaner=cleaner)


def _time_ranks(order: Key, notes: list[str]) -> Indices:
    times = pd.Series(order.values)
    if n_gaps := times.isna().sum():
        present = times.dropna()
        if present.is_monotonic_increasing or present.is_monotonic_decreasing:
            times, place = times.ffill().bfill(), "stay with their neighbours"
        else:
            times, place = times.fillna(present.min()), "train"
        notes.append(f"{n_gaps:,} rows without {listing(order.columns)} {place}.")
    return _ranks("order", order._replace(values=times.to_numpy()))


def _ranks(name: str, key: Key) -> Indices:
    """Gaps share the last one."""
    distinct, ranks = np.unique(key.values, return_inverse=True)
    if len(distinct) < 3:
        raise InputError(
            f"dataset.{name}: {listing(key.columns)} has {len(distinct)} different values, and "
            "training, validation and test rows need one each."
        )
    return ranks


def _joined(groups: Indices, copies: Indices) -> Indices:
    """Groups that share a row become one, unless a row that many have would join most of them."""
    n_nodes = 2 * len(groups)
    links = (np.ones(len(groups), bool), (groups, len(groups) + copies))
    parts = connected_components(sparse.coo_array(links, (n_nodes, n_nodes)), directed=False)[1]
    _, joined, sizes = np.unique(parts[groups], return_inverse=True, return_counts=True)
    return groups if 2 * sizes.max() > len(groups) else joined


def _keep_copies_together(dataset: Dataset, notes: list[str]) -> Dataset:
    if (copies := audit.find_copies(dataset.X)) is None:
        return dataset
    if not (n_val := dataset.n_given_val):
        n_copies = len(copies) - copies.max() - 1
        groups = copies if dataset.groups is None else _joined(dataset.groups, copies)
        if groups is not dataset.groups:
            notes.append(
                f"{n_copies:,} rows are copies of others; no split parts a row from its copy."
            )
        return replace(dataset, groups=groups)
    is_seen = np.isin(copies, copies[:-n_val])
    is_seen[:-n_val] = False
    if (n_seen := int(is_seen.sum())) == n_val:
        notes.append("Every validation row is a training row too, so overfitting cannot show.")
    elif n_seen:
        notes.append(f"Left out: {n_seen:,} validation rows that are training rows too.")
        return replace(
            dataset, X=dataset.X[~is_seen], y=dataset.y[~is_seen], n_given_val=n_val - n_seen
        )
    return dataset
