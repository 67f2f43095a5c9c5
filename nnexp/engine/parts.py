"""A part of a network that the user wrote: finding it, setting its keywords, and compiling it.

A compiled part is passed to the engine by its address, so one compiled engine serves them all.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from nnexp.checks import InputError, check_choice, imported, is_number, require
from nnexp.engine.compilation import IS_COMPILED, OPTIONS, cache_on_disk, entry_point
from nnexp.engine.substitutes import SUBSTITUTES

Function = Callable[..., Any]
Numbers = NDArray[np.float64]  # the values of a part's keywords that are floats

# What each kind is called with. Any further arguments are keywords, which `params` sets.
CONTRACTS = {
    "activation": ("z",),
    "optimizer": ("weights", "gradients", "memory", "rate", "step"),
    "loss": ("outputs", "targets"),
    "init": ("n_inputs", "n_units", "rng"),
    "schedule": ("epoch", "epochs"),
    "measure": ("estimator", "X", "y"),
}
HEADINGS = r"Failed in|- Resolution failure"  # in Numba's messages


def is_own(given: Any) -> bool:
    """Whether it is a function or `module.name`, and not a built-in's name."""
    return not isinstance(given, str) or "." in given


def name_of(given: Any) -> str:
    return given if isinstance(given, str) else getattr(given, "__name__", repr(given))


def check_name(key: str, given: Any, built_ins: Any) -> None:
    if is_own(given):
        own_functions(key, given)
    else:
        check_choice(key, given, built_ins)


def own_functions(key: str, given: Any) -> tuple[Function, ...]:
    """One function; for an activation, two."""
    found = imported(key, given) if isinstance(given, str) else given
    functions, expected = (found,), f"a built-in's name, or a function of {CONTRACTS[key]}"
    if key == "activation":
        is_pair = isinstance(found, tuple | list) and len(found) == 2
        functions, expected = (
            found if is_pair else (None,),
            "a name or a pair (function, derivative)",
        )
    require(all(map(callable, functions)), key, given, expected.replace("'", ""))
    for function in functions:
        keywords_of(key, function)
    return tuple(functions)


def keywords_of(key: str, function: Function, params: Mapping[str, Any] | None = None) -> Any:
    """Each with its value in `params`, or else its default."""
    plain, n_given = getattr(function, "py_func", function), len(CONTRACTS[key])
    if not _is_plain(plain):
        return {}
    arguments = list(inspect.signature(plain).parameters.values())
    if len(arguments) < n_given or any(it.default is it.empty for it in arguments[n_given:]):
        raise refusal(
            key, plain, f"must take ({', '.join(CONTRACTS[key])}), and then only keywords"
        )
    keywords = {}
    for argument in arguments[n_given:]:
        value = (params or {}).get(argument.name, argument.default)
        is_float = is_number(value) and isinstance(argument.default, float)
        keywords[argument.name] = float(value) if is_float else _hashable(value)
    return keywords


def refusal(key: str, function: Function, problem: str, line: int | None = None) -> InputError:
    place = ""
    if code := getattr(getattr(function, "py_func", function), "__code__", None):
        place = f" ({code.co_filename}, line {line or code.co_firstlineno})"
    return InputError(f"{key} {name_of(function)}{place} {problem}.")


def split_keywords(keywords: Mapping[str, Any]) -> tuple[tuple[tuple[str, Any], ...], Numbers]:
    """Floats are passed as it runs, so sweeping one compiles nothing. The rest are compiled in."""
    fixed = [(name, ... if isinstance(it, float) else it) for name, it in keywords.items()]
    return tuple(fixed), np.array([it for it in keywords.values() if isinstance(it, float)], float)


