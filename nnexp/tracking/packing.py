"""A pipeline as bytes: in skops's format, which runs no code as it loads.

Only a model whose activation was passed as functions is pickled, as skops cannot hold those.
"""

import json
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch
from zipfile import BadZipFile

import cloudpickle
import numpy as np
import pandas as pd
import skops.io
import yaml
from scipy import sparse
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.data.dataset import Dataset
from nnexp.data.tables.comparing import in_seen_spelling
from nnexp.data.tables.values import MISSING_CATEGORY, as_text
from nnexp.engine.activations import ACTIVATIONS, own_pair
from nnexp.estimators.base import MODEL_FORMAT
from nnexp.tracking.location import ARTIFACTS, StoreError
from nnexp.tracking.records import PackedModel

EXAMPLE_ROWS = 3
SKOPS = "skops"

# These names are part of the stored format: a model saved today must find them tomorrow.
TRUSTED_TYPES = [
    "nnexp.data.encoding.CalendarEncoder",
    "nnexp.data.encoding.PiecewiseLinearEncoder",
    "nnexp.data.ranges.RangeClipper",
    "nnexp.data.ranges.WildCellImputer",
    "nnexp.data.tables.columns.TableCleaner",
    "nnexp.estimators.classifier.NeuralNetworkClassifier",
    "nnexp.estimators.regressor.NeuralNetworkRegressor",
    "nnexp.network.NeuralNetwork",
    "numpy.dtype",
    "sklearn.model_selection._split.KFold",
]


def pack(pipeline: Pipeline, dataset: Dataset, name: str, description: str) -> PackedModel:
    activation = pipeline[-1].activation
    serialization = SKOPS if isinstance(activation, str) else "cloudpickle"
    content = (skops.io if serialization == SKOPS else cloudpickle).dumps(pipeline)
    example = _example(dataset)
    # Fail now, rather than when someone needs the model.
    output = unpack(content, serialization).predict(example)
    code_columns = [name for name in dataset.cleaner.categories if _has_codes(dataset.X[name])]
    # MLflow would not match the name "0" with a DataFrame's column 0.
    has_names = dataset.is_table and (code_columns or not all(map(str.isdecimal, example)))
    return PackedModel(
        content,
        serialization,
        TRUSTED_TYPES,
        MODEL_FORMAT,
        name,
        description,
        "regressor" if dataset.classes is None else "classifier",
        list(example) if has_names else [None] * example.shape[1],
        code_columns,
        example,
        output,
        _code_paths(activation),
    )


def load_model(folder: Path, *, trust: bool) -> Pipeline | None:
    """From a folder that `reading.download_model` filled. None if it needs code and has no trust.

    Without trust nothing is imported. A model that names a module of the user's own imports that
    when it predicts.
    """
    from nnexp.data.predicting import upgraded  # a sweep on a toy set does without the readers

    if not (folder / "winner.json").is_file():
        raise InputError(f"{folder} is not a model. `python -m nnexp export FOLDER` writes one.")
    flavor = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]["sklearn"]
    if not trust and flavor["serialization_format"] != SKOPS:
        return None
    content = (folder / flavor["pickled_model"]).read_bytes()
    pipeline = unpack(content, flavor["serialization_format"])
    if not trust and not _is_at_hand(pipeline[-1].network_.activation):
        return None
    if trust and flavor["code"]:
        with patch.object(sys, "path", [*sys.path, str(folder / flavor["code"])]):
            own_pair(pipeline[-1].activation)  # imported while its folder is there
    winner = json.loads((folder / "winner.json").read_bytes())
    return upgraded(pipeline, winner["target"], winner["columns"], winner["file_columns"])


def unpack(content: bytes, serialization: str = SKOPS) -> Pipeline:
    if serialization != SKOPS:
        return cloudpickle.loads(content)
    try:
        return skops.io.loads(content, TRUSTED_TYPES)
    except BadZipFile as error:
        raise StoreError(f"The stored model is damaged: {error}. Run the sweep again.") from error


def _is_at_hand(activation: str) -> bool:
    """Whether it is built in, or in a module that the user has outside the store."""
    package = re.split("[.:]", activation)[0]
    if activation in ACTIVATIONS or package in sys.modules:
        return True
    return package.lower() != ARTIFACTS and find_spec(package) is not None


def _example(dataset: Dataset) -> Any:
    """The first rows, as a user would pass them."""
    rows = dataset.rows(np.arange(EXAMPLE_ROWS))
    if not dataset.is_table:
        return rows.toarray() if sparse.issparse(rows) else rows
    rows = rows.astype(dict.fromkeys(dataset.cleaner.categories, "str"))
    for name in dataset.cleaner.dates:
        rows[name] = pd.to_datetime(rows[name], unit="D").dt.round("s").astype("str")
    # MLflow compares the names with a range, which pandas 3.0 refuses for its own text type.
    rows.columns = rows.columns.astype(object)
    return rows.replace(MISSING_CATEGORY, None)


def _has_codes(column: pd.Series) -> bool:
    """Whether the pipeline would not know some category again, if it was read as a number."""
    labels = pd.Series(column.unique(), dtype="str")
    numbers = pd.to_numeric(labels, errors="coerce").dropna()
    return list(in_seen_spelling(as_text(numbers), list(labels))) != list(labels[numbers.index])


def _code_paths(activation: Any) -> list[str]:
    """The user's own module or package, unless it is an installed one."""
    if not isinstance(activation, str) or activation in ACTIVATIONS:
        return []
    module = import_module(re.split("[.:]", activation)[0])
    path = Path(module.__path__[0] if hasattr(module, "__path__") else str(module.__file__))
    return [] if "site-packages" in path.parts else [str(path.resolve())]
