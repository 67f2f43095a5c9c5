"""A winner's predictions for the rows of a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.data.preparing import transform
from nnexp.data.settings import FileFormat
from nnexp.data.tables import values
from nnexp.data.tables.columns import TableCleaner, listing
from nnexp.data.tables.new_rows import NewRows, read_like


def upgraded(
    pipeline: Pipeline, target: str, columns: Sequence[str], file_columns: Sequence[str]
) -> Pipeline:
    """A pipeline of format 1, with what its run recorded beside it. A later one stays as it is."""
    cleaner = pipeline.named_steps.get("clean") or TableCleaner(columns, gives_array=True)
    if cleaner.file_columns:
        return pipeline
    cleaner = replace(cleaner, target=target, file_columns=file_columns)
    return Pipeline([("clean", cleaner), *pipeline.steps[-2:]])


def predict_file(
    pipeline: Pipeline, path: Path, form: FileFormat
) -> tuple[pd.DataFrame, list[str]]:
    """A row of predictions for each row of the file, by line number, and notes for the user.

    The file is read as the training file was, but for the keys that `form` names.
    """
    cleaner = pipeline["clean"]
    rows = read_like(path, form, cleaner, with_target=False)
    is_blank = _holds_nothing(rows, cleaner)
    # One row of units or remarks says nothing about a column. Many do.
    judged = ~is_blank if 2 * is_blank.sum() <= len(is_blank) else slice(None)
    try:
        notes = rows.notes + cleaner.compare(rows.cells[judged], rows.X[judged], rows.conventions)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if is_blank.all():
        raise InputError(f"{path} has no row with a value that the model can use.")
    if is_blank.any():
        lines = listing(list(rows.X.index[is_blank]), 5)
        notes.append(f"No prediction for a row without any usable value: line {lines}.")
    X = rows.X[~is_blank]
    if cleaner.gives_array and (gaps := X.index[X.isna().any(axis=1)]).size:
        raise InputError(
            f"Line {gaps[0]} of {path} has a gap, and this model was trained without any."
        )
    inputs = transform(pipeline["prepare"], X.to_numpy() if cleaner.gives_array else X)
    predictions = _predictions(pipeline[2:], inputs, cleaner)
    return predictions.set_axis(X.index).reindex(rows.X.index), notes


def _holds_nothing(rows: NewRows, cleaner: TableCleaner) -> pd.Series:
    """Rows of gaps, the header again, and units: words for numbers, beside no known category."""
    is_blank = rows.X[[*cleaner.numbers, *cleaner.dates]].isna().all(axis=1)
    if not is_blank.any():
        return is_blank
    X, text = rows.X[is_blank], rows.cells[is_blank].apply(values.as_text)
    has_word = ~text.drop(columns=cleaner.categories).apply(values.is_gap).all(axis=1)
    has_value = pd.Series(False, X.index)
    for name in cleaner.categories:
        is_known = X[name].isin(cleaner.seen[name]) if cleaner.seen else True
        has_value |= (X[name] != values.MISSING_CATEGORY) & (is_known | ~has_word)
    is_header = (text == cleaner.columns).all(axis=1)
    return (is_header | ~has_value).reindex(rows.X.index, fill_value=False)


def _predictions(model: Any, X: Any, cleaner: TableCleaner) -> pd.DataFrame:
    predicted = model.predict(X)
    if predicted.ndim == 2:
        return pd.DataFrame(predicted).add_prefix(f"{cleaner.target}_")
    if not hasattr(model, "classes_"):
        return pd.DataFrame({cleaner.target: predicted})
    names = np.array(cleaner.class_names or model.classes_, str)
    columns = {cleaner.target: names[np.searchsorted(model.classes_, predicted)]}
    if hasattr(model, "predict_proba"):
        probabilities = np.round(model.predict_proba(X).T.astype(float), 7)
        columns |= {f"p({name})": p for name, p in zip(names, probabilities, strict=True)}
    return pd.DataFrame(columns)
