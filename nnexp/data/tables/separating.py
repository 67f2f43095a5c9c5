"""Give a table's `Dataset` the groups and the order that its splits must respect."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nnexp.checks import InputError
from nnexp.data.dataset import Dataset, Indices
from nnexp.data.tables import audit
from nnexp.data.tables.columns import listing
from nnexp.data.tables.dependence import Key


def separated(dataset: Dataset, group: Key | None, order: Key | None, notes: list[str]) -> Dataset:
    """The keys are for the dataset's rows, and have no gaps."""
    if group:
        (name,) = group.columns
        groups = _ranks("group", group)
        notes.append(
            f"Split by {name}: each of its {groups.max() + 1:,} groups stays on one side, and it "
            "is no input. dataset.group=none undoes this."
        )
        dataset = replace(dataset, groups=groups)
    if order:
        notes.append(
            f"Split in order of {listing(order.columns) or 'the rows'}: earlier rows train, later "
            "ones validate, the last test. dataset.order=none undoes this."
        )
        dataset = replace(dataset, order=_ranks("order", order), time_columns=order.columns)
    if group and order:
        notes.append("Held-out rows are both later and of other groups, so some rows go unused.")
    return _keep_copies_together(dataset, notes)


def _ranks(name: str, key: Key) -> Indices:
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
