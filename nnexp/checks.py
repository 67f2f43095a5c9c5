"""Checks on what users set. Each refusal names the key, what it got and what it takes."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from pkgutil import resolve_name
from typing import Any

# What other libraries call a choice. Each is offered only where its first word is one.
OTHER_SPELLINGS = {
    "adamw": "adam with weight_decay=0.01",
    "swish": "silu",
    "logistic": "sigmoid",
    "linear": "identity",
    "xavier": "glorot",
    "kaiming": "he",
    "mse": "squared_error",
    "knn": "neighbours",
}


class InputError(ValueError):
    """Something that the user can mend. The command line shows it without a traceback."""


def is_whole(value: Any) -> bool:
    return isinstance(value, int | Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, float | Real) and not isinstance(value, bool) and math.isfinite(value)


def require(holds: bool, key: str, value: Any, expected: str) -> None:
    if not holds:
        raise InputError(f"{key} must be {expected}; got {value!r}.")


def check_whole(key: str, value: Any, least: int, *, optional: bool = False) -> None:
    if not (optional and value is None):
        expected = f"a whole number, {least} or more" + (", or null" if optional else "")
        require(is_whole(value) and least <= value < 2**63, key, value, expected)


def check_positive(key: str, value: Any) -> None:
    require(is_number(value) and value > 0, key, value, "a number above 0")


def check_share(key: str, value: Any) -> None:
    require(is_number(value) and 0 <= value < 1, key, value, "at least 0 and below 1")


def check_flag(key: str, value: Any) -> None:
    require(
        str(value) in ("True", "False") and not isinstance(value, str), key, value, "true or false"
    )


def check_choice(key: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(
            f"{key} must be one of {', '.join(choices)}; got {value!r}.{hint(value, choices)}"
        )


def closest(typed: Any, choices: Collection[str]) -> str | None:
    """Whatever the case. A choice such as `dataset.noise` is also found by its last part."""
    word = str(typed).casefold()
    if (other := OTHER_SPELLINGS.get(word)) and other.split()[0] in choices:
        return other
    by_spelling = {choice.casefold().rpartition(".")[2]: choice for choice in choices}
    by_spelling |= {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word, by_spelling, n=1, cutoff=0.75)
    if len(word) > 2:  # or it is the beginning of one
        close += [spelling for spelling in by_spelling if spelling.startswith(word)]
    return by_spelling[close[0]] if close else None


def hint(typed: Any, choices: Collection[str]) -> str:
    close = closest(typed, choices)
    return f" Did you mean {close}?" if close else ""


def imported(key: str, name: str) -> Any:
    """What the user means by `module.name`."""
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}: cannot import {name} ({error}).") from error
