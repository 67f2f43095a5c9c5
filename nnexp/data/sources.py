"""From a data set's settings to its rows: built in, in a file, in memory or from a function."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nnexp.checks import InputError, imported, require
from nnexp.config import IN_MEMORY
from nnexp.data.dataset import Dataset, array_dataset
from nnexp.data.settings import CLASSIFICATION, REGRESSION, BuiltIn, DataSettings, TableSource
from nnexp.data.tables.outliers import about_outliers, placeholders
from nnexp.data.tables.target import read_target, task_hint
from nnexp.data.tables.values import TYPED, Conventions
from nnexp.data.toy import GENERATORS, load_built_in


class Loader:
    """Loads each of a sweep's data sets once. The next sweep sees a file that has changed."""

    def __init__(
        self, folder: Path | None = None, X: Any = None, y: Any = None, validation: Any = None
    ) -> None:
        """Paths start at `folder`. The rest is the data that was passed in Python, if any."""
        self._folder, self._given, self._validation = folder or Path.cwd(), (X, y), validation
        self._built_in = lru_cache(maxsize=16)(load_built_in)
        self._table = cache(self._load_table)

    def __call__(self, settings: DataSettings) -> Dataset:
        if isinstance(source := settings.source, BuiltIn):
            return self._built_in(source, settings.seed if source.name in GENERATORS else 0)
        return self._table(source)

    def _load_table(self, source: TableSource) -> Dataset:
        from nnexp.data.tables.loading import load_table  # only tables pay for the import

        if source.val_path is not None:
            source = replace(source, val_path=str(self._folder / expand_home(source.val_path)))
        if source.name == "file":
            return load_table(replace(source, path=str(self._folder / expand_home(source.path))))
        if source.name == IN_MEMORY:
            dataset = _from_memory(*self._given, replace(source, path="X"), self._validation)
            return replace(dataset, name=f"data-{dataset.digest[:6]}")
        function = imported("dataset", source.name)
        pair = function() if callable(function) else None
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        require(is_pair, "dataset", source.name, "a function that returns (X, y)")
        return _from_memory(*pair, replace(source, path=source.name))  # type: ignore[misc,call-arg]


def expand_home(path: str) -> Path:
    """`~/a.csv` is in the home folder; `~a.csv` is only a name."""
    return Path(path).expanduser() if Path(path).parts[:1] == ("~",) else Path(path)


def _from_memory(X: Any, y: Any, source: TableSource, validation: Any = None) -> Dataset:
    """Plain numbers are taken as they are, like a built-in set. Anything else is a table."""
    X, targets = _as_rows(X, y, "X", "y")
    n_val, names = 0, []
    if validation is not None:
        require(source.val_path is None, "dataset.val_path", source.val_path, "unset beside X_val")
        X_val, val_targets = _as_rows(validation[0], validation[1], "X_val", "y_val")
        n_val, (X, targets) = X_val.shape[0], _stacked(X, targets, X_val, val_targets)
    if targets is not None and targets.shape[1] > 1 and isinstance(X, pd.DataFrame):
        X, names = X.to_numpy(), [str(name) for name in X]  # a table has one target
    is_whole = not source.names_columns
    if n_val:
        source = replace(source, val_path="X_val")
    if targets is None:
        return _from_frame(X, source, n_val)
    if _is_plain(X) and is_whole:
        return _from_arrays(X, targets, source, names, n_val)
    if sparse.issparse(X) or targets.shape[1] > 1:
        what = "A sparse X" if sparse.issparse(X) else "With several columns in y, X"
        raise InputError(f"{what} must hold only finite numbers, and be used whole.")
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    frame = frame.set_axis([str(name) for name in frame], axis=1)
    name = given if isinstance(given := targets.columns[0], str) else "target"
    if name in frame:
        raise InputError(f"X holds the target {name}. Pass y={name!r}, or drop it from X.")
    frame[name] = targets.iloc[:, 0].array
    return _from_frame(frame, replace(source, target=name), n_val)


def _as_rows(X: Any, y: Any, x_name: str, y_name: str) -> tuple[Any, pd.DataFrame | None]:
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):  # Polars, Arrow
        X = X.to_pandas()
    if not (sparse.issparse(X) or isinstance(X, pd.DataFrame)):
        X = np.asarray(X)
        X = X.reshape(len(X), -1) if X.ndim > 2 and X.size else X  # images
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"{x_name} must have shape (rows, columns); got {X.shape}.")
    if y is None:
        expected = f"the targets, where {x_name} is not a DataFrame"
        require(isinstance(X, pd.DataFrame), y_name, y, expected)
        return X, None
    if np.ndim(y) not in (1, 2) or len(y) != X.shape[0]:
        raise InputError(
            f"{y_name} must have a value for each of {X.shape[0]:,} rows; got {np.shape(y)}."
        )
    _check_same_order(X, y)
    return X, pd.DataFrame(y).reset_index(drop=True)


