"""Digests that tell whether a stored run is still what training would give."""

import copyreg
import dis
import hashlib
import json
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import packages_distributions, version
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

import nnexp

# Verdicts and the report are made anew on a resume, so their code is not here.
TRAINING_CODE = ("engine", "estimators", "network.py", "data", "models", "study")
LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn", "pandas")
INCOMPLETE = "-incomplete"
MOST_OBJECTS = 20_000  # beyond these it is a whole library, such as a checkout of one
HIDES_WHAT_IT_READS = {"eval", "exec", "globals"}

Seen = dict[int, tuple[int, Any]]  # by id: the order of meeting, and the object, to keep it alive


def digest(*parts: Any) -> str:
    """Of values, of the user's own code with all that it refers to, and of libraries' versions.

    It is the same in every process. See `is_complete`.
    """
    text = json.dumps(parts, default=lambda value: _described(value, {}))
    found = hashlib.sha256(text.encode()).hexdigest()[:20]
    return found if is_complete(text) else found + INCOMPLETE


def is_complete(fingerprint: str) -> bool:
    """If not, part of it could not be read, such as a connection, and equality proves nothing."""
    return not re.search(f"[0-9a-f]{{20}}{INCOMPLETE}", fingerprint)


@cache
def training_code() -> str:
    package = Path(nnexp.__file__).parent
    paths = sorted(
        p for p in package.rglob("*.py") if p.relative_to(package).parts[0] in TRAINING_CODE
    )
    return digest([path.read_text("utf-8") for path in paths], [*map(version, LIBRARIES)])


def with_names(config: dict[str, Any]) -> dict[str, Any]:
    """With a name in angle brackets in place of each object, function or pair of functions."""
    return {key: _named(value, is_pair=key == "activation") for key, value in config.items()}


def has_objects(named: Any) -> bool:
    """Whether `with_names` put a name in place of something that only the user has."""
    return "'<" in repr(named)


def _named(value: Any, *, is_pair: bool = False) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, dict):
        return with_names(value)
    given = value
    if isinstance(value, list | tuple):
        if not (is_pair and value and callable(value[0])):
            return [*map(_named, value)]
        given = value[0]
    function = getattr(given, "_score_func", given)
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    module = sys.modules.get(getattr(function, "__module__", ""))
    if getattr(module, name, None) is function and not getattr(given, "_kwargs", None):
        return f"<{name}>"
    if hasattr(given, "get_params") and re.fullmatch(r"[^<>\n]{1,60}", text := repr(given)):
        return f"<{text}>"
    found = digest(value)
    return f"<{name}-{(found if is_complete(found) else digest(id(given)))[:4]}>"


def _described(value: Any, seen: Seen) -> Any:
    """As nested lists of plain values."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if len(seen) > MOST_OBJECTS:
        return digest(kind.__name__) + INCOMPLETE
    if kind in (set, frozenset):  # their order differs between processes
        return ["set", *sorted(json.dumps(_described(each, seen.copy())) for each in value)]
    if kind in (bytes, bytearray):
        return ["bytes", hashlib.sha256(value).hexdigest()]
    if kind is not tuple:
        if id(value) in seen:
            return ["seen", seen[id(value)][0]]
        seen[id(value)] = len(seen), value
    try:
        return [kind.__name__, *(_described(part, seen) for part in _parts(value))]
    except Exception:  # an object may refuse in any way
        return digest(kind.__name__) + INCOMPLETE


def _parts(value: Any) -> Any:
    """What decides how `value` behaves."""
    if type(value) in (list, tuple):
        return value
    if type(value) in (dict, MappingProxyType):
        return value.items()
    if type(value) is np.ndarray:
        if value.dtype.names:  # the bytes between fields are arbitrary
            return [(name, value[name]) for name in value.dtype.names]
        return [value.tolist() if value.dtype.hasobject else joblib.hash(value)]
    if isinstance(value, ModuleType):
        library = _library_version(value.__name__)
        return [value.__name__, library or _members(value)]
    if isinstance(value, type | FunctionType):
        library = _library_version(value.__module__)
        if library and "<" not in value.__qualname__:
            return [value.__module__, value.__qualname__, library]
        if isinstance(value, type):
            return [value.__name__, value.__bases__, _members(value)]
        defaults = [value.__defaults__, value.__kwdefaults__]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        # A library's decorator gives its wrapper the user's `__module__`.
        used = _library_version(value.__globals__.get("__name__")) or dict(
            _globals_used(value.__code__, value.__globals__)
        )
        return [value.__code__, defaults, closure, used, vars(value)]
    if isinstance(value, CodeType):  # not its source, since a notebook's functions have no file
        names = [value.co_names, value.co_varnames]
        return [value.co_code, value.co_exceptiontable, value.co_consts, names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property | cached_property):
        return [getattr(value, name, None) for name in ("fget", "fset", "func")]
    if "py_func" in getattr(value, "__dict__", ()):
        return [value.py_func]  # Numba compiled it
    return _state(value)


def _state(value: Any) -> list[Any]:
    """What pickle would save, and what a class of the user's own may keep from pickle."""
    reduce: Any = copyreg.dispatch_table.get(type(value))
    saved = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(saved, str):  # only a name, as of a function in C or behind a cache
        if not all(word.isidentifier() for word in saved.split(".")):
            raise TypeError(f"{saved} names nothing.")
        if library := _library_version(getattr(value, "__module__", None)):
            return [value.__module__, saved, library]
        saved = [saved, getattr(value, "__wrapped__", None)]
    parts = [list(part) if isinstance(part, Iterator) else part for part in saved]
    is_own = not _library_version(type(value).__module__)
    return [type(value), parts, getattr(value, "__dict__", None) if is_own else None]


def _members(owner: Any) -> dict[str, Any]:
    """Of a class or a module, without Python's own bookkeeping."""
    return {
        name: member
        for name, member in sorted(vars(owner).items())
        if not re.fullmatch(r"__annotat\w+|_abc_impl", name)
        and (not re.fullmatch(r"__\w+__", name) or isinstance(member, FunctionType | staticmethod))
    }


def _globals_used(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):  # a comprehension, or a nested function or class
            yield from _globals_used(step.argval, namespace)
        elif step.opname == "IMPORT_NAME":
            yield f"import {step.argval}", import_module(step.argval)
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            if step.argval in namespace:
                yield step.argval, namespace[step.argval]
            elif step.argval in HIDES_WHAT_IT_READS:
                raise TypeError(f"{step.argval} can read anything.")


def is_installed(package: str) -> bool:
    """Whether this imported package lies where an installer put it, and is not the user's own."""
    file = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    return bool(file.name) and _has_distributions(file.parents[file.stem == "__init__"])


@cache
def _has_distributions(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _library_version(module: str | None) -> str | None:
    """None for the user's own code."""
    package = (module or "").partition(".")[0]
    file = Path(getattr(sys.modules.get(module or ""), "__file__", None) or "")
    if package == "nnexp":
        return nnexp.__version__
    if is_installed(package):
        return _installed_version(package)
    is_standard = not file.name or file.is_relative_to(sysconfig.get_path("stdlib"))
    return sys.version.split()[0] if is_standard and package in sys.stdlib_module_names else None


@cache
def _installed_version(package: str) -> str | None:
    if stated := getattr(sys.modules.get(package), "__version__", None):
        return str(stated)
    return " ".join(map(version, sorted(packages_distributions().get(package, [])))) or None
