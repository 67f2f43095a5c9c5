"""A data set in memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from nnexp.data.settings import CLASSIFICATION
from nnexp.data.tables.columns import TableCleaner
from nnexp.estimators.copies import number_copies

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    task: str
    X: Any  # an array or a sparse matrix; for a table, a DataFrame of numbers and categories
    y: NDArray[Any]
    target: str
    cleaner: TableCleaner  # turns a table of new rows into the columns of `X`
    groups: Indices | None = None  # numbered from 0; a group stays on one side of a split
    n_given_val: int = 0  # this many rows at the end are the user's own validation rows
    notes: tuple[str, ...] = ()  # what was understood of a file, for the user to check
    typed_classes: NDArray[Any] | None = None  # what `classes` stand for, if of another type
    order: Indices | None = None  # each row's rank in time, from 0; equal times share one
    time_columns: tuple[str, ...] = ()  # those that give the order
    group_name: str = ""  # the columns whose groups are held out
    with_known_groups: Dataset | None = None  # the same rows as `dataset.group=none` gives them

    @property
    def is_table(self) -> bool:
        return isinstance(self.X, pd.DataFrame)

    def rows(self, chosen: Indices) -> Any:
        return self.X.iloc[chosen] if self.is_table else self.X[chosen]

    @cached_property
    def classes(self) -> NDArray[Any] | None:
        return np.unique(self.y) if self.task == CLASSIFICATION else None

    @cached_property
    def class_sizes(self) -> NDArray[np.intp]:
        """Empty for a regression."""
        return np.unique(self.y[: 0 if self.classes is None else None], return_counts=True)[1]

    @cached_property
    def digest(self) -> str:
        """Changes with anything that training could see, and with the groups and order."""
        digest = hashlib.sha256(repr((self.task, self.X.shape, self.n_given_val)).encode())
        X = self.X
        for part in (X.data, X.indices, X.indptr, self.y) if sparse.issparse(X) else (X, self.y):
            digest.update(pd.util.hash_pandas_object(pd.DataFrame(part, copy=False)).to_numpy())
        for ranks in (self.groups, self.order):
            digest.update(b"none" if ranks is None else ranks.tobytes())
        return digest.hexdigest()[:16]


def array_dataset(
    name: str, task: str, X: Any, y: Any, columns: Sequence[str] = (), classes: Sequence[str] = ()
) -> Dataset:
    """Of finite numbers. `columns` and `classes` are names."""
    columns = list(columns) or [f"x{column}" for column in range(X.shape[1])]
    X = X if X.dtype == np.float32 else X.astype(float, copy=False)
    cleaner = TableCleaner(
        columns, file_columns=[*columns, "target"], class_names=classes, gives_array=True
    )
    return Dataset(name, task, X, y, "target", cleaner, number_copies(X))
