"""A winner's predictions as a table, for the rows of a file or for rows in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError, is_number, require
from nnexp.data.preparing import transform
from nnexp.data.settings import FileFormat
from nnexp.data.tables import values
from nnexp.data.tables.columns import TableCleaner, listing
from nnexp.data.tables.new_rows import NewRows, read_like


class Asked(NamedTuple):
    """The options of `predict`."""

    threshold: float | None = None  # the rarer of two classes is the answer from this probability
    interval: float | None = None  # the share of true values that `low` and `high` should hold

    def check(self, pipeline: Pipeline) -> None:
        classes = getattr(pipeline, "classes_", ())
        kind = f"this model has {len(classes)} classes" if len(classes) else "this is a regression"
        if (threshold := self.threshold) is not None:
            is_share = is_number(threshold) and 0 <= threshold <= 1
            require(is_share, "threshold", threshold, "a probability, from 0 to 1")
            if len(classes) != 2:
                raise InputError(f"threshold needs two classes, and {kind}.")
            if not hasattr(pipeline, "predict_proba"):
                raise InputError("threshold needs probabilities, and this estimator gives none.")
            _require_learnt(pipeline, "calibration_", "threshold")
        if (interval := self.interval) is not None:
            is_share = is_number(interval) and 0 < interval < 1
            require(is_share, "interval", interval, "between 0 and 1, such as 0.9")
            if len(classes):
                raise InputError(f"interval needs a regression, and {kind}.")
            _require_learnt(pipeline, "errors_", "interval")


USUAL = Asked()


def _require_learnt(pipeline: Pipeline, attribute: str, key: str) -> None:
    if not hasattr(pipeline, attribute):
        raise InputError(
            f"{key} needs held-out predictions, which the older nnexp that saved this model did "
            "not keep. Run the sweep again."
        )
    if getattr(pipeline, attribute) is None:
        raise InputError(f"{key} needs held-out predictions, and this model has too few.")


def upgraded(
    pipeline: Pipeline, target: str, columns: Sequence[str], file_columns: Sequence[str]
) -> Pipeline:
    """A pipeline of format 1, with what its run recorded beside it. A later one stays as it is."""
    cleaner = pipeline.named_steps.get("clean") or TableCleaner(columns, gives_array=True)
    if cleaner.file_columns:
        return pipeline
    cleaner = replace(cleaner, target=target, file_columns=file_columns)
    return Pipeline([("clean", cleaner), *pipeline.steps[-2:]])


def predict_rows(pipeline: Pipeline, X: Any, asked: Asked) -> pd.DataFrame:
    """For what the pipeline takes. A DataFrame's index is kept."""
    asked.check(pipeline)
    predictions = _predictions(pipeline, pipeline["clean"].transform(X), asked)
    return predictions.set_axis(X.index) if isinstance(X, pd.DataFrame) else predictions


def with_typed_classes(predictions: pd.DataFrame, pipeline: Pipeline) -> pd.DataFrame:
    """Classes such as 1 and True in place of their text, unless they have other names."""
    cleaner, classes = pipeline["clean"], getattr(pipeline, "classes_", np.empty(0))
    names = [str(label) for label in classes]
    if not names or names != list(cleaner.class_names or names):
        return predictions
    typed = predictions[cleaner.target].map(dict(zip(names, classes.tolist(), strict=True)))
    predictions[cleaner.target] = typed
    return predictions


def predict_file(
    pipeline: Pipeline, path: Path, form: FileFormat, asked: Asked = USUAL
) -> tuple[pd.DataFrame, list[str]]:
    """A row of predictions for each row of the file, by line number, and notes for the user.

    The file is read as the training file was, but for the keys that `form` names.
    """
    asked.check(pipeline)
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
    predictions = _predictions(pipeline, X.to_numpy() if cleaner.gives_array else X, asked)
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


def _predictions(pipeline: Pipeline, cleaned: Any, asked: Asked) -> pd.DataFrame:
    cleaner, inputs = pipeline["clean"], transform(pipeline["prepare"], cleaned)
    model = pipeline[2:]
    if hasattr(model, "classes_"):
        return _classes(model, inputs, cleaner, asked.threshold)
    predicted = model.predict(inputs)
    parts = [(cleaner.target, predicted)]
    if asked.interval is not None:
        margins = model.errors_.margins(inputs, predicted, asked.interval)
        low = np.clip(predicted - margins, model.floor_, np.inf)
        ends = {"low": low, "high": predicted + margins}
        suffix = "_end" if cleaner.target in ends else ""
        parts += [(name + suffix, end.astype(predicted.dtype)) for name, end in ends.items()]
    if predicted.ndim == 1:
        return pd.DataFrame(dict(parts))
    return pd.concat([pd.DataFrame(it).add_prefix(f"{name}_") for name, it in parts], axis=1)


def _classes(model: Any, X: Any, cleaner: TableCleaner, threshold: float | None) -> pd.DataFrame:
    names = np.array(cleaner.class_names or model.classes_, str)
    columns = {cleaner.target: names[np.searchsorted(model.classes_, model.predict(X))]}
    if hasattr(model, "predict_proba"):
        probabilities = np.round(model.predict_proba(X).T.astype(float), 7)
        columns |= {f"p({name})": p for name, p in zip(names, probabilities, strict=True)}
    if threshold is not None:
        rarer = model.calibration_.rarest
        is_rarer = probabilities[rarer] >= threshold
        columns[cleaner.target] = names[np.where(is_rarer, rarer, 1 - rarer)]
    return pd.DataFrame(columns)
