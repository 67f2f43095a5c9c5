"""A pipeline as bytes, in skops's format, which cannot run code as it loads."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import skops.io
from sklearn.pipeline import Pipeline

from nnexp.data.dataset import Dataset
from nnexp.data.tables.columns import MISSING_CATEGORY
from nnexp.data.tables.values import as_text
from nnexp.engine.activations import ACTIVATIONS
from nnexp.estimators.base import MODEL_FORMAT
from nnexp.tracking.location import StoreError
from nnexp.tracking.records import PackedModel

EXAMPLE_ROWS = 3

# These names are part of the stored format: a model saved today must find them tomorrow.
TRUSTED_TYPES = [
    "nnexp.data.tables.columns.TableCleaner",
    "nnexp.estimators.classifier.NeuralNetworkClassifier",
    "nnexp.estimators.regressor.NeuralNetworkRegressor",
    "nnexp.network.NeuralNetwork",
    "numpy.dtype",
]


def pack(pipeline: Pipeline, dataset: Dataset, name: str, description: str) -> PackedModel:
    content = skops.io.dumps(pipeline)
    example = _example(dataset)
    output = unpack(content).predict(example)  # fail now, rather than when someone needs the model
    return PackedModel(
        content,
        TRUSTED_TYPES,
        MODEL_FORMAT,
        name,
        description,
        "regressor" if dataset.classes is None else "classifier",
        list(example) if dataset.is_table else [None] * example.shape[1],
        [name for name in dataset.cleaner.categories if _has_codes(dataset.X[name])],
        example,
        output,
        _code_paths(pipeline[-1].activation),
    )


def unpack(content: bytes) -> Pipeline:
    try:
        return skops.io.loads(content, TRUSTED_TYPES)
    except BadZipFile as error:
        raise StoreError(f"The stored model is damaged: {error}. Run the sweep again.") from error


def _example(dataset: Dataset) -> Any:
    """The first rows, as a user would pass them."""
    rows = dataset.rows(np.arange(EXAMPLE_ROWS))
    if not dataset.is_table:
        return rows
    rows = rows.astype(dict.fromkeys(dataset.cleaner.categories, "str"))
    for name in dataset.cleaner.dates:
        rows[name] = pd.to_datetime(rows[name], unit="D").dt.round("s").astype("str")
    return rows.replace(MISSING_CATEGORY, None)


def _has_codes(column: pd.Series) -> bool:
    """Whether some category would come back in another spelling, if read as a number."""
    labels = pd.Series(column.cat.categories, dtype="str")
    numbers = pd.to_numeric(labels, errors="coerce")
    return bool((numbers.notna() & (as_text(numbers) != labels)).any())


def _code_paths(activation: Any) -> list[str]:
    """The user's own module or package, unless it is an installed one."""
    if activation in ACTIVATIONS:
        return []
    module = import_module(re.split("[.:]", activation)[0])
    path = Path(module.__path__[0] if hasattr(module, "__path__") else str(module.__file__))
    return [] if "site-packages" in path.parts else [str(path.resolve())]
