"""One configuration: a network, and the data that it is tried on."""

import hashlib
import inspect
import json
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import nnexp
from nnexp.checks import InputError, check_choice, hint, require
from nnexp.data.dataset import Dataset
from nnexp.data.settings import CLASSIFICATION, BuiltIn, DataSettings, FileFormat, TableFile
from nnexp.data.splitting import draw_split
from nnexp.data.toy import GENERATORS, load_built_in
from nnexp.engine.activations import ACTIVATIONS, compile_activation, own_pair
from nnexp.estimators.base import BaseNetwork
from nnexp.estimators.classifier import NeuralNetworkClassifier
from nnexp.estimators.regressor import NeuralNetworkRegressor
from nnexp.estimators.settings import find_activation, hidden_widths
from nnexp.study.results import as_shown

# A sweep brings its own validation rows and seeds.
PYTHON_ONLY = ("validation_fraction", "warm_start", "random_state", "verbose")
NETWORK_KEYS = [f.name for f in fields(NeuralNetworkClassifier) if f.name not in PYTHON_ONLY]
DATA_KEYS = [f.name for f in fields(DataSettings) if f.name != "source"]
MEASURES = ("gradients", "bias_variance")
TRAINING_CODE = ("engine", "estimators", "network.py", "data", "study")
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas")


@dataclass(frozen=True, eq=False)
class Trial:
    config: dict[str, Any]  # resolved, as in conf/config.yaml
    swept: dict[str, Any]  # the keys that vary in the sweep, with this trial's values
    overrides: dict[str, str]  # what to type to get `config` from the defaults
    folder: Path  # where the command was typed

    @property
    def name(self) -> str:
        """What was swept; where nothing was, what was set."""
        shown = {key: as_shown(value) for key, value in self.swept.items()} or self.overrides
        pairs = [f"{key}={text}" for key, text in shown.items() if not key.startswith("tracking.")]
        return " ".join(pairs)[:240] or "defaults"

    @cached_property
    def data(self) -> DataSettings:
        source = _source_of(self.config["dataset"], self.folder)
        return DataSettings(source, **{key: self.config[key] for key in DATA_KEYS})

    @property
    def dataset(self) -> Dataset:
        source = self.data.source
        if isinstance(source, TableFile):
            return _load_file(source)
        return _load_built_in(source, self.data.seed if source.name in GENERATORS else 0)

    @property
    def network(self) -> dict[str, Any]:
        return {key: self.config[key] for key in NETWORK_KEYS}

    @property
    def widths(self) -> tuple[int, ...]:
        return hidden_widths(self.config["hidden"], self.config["width"])

    @property
    def measures(self) -> list[str]:
        return [str(measure) for measure in _as_tuple(self.config["measure"])]

    def estimator(self, **changes: Any) -> BaseNetwork:
        settings = self.network | changes
        if self.dataset.task == CLASSIFICATION:
            return NeuralNetworkClassifier(**settings)
        if settings.pop("class_weight") is not None:
            raise InputError(
                f"class_weight needs classes, and {self.dataset.name} is a regression."
            )
        return NeuralNetworkRegressor(**settings)

    def check(self) -> None:
        """Refuse now whatever would go wrong in training for a reason that the user can see."""
        self.estimator().check_settings()
        for measure in self.measures:
            check_choice("measure", measure, MEASURES)
        _check_split(self.dataset, self.data)
        if (activation := find_activation(self.config["activation"])) not in ACTIVATIONS:
            compile_activation(activation, np.dtype(np.float32))
        if self.config["loss"] == "poisson" and self.dataset.y.min() < 0:
            raise InputError(
                f"loss poisson needs targets of 0 or more, unlike {self.dataset.name}'s."
            )
        if isinstance(weights := self.config["class_weight"], dict):
            labels = [str(label) for label in np.asarray(self.dataset.classes).tolist()]
            for label in weights:
                check_choice("a key of class_weight", str(label), labels)

    @cached_property
    def setting(self) -> str:
        """Equal for the trials that share their splits."""
        return _digest(
            self.dataset.digest, self.config["dataset"], [self.config[key] for key in DATA_KEYS]
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal only where the data, the settings and the code that trains are all the same."""
        activation = self.config["activation"]
        own_code = [] if activation in ACTIVATIONS else [*map(_source_file, own_pair(activation))]
        return _digest(self.setting, self.network, self.measures, own_code, _code_digest())


def _source_of(block: Any, folder: Path) -> BuiltIn | TableFile:
    require(isinstance(block, dict) and "name" in block, "dataset", block, "a data set's name")
    given = {key: value for key, value in block.items() if key != "name"}
    if block["name"] != "file":
        _check_keys(given, ["n_samples", "noise"])
        return BuiltIn(block["name"], **given)

    format_keys = [field.name for field in fields(FileFormat)]
    table_keys = [field.name for field in fields(TableFile) if field.name != "format"]
    _check_keys(given, [*table_keys, *format_keys])
    if given.get("path") is None:
        raise InputError("dataset=file needs dataset.path, for instance dataset.path=table.csv.")
    form = FileFormat(**{key: given.pop(key) for key in format_keys if key in given})
    for key in ("path", "val_path"):
        if given.get(key) is not None:
            given[key] = str(folder / expand_home(str(given[key])))
    for key in ("drop", "keep", "categorical"):
        given[key] = _as_tuple(given.get(key))
    return TableFile(**given, format=form)


def expand_home(path: str) -> Path:
    """`~/a.csv` is in the home folder; `~a.csv` is only a name."""
    return Path(path).expanduser() if Path(path).parts[:1] == ("~",) else Path(path)


def _check_keys(given: dict[str, Any], known: list[str]) -> None:
    for key in given.keys() - known:
        raise InputError(
            f"dataset.{key} is not a key.{hint(key, known)} It has {', '.join(known)}."
        )


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return () if value is None else tuple(value) if isinstance(value, list) else (value,)


@cache
def _load_file(source: TableFile) -> Dataset:
    from nnexp.data.tables.loading import load_table  # only tables pay for the import

    return load_table(source)


_load_built_in = lru_cache(maxsize=16)(load_built_in)


@lru_cache(maxsize=16)
def _check_split(dataset: Dataset, settings: DataSettings) -> None:
    draw_split(dataset, settings, 0)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:20]


@cache
def _source_file(function: Any) -> str:
    function = inspect.unwrap(function)
    return (
        inspect.getsource(inspect.getmodule(function) or function)
        if inspect.isfunction(function)
        else repr(function)
    )


@cache
def _code_digest() -> str:
    package = Path(nnexp.__file__).parent
    paths = sorted(
        p for p in package.rglob("*.py") if p.relative_to(package).parts[0] in TRAINING_CODE
    )
    return _digest(
        [path.read_text("utf-8") for path in paths], [version(name) for name in LIBRARIES]
    )
