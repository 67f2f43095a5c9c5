"""Rows with equal inputs, as oversampling makes them. Validating on a copy only tests memory."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

FEWEST_DISTINCT_ROWS = 10  # with fewer, as in a truth table, training needs every one
TIMES_CHANCE = 5  # equal pairs, as a multiple of what independent columns would give
MOST_HELD_OUT = 0.7  # of the groups that make up for a large one
VALUES_AT_A_TIME = 2**16


def number_copies(X: Any) -> NDArray[np.intp] | None:
    """A number for each row that its copies share. None where chance explains the equal rows."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.check_format(full_check=True)
        X.sum_duplicates()
    groups, distinct = pd.factorize(_row_hashes(X))
    n_rows = len(groups)
    if not FEWEST_DISTINCT_ROWS <= len(distinct) < n_rows:
        return None
    sizes = np.bincount(groups).astype(float)
    equal_pairs = sizes @ (sizes - 1) / (n_rows * (n_rows - 1))
    n_sampled = max(500, VALUES_AT_A_TIME * n_rows // X.size)
    sample = X[np.random.default_rng(0).permutation(n_rows)[:n_sampled]]
    return None if equal_pairs < TIMES_CHANCE * _chance_of_equal_rows(sample) else groups


def rarities(
    groups: NDArray[np.intp], classes: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row's class and each group's rarest one, as ranks from 0 for the rarest of all."""
    counts = np.bincount(classes)
    by_row = np.argsort(np.argsort(counts))[classes]
    by_group = np.full(groups.max() + 1, len(counts))
    np.minimum.at(by_group, groups, by_row)
    return by_row, by_group


def choose_groups(
    groups: NDArray[np.intp], classes: NDArray[np.intp], share: float, seed: int
) -> NDArray[np.bool_]:
    """Which rows to hold out: whole groups, near `share` of each class, and never all of one."""
    sizes, counts = np.bincount(groups), np.bincount(classes)
    rarity, strata = rarities(groups, classes)
    # One large group would decide the held-out score, so the others make up its share.
    is_large = sizes > max(share * len(groups) / 4, 5 * np.median(sizes[sizes > 0]))
    rng, is_chosen = np.random.default_rng(seed), np.zeros(len(sizes), bool)
    shortfall = 0.0  # rows that the rarer classes could not hold out
    for stratum, count in enumerate(np.sort(counts)):
        own = np.bincount(groups[rarity == stratum], minlength=len(sizes))  # rows of this class
        already_held_out = own[is_chosen].sum()  # in the rarer classes' groups
        wanted = shortfall + (share * count - already_held_out)
        members = rng.permutation(np.flatnonzero((strata == stratum) & ~is_large))
        most = min(wanted, max(share, MOST_HELD_OUT) * own[members].sum())
        is_last_chance = stratum == len(counts) - 1 and not is_chosen.any()
        chosen = members[_adding_up(own[members], most, at_least_one=is_last_chance)]
        is_chosen[chosen] = True
        shortfall = wanted - own[chosen].sum()
    return is_chosen[groups]


def _adding_up(sizes: NDArray[np.intp], total: float, *, at_least_one: bool) -> NDArray[np.intp]:
    """The first that fit into `total`, and one more that fills it best. Never all of them."""
    n_first = int(np.searchsorted(np.cumsum(sizes[:-1]), total, "right"))
    first, lacking = np.arange(n_first), total - sizes[:n_first].sum()
    if len(sizes) - n_first < 2:
        return first
    if not n_first:  # the best fit would be the same group for every seed
        return np.arange(int(at_least_one or sizes[0] < 2 * lacking))
    best = n_first + np.argmin(abs(sizes[n_first:] - lacking))
    return np.append(first, best) if sizes[best] < 2 * lacking else first


def _row_hashes(X: Any) -> Any:
    """A random weighted sum of each row's 32-bit words. Zeros add nothing, stored or not."""
    shape = (X.shape[1], X.dtype.itemsize // 4)
    factors = np.random.default_rng(0).integers(2**64, size=shape, dtype=np.uint64)

    def words(values: Any) -> Any:  # adding 0 turns -0.0 into 0.0
        return np.add(values, 0, order="C").view(np.uint32)

    if sparse.issparse(X):
        terms = np.einsum("ij,ij->i", words(X.data[:, None]), factors[X.indices])
        return np.diff(np.append(np.uint64(0), np.cumsum(terms))[X.indptr])
    step = 1 + VALUES_AT_A_TIME // X.shape[1]
    return np.concatenate(
        [words(X[start : start + step]) @ factors.ravel() for start in range(0, len(X), step)]
    )


def _chance_of_equal_rows(X: Any) -> float:
    """For two rows, if the columns were independent."""
    n_rows, n_columns = X.shape
    cells = sparse.coo_array(X if sparse.issparse(X) else X - np.median(X, axis=0))
    cells.eliminate_zeros()
    if np.bincount(cells.row, minlength=1).max() <= 1:
        return 1.0  # one category, one-hot encoded: a held-out value would never be learnt
    pairs, counts = np.unique(cells.col + 1j * cells.data, return_counts=True)
    columns, shares = pairs.real.astype(np.intp), counts / n_rows
    zeros = 1 - np.bincount(columns, shares, n_columns)
    return float(np.prod(zeros**2 + np.bincount(columns, shares**2, n_columns)))