def _stacked(X: Any, y: Any, X_val: Any, y_val: Any) -> tuple[Any, Any]:
    """With the validation rows last."""
    is_frame = isinstance(X, pd.DataFrame)
    is_alike = is_frame == isinstance(X_val, pd.DataFrame) and X.shape[1] == X_val.shape[1]
    if not is_alike or (is_frame and set(X) != set(X_val)):
        raise InputError("X_val must be of the same kind as X, and have the same columns.")
    if np.shape(y)[1:] != np.shape(y_val)[1:]:
        raise InputError("y_val must give the targets of X_val, as y gives those of X.")
    if y is not None:
        y = pd.concat([y, y_val.set_axis(y.columns, axis=1)], ignore_index=True)
    if sparse.issparse(X) or sparse.issparse(X_val):
        return sparse.vstack([sparse.csr_array(X), sparse.csr_array(X_val)]), y
    return pd.concat([X, X_val]) if is_frame else np.vstack([X, X_val]), y


def _check_same_order(X: Any, y: Any) -> None:
    if not (isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)):
        return
    if not X.index.equals(y.index) and X.index.isin(y.index).all():
        raise InputError(
            "X and y have one index in two orders. To match them by label, pass y.loc[X.index]; "
            "to match them by position, y.to_numpy()."
        )


def _is_plain(X: Any) -> bool:
    if isinstance(X, pd.DataFrame) or X.dtype.kind not in "biuf":
        return False
    return bool(np.isfinite(X.tocoo().data if sparse.issparse(X) else X).all())


def _from_frame(frame: pd.DataFrame, source: TableSource, n_val: int) -> Dataset:
    from nnexp.data.tables.files import table_of
    from nnexp.data.tables.loading import to_dataset

    if not n_val:
        return to_dataset(table_of(frame), source)
    return to_dataset(table_of(frame.iloc[:-n_val]), source, table_of(frame.iloc[-n_val:]))


def _from_arrays(
    X: Any, targets: pd.DataFrame, source: TableSource, names: Sequence[str], n_val: int
) -> Dataset:
    from nnexp.data.tables.loading import check_enough, rare_classes

    is_single = targets.shape[1] == 1
    require(is_single or source.task != CLASSIFICATION, "y", targets.shape, "one column of classes")
    asked = source.task if is_single else REGRESSION
    is_text = targets.select_dtypes(["number", "bool"]).empty  # then NA is a label like any other
    columns = [column.rename("y") for _, column in targets.items()]
    read = [read_target(column, asked, Conventions(TYPED), is_text) for column in columns]
    task, kept = read[0][0], pd.concat([y for _, y in read], axis=1).dropna().index
    n_val = int((kept >= len(targets) - n_val).sum())
    check_enough(source, read[0][1][kept[: len(kept) - n_val]], n_val)
    # The user's own values, so that labels come back in their type.
    y = targets.iloc[kept, 0].to_numpy() if is_single else targets.iloc[kept].to_numpy()
    classes, typed_classes = [], None
    if task == REGRESSION:
        y = y.astype(float)
    elif y.dtype.kind not in "biu" and (y.dtype.kind != "f" or (y % 1).any()):
        are_numbers, y = y.dtype.kind == "f", y.astype(str)
        if are_numbers:  # scikit-learn takes them for no classes, so they are trained on as text
            classes = np.unique(y).tolist()
            typed_classes = np.array(classes, float)
    X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else X
    notes = [f"Left out: {n:,} rows without a target."] if (n := len(targets) - len(kept)) else []
    dataset = array_dataset(source.path, task, X[kept.to_numpy()], y, names, classes)
    dataset = replace(dataset, typed_classes=typed_classes)
    if not sparse.issparse(X):
        for name, column in zip(dataset.cleaner.columns, dataset.X.T, strict=True):
            notes += [
                f"Column {name}: {mark:.12g} is used as it is. If it marks a gap, make it NaN."
                for mark in placeholders(column)
            ]
    for column in y.reshape(len(y), -1).T if task == REGRESSION else ():
        notes += about_outliers("y", column, kept, "row")
    if source.task == "auto" and task == REGRESSION:
        notes += task_hint(y, task)
    order = np.arange(len(y)) if source.order == "rows" else None
    notes += rare_classes(dataset)
    return replace(dataset, notes=tuple(notes), order=order, n_given_val=n_val)
