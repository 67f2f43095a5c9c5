"""A pipeline as bytes: in skops's format, which runs no code as it loads.

What skops cannot hold is pickled, such as an activation that was passed as functions.
"""

import io
import json
import re
import sys
from contextlib import suppress
from importlib import import_module
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType
from typing import Any
from unittest.mock import patch
from zipfile import BadZipFile

import cloudpickle
import numpy as np
import pandas as pd
import skops.io
import yaml
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.data.dataset import Dataset
from nnexp.data.tables.comparing import in_seen_spelling
from nnexp.data.tables.values import MISSING_CATEGORY, as_text
from nnexp.estimators.base import BaseNetwork
from nnexp.estimators.storing import MODEL_FORMAT
from nnexp.study.fingerprints import is_installed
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
    "nnexp.models.calibrated.CalibratedPipeline",
    "nnexp.models.calibrated.Calibration",
    "nnexp.models.calibrated.Errors",
    "nnexp.models.calibrated.Tree",
    "nnexp.models.wrappers.AsFloat32",
    "nnexp.models.wrappers.NumberedClasses",
    "nnexp.network.NeuralNetwork",
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.model_selection._split.KFold",
]
# The classes that scikit-learn's own estimators keep their trees, losses and optimizers in.
ESTIMATOR_PARTS = re.compile(
    r"(sklearn\.)?_loss(\.\w+)*\.[A-Z]\w+"
    r"|sklearn\.(calibration|ensemble|gaussian_process|metrics|neighbors|neural_network|tree)"
    r"(\.[a-z_]+)*\._?[A-Z]\w+"
)
OWN_LIBRARIES = ("__main__", "nnexp", "numpy", "pandas", "scipy", "sklearn")


class NeedsTrustError(InputError):
    """Loading the model, or predicting with it, would run code that comes from the store."""


def pack(pipeline: Pipeline, dataset: Dataset, name: str, description: str) -> PackedModel:
    pickler = _NotingPickler(pickled := io.BytesIO())
    pickler.dump(pipeline)
    serialization, content, trusted = "cloudpickle", pickled.getvalue(), TRUSTED_TYPES
    with suppress(Exception):  # skops refuses in many ways
        safe = skops.io.dumps(pipeline)
        unpack(safe, may_import=True)
        serialization, content = SKOPS, safe
        trusted = sorted({*trusted, *skops.io.get_untrusted_types(data=safe)})
    example = _example(dataset)
    # Fail now, rather than when someone needs the model.
    output = unpack(content, serialization, may_import=True).predict(example)
    code_columns = [name for name in dataset.cleaner.categories if _has_codes(dataset.X[name])]
    # MLflow would not match the name "0" with a DataFrame's column 0.
    has_names = dataset.is_table and (code_columns or not all(map(str.isdecimal, example)))
    return PackedModel(
        content,
        serialization,
        trusted,
        MODEL_FORMAT,
        name,
        description,
        "regressor" if dataset.classes is None else "classifier",
        list(example) if has_names else [None] * example.shape[1],
        code_columns,
        example,
        output,
        *_needs(pickler.packages | _named_packages(pipeline)),
    )


def load_model(folder: Path, *, trust: bool, may_import: bool = False) -> Pipeline:
    """From a folder that `reading.download_model` filled.

    Without `trust`, no code from the store runs. With `may_import`, an estimator's class may come
    from a module that the user has. A network imports its activation's only when it predicts.
    """
    from nnexp.data.predicting import upgraded  # a sweep on a toy set does without the readers

    if not (folder / "winner.json").is_file():
        raise InputError(f"{folder} is not a model. `python -m nnexp export FOLDER` writes one.")
    flavor = yaml.safe_load((folder / "MLmodel").read_bytes())["flavors"]["sklearn"]
    serialization, content = flavor["serialization_format"], folder / flavor["pickled_model"]
    if serialization != SKOPS and not trust:
        raise NeedsTrustError
    code = [str(folder / flavor["code"])] if trust and flavor["code"] else []
    with patch.object(sys, "path", [*sys.path, *code]):
        pipeline = unpack(content.read_bytes(), serialization, may_import=trust or may_import)
        for package in _named_packages(pipeline):
            if trust:
                import_module(package)  # while its folder is there
            elif not _is_at_hand(package):
                raise NeedsTrustError
    winner = json.loads((folder / "winner.json").read_bytes())
    return upgraded(pipeline, winner["target"], winner["columns"], winner["file_columns"])


def unpack(content: bytes, serialization: str = SKOPS, *, may_import: bool = False) -> Pipeline:
    if serialization != SKOPS:
        return cloudpickle.loads(content)
    try:
        types = skops.io.get_untrusted_types(data=content)
        if not all(_is_safe(name, may_import) for name in types):
            raise NeedsTrustError
        return skops.io.loads(content, types)
    except BadZipFile as error:
        raise StoreError(f"The stored model is damaged: {error}. Run the sweep again.") from error


def _is_safe(name: str, may_import: bool) -> bool:
    """A known type, or an estimator's class from a module that the user has."""
    if name in TRUSTED_TYPES or ESTIMATOR_PARTS.fullmatch(name):
        return True
    module, package = name.rpartition(".")[0], name.partition(".")[0]
    if package == "__main__" or not (
        module in sys.modules or (may_import and _is_at_hand(package))
    ):
        return False
    with suppress(ImportError, AttributeError, TypeError, ValueError):
        return issubclass(resolve_name(name), BaseEstimator)
    return False


def _is_at_hand(package: str) -> bool:
    """Whether the user has it outside the store."""
    return package in sys.modules or (package.lower() != ARTIFACTS and bool(find_spec(package)))


def _named_packages(pipeline: Pipeline) -> set[str]:
    """Those that a network imports by name when it predicts."""
    if not isinstance(network := pipeline[-1], BaseNetwork):
        return set()
    activation = network.network_.activation
    is_named = isinstance(activation, str) and "." in activation
    return {re.split("[.:]", str(activation))[0]} if is_named else set()


class _NotingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the packages whose classes and functions it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.packages: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType) and value.__module__ in sys.modules:
            self.packages.add(value.__module__.partition(".")[0])
        return super().reducer_override(value)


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


def _needs(packages: set[str]) -> tuple[list[str], list[str]]:
    """The paths of those that are the user's own, and the distributions of the others."""
    paths: list[str] = []
    libraries: list[str] = []
    for package in sorted(packages - {*OWN_LIBRARIES, *sys.stdlib_module_names, "cloudpickle"}):
        if not (file := getattr(import_module(package), "__file__", None)):
            paths += getattr(sys.modules[package], "__path__", [])
        elif is_installed(package):
            libraries += packages_distributions().get(package, [])[:1]
        else:
            path = Path(file).resolve()
            paths.append(str(path.parent if path.stem == "__init__" else path))
    return paths, libraries
