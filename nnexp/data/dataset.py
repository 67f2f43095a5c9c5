"""A data set in memory."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nnexp.data.settings import CLASSIFICATION
from nnexp.data.tables.columns import TableCleaner

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    task: str
    X: Any  # an array for a built-in set; a DataFrame of numbers and categories for a table
    y: NDArray[Any]
    target: str
    cleaner: TableCleaner  # turns a table of new rows into the columns of `X`
    copies: Indices | None = None  # rows with the same number stay on one side of a split
    n_given_val: int = 0  # this many rows at the end are the user's own validation rows
    notes: tuple[str, ...] = ()  # what was understood of a file, for the user to check
    typed_classes: NDArray[Any] | None = (
        None  # what `classes` stand for, if floats or true and false
    )

    @property
    def is_table(self) -> bool:
        return isinstance(self.X, pd.DataFrame)

    def rows(self, chosen: Indices) -> Any:
        return self.X.iloc[chosen] if self.is_table else self.X[chosen]

    @cached_property
    def classes(self) -> NDArray[Any] | None:
        return np.unique(self.y) if self.task == CLASSIFICATION else None

    @cached_property
    def digest(self) -> str:
        """Changes with any value, label or column that training could see."""
        digest = hashlib.sha256(repr((self.task, self.X.shape, self.n_given_val)).encode())
        for part in (self.X, self.y):
            digest.update(pd.util.hash_pandas_object(pd.DataFrame(part, copy=False)).to_numpy())
        return digest.hexdigest()[:16]
