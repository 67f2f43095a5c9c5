"""Digests that tell whether a stored run is still what training would give."""

import hashlib
import inspect
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType
from typing import Any

import joblib
import numpy as np

import nnexp

# Verdicts and the report are made anew on a resume, so their code is not here.
TRAINING_CODE = ("engine", "estimators", "network.py", "data", "study")
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas")


def digest(*parts: Any) -> str:
    """Of plain values, and of what the user's functions among them do."""
    return hashlib.sha256(json.dumps(parts, default=_behaviour).encode()).hexdigest()[:20]


@cache
def training_code() -> str:
    package = Path(nnexp.__file__).parent
    paths = sorted(
        p for p in package.rglob("*.py") if p.relative_to(package).parts[0] in TRAINING_CODE
    )
    return digest([path.read_text("utf-8") for path in paths], [*map(version, LIBRARIES)])


def with_names(config: dict[str, Any]) -> dict[str, Any]:
    """With a name in angle brackets in place of each function, or pair of them."""

    def named(value: Any) -> Any:
        function = value[0] if isinstance(value, list) and value else value
        if not callable(function):
            return value
        function = getattr(function, "_score_func", function)
        name = getattr(function, "__name__", type(function).__name__).strip("<>")
        is_unique = "<" not in getattr(function, "__qualname__", "<")
        return f"<{name}>" if is_unique else f"<{name}-{digest(value)[:4]}>"

    return {key: named(value) for key, value in config.items()}


def _behaviour(value: Any, callers: tuple[Any, ...] = ()) -> Any:
    """From compiled code, since a notebook's functions have no file."""
    value = getattr(value, "py_func", value)  # one that Numba compiled
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [*map(_behaviour, value.co_consts)]]
    if hasattr(value, "_score_func"):  # a scorer shows only its function's name
        return [repr(value), _behaviour(value._score_func)]
    if isinstance(value, np.ndarray):
        return joblib.hash(value)
    if inspect.ismodule(value) or value in callers:
        return value.__name__
    if not inspect.isfunction(value):
        return repr(value)
    if "site-packages" in value.__code__.co_filename:
        return f"{value.__module__}.{value.__qualname__}"
    found = inspect.getclosurevars(value)
    used = sorted((dict(found.globals) | dict(found.nonlocals)).items())
    parts = [value.__code__, *(value.__defaults__ or ()), *(each for _, each in used)]
    return [_behaviour(part, (*callers, value)) for part in parts]