def caller(function: Function, n_arguments: int, fixed: tuple[tuple[str, Any], ...]) -> Function:
    """For compiled code: it takes the part's arguments, and then its `Numbers`."""
    arguments = [f"argument_{at}" for at in range(n_arguments)]
    numbered = [name for name, value in fixed if value is ...]
    keywords = [f"{name}=numbers[{at}]" for at, name in enumerate(numbered)]
    keywords += [f"{name}=fixed_{name}" for name, value in fixed if value is not ...]
    scope = {f"fixed_{name}": value for name, value in fixed} | {"part": with_helpers(function)}
    # Numba has no `**keywords`, so the call is written out.
    source = f"lambda {', '.join(arguments)}, numbers: part({', '.join(arguments + keywords)})"
    return _inlined(eval(source, scope))  # type: ignore[no-any-return]


def with_helpers(function: Any, callers: tuple[Any, ...] = ()) -> Any:
    """Compile a user's function with the plain ones it calls, as a derivative often does."""
    if id(function) in SUBSTITUTES:
        return SUBSTITUTES[id(function)]
    if not _is_plain(function) or function in callers:
        return function  # a ufunc, or compiled already
    names = function.__globals__.keys() & _names_in(function.__code__)
    helpers = {it: with_helpers(function.__globals__[it], (*callers, function)) for it in names}
    return _inlined(with_scope(function, function.__globals__ | helpers))


def with_scope(function: Any, scope: dict[str, Any]) -> Function:
    """A copy with other global names."""
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


class _Pointer(CPUDispatcher):  # type: ignore[misc]
    """Its type is its signature alone. Unlike a C function, it passes an exception on."""

    _numba_type_: Any = None


def as_pointer(function: Function, arguments: tuple[Any, ...], cache_name: str = "") -> Function:
    """It returns nothing. A built-in has a `cache_name`, and allocates nothing."""
    if not IS_COMPILED:
        return function
    options = OPTIONS | {"nopython": True, "no_cfunc_wrapper": False, "_nrt": not cache_name}
    pointer = _Pointer(function, targetoptions=options)
    if cache_name:
        function.__qualname__ += f"_{cache_name}"
        cache_on_disk(pointer, function)
    pointer.compile(signature := types.void(*arguments))
    # Numba looks the address up in every call of the engine, under a lock that all threads share.
    library = pointer.overloads[arguments].library
    library.get_pointer_to_function = cache(library.get_pointer_to_function)
    pointer._numba_type_ = types.FunctionType(signature)
    return pointer


@entry_point
def seed_random(seed: int) -> None:
    """Compiled code has its own `np.random` in each thread, which a part may draw from."""
    np.random.seed(seed)


def not_compiled(key: str, functions: tuple[Function, ...], error: Exception) -> InputError:
    """Numba's long message, cut to the user's line and what is wrong in it."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    text = re.sub(r"Function\(<[^>]*?(\w+)(?: at \w+)?'?>\)", r"\1", text)
    causes = (it.strip(" .:-") for it in text.splitlines() if not re.match(HEADINGS, it))
    problem = f"cannot be compiled by Numba: {next(filter(None, causes), '')[:200]}"
    if re.search("keepdims|axis", text):
        problem += ". It has no keepdims, and of the reductions only sum takes an axis"
    for function in functions:
        if code := getattr(function, "__code__", None):
            own_lines = {line for *_, line in code.co_lines()}
            file = re.escape(re.split(r"[/\\]", code.co_filename)[-1])
            for line in map(int, re.findall(rf'{file}", line (\d+)', text)):
                if line in own_lines:
                    return refusal(key, function, problem, line)
    return refusal(key, functions[0], problem)


def _is_plain(function: Any) -> bool:
    return inspect.isfunction(function) and not str(function.__module__).startswith("numpy")


def _inlined(function: Function) -> Any:
    # Indices are checked, since a wrong one would write outside the array.
    return numba.njit(error_model="numpy", forceinline=True, boundscheck=True)(function)


def _names_in(code: Any) -> set[str]:
    nested = (_names_in(each) for each in code.co_consts if inspect.iscode(each))
    return set(code.co_names).union(*nested)


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple | np.ndarray) else value
