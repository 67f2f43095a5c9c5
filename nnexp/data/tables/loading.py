"""Turn a user's table into a `Dataset`, and say what was understood."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nnexp.checks import InputError
from nnexp.data.dataset import Dataset
from nnexp.data.settings import CLASSIFICATION, FileFormat, TableFile
from nnexp.data.tables import audit
from nnexp.data.tables.columns import (
    CATEGORY,
    DATE,
    MISSING_CATEGORY,
    NUMBER,
    TableCleaner,
    choose_column,
    find_conventions,
    kind_of,
    listing,
    odd_cells,
)
from nnexp.data.tables.files import read_table
from nnexp.data.tables.target import read_target

FEWEST_ROWS = 10


def load_table(source: TableFile) -> Dataset:
    known = [name for name in (source.target, *source.drop) if isinstance(name, str)]
    cells, _, notes = read_table(Path(source.path), source.format, known)
    names = list(cells.columns)
    target = choose_column("dataset.target", -1 if source.target is None else source.target, names)
    dropped = {choose_column("dataset.drop", name, names): "as asked" for name in source.drop}
    kept = {choose_column("dataset.keep", name, names) for name in source.keep}
    conventions = find_conventions(cells, source.format)

    kinds = {name: kind_of(cells[name]) for name in names if name not in (target, *dropped)}
    X = _cleaner(kinds, conventions).convert(cells, *conventions)
    for name in kinds:
        if name not in kept and (reason := audit.reason_to_drop(X[name], kinds[name] == DATE)):
            dropped[name] = reason
    cleaner = _cleaner({n: kind for n, kind in kinds.items() if n not in dropped}, conventions)
    if dropped:
        notes.append(f"Left out: {listing([f'{name} ({why})' for name, why in dropped.items()])}.")
    if not cleaner.columns:
        raise InputError(
            f"{source.path} has no column to learn {target} from. {' '.join(notes)} "
            "dataset.keep keeps a column, and dataset.separator names the separator."
        )
    X = X[cleaner.columns]
    notes += odd_cells(cells, X)

    labels, n_own = cells[target], len(cells)
    del cells
    if source.val_path is not None:
        more = _read_like(Path(source.val_path), source.format, [names], [*cleaner.columns, target])
        X_val, remarks = _clean(more, cleaner, source.format)
        X = pd.concat([X, X_val]).astype(dict.fromkeys(cleaner.categories, "category"))
        labels = pd.concat([labels, more[choose_column("dataset.val_path", target, list(more))]])
        notes += [f"In {Path(source.val_path).name}: {remark}" for remark in remarks]
    task, y = read_target(labels.reset_index(drop=True), source.task, conventions[0])
    if len(y) < len(X):
        notes.append(f"Left out: {len(X) - len(y):,} rows without a target.")
        X = X.iloc[y.index]
    X, n_given_val = X.reset_index(drop=True), int((y.index >= n_own).sum())
    _check_enough(source, y[: len(y) - n_given_val], n_given_val)

    y = y.to_numpy(str) if y.dtype == "str" else y.to_numpy()
    copies = audit.find_copies(X)
    if copies is not None and n_given_val:
        is_seen = np.isin(copies, copies[:-n_given_val]) & (
            np.arange(len(y)) >= len(y) - n_given_val
        )
        if is_seen.sum() == n_given_val:
            notes.append("Every validation row is a training row too, so overfitting cannot show.")
        elif is_seen.any():
            notes.append(f"Left out: {is_seen.sum():,} validation rows that are training rows too.")
            X, y, n_given_val = X[~is_seen], y[~is_seen], n_given_val - int(is_seen.sum())
        copies = None
    elif copies is not None:
        n_copies = len(copies) - copies.max() - 1
        notes.append(
            f"{n_copies:,} rows are copies of others; each stays on its original's side of a split."
        )
    for name in audit.give_aways(X, y, task == CLASSIFICATION):
        notes.append(
            f"Column {name} gives the target away. If it should not, add it to dataset.drop."
        )

    name = Path(source.path).name
    summary = _summary(name, X, y, target, task, cleaner, n_given_val)
    return Dataset(
        name, task, X, y, target, cleaner, copies, n_given_val, (*summary, *notes), tuple(names)
    )


def read_new_rows(
    path: Path, form: FileFormat, cleaner: TableCleaner, file_columns: list[str], target: str
) -> tuple[pd.DataFrame, list[str]]:
    """The columns that a model takes, from a file like its own; and notes on odd cells."""
    layouts = [file_columns, [name for name in file_columns if name != target]]
    return _clean(_read_like(path, form, layouts, cleaner.columns), cleaner, form)


def _read_like(
    path: Path, form: FileFormat, layouts: list[list[str]], needed: list[str]
) -> pd.DataFrame:
    """Read a further file. Without a header, its columns must stand as in one of `layouts`."""
    cells, has_header, _ = read_table(path, form, needed)
    for names in () if has_header else layouts:
        if len(names) == cells.shape[1]:
            return cells.set_axis(names, axis=1)
    if not has_header:
        raise InputError(
            f"{path} has {cells.shape[1]} columns and no header. It needs a header, or these "
            f"{len(layouts[-1])} columns in order: {listing(layouts[-1], 60)}."
        )
    return cells


def _clean(
    cells: pd.DataFrame, cleaner: TableCleaner, form: FileFormat
) -> tuple[pd.DataFrame, list[str]]:
    conventions = find_conventions(cells, form, (cleaner.decimal, cleaner.day_first))
    cells = cleaner.select(cells)
    typed = cleaner.convert(cells, *conventions)
    return typed, odd_cells(cells, typed)


def _cleaner(kinds: dict[str, str], conventions: tuple[str | None, bool | None]) -> TableCleaner:
    numbers, dates, categories = (
        [name for name in kinds if kinds[name] == kind] for kind in (NUMBER, DATE, CATEGORY)
    )
    return TableCleaner(numbers, dates, categories, *conventions)


def _check_enough(source: TableFile, y: pd.Series, n_given_val: int) -> None:
    if len(y) < FEWEST_ROWS:
        raise InputError(
            f"{source.path} has too few rows: {len(y)} with a target, of {FEWEST_ROWS} needed."
        )
    if source.val_path is not None and not n_given_val:
        raise InputError(f"{source.val_path} has no rows with a target.")
    if y.nunique() < 2:
        raise InputError(
            f"The target {y.name} is {y.iloc[0]} in all {len(y):,} rows of {source.path}."
        )


def _summary(
    name: str, X: pd.DataFrame, y: Any, target: str, task: str, cleaner: TableCleaner, n_val: int
) -> list[str]:
    if task == CLASSIFICATION:
        classes = np.unique(y).tolist()
        task += f" of {len(classes)} classes ({listing(classes)})"
        task += "; dataset.task=regression takes them as numbers" * (
            y.dtype.kind == "i" and len(classes) > 2
        )
    rows = f"{len(y) - n_val:,} rows" + f" and {n_val:,} for validation" * bool(n_val)
    n_missing = sum(int((X[column].isna() | (X[column] == MISSING_CATEGORY)).sum()) for column in X)
    kinds = {"Numbers": cleaner.numbers, "Dates": cleaner.dates, "Categories": cleaner.categories}
    return [
        f"{name}: {rows}, {n_missing:,} missing cells. Target {target}: {task}.",
        *(f"{kind} ({len(names)}): {listing(names)}." for kind, names in kinds.items() if names),
    ]
