"""What a pickled estimator holds, and how one of an earlier format is read."""

import sys
from typing import Any

from nnexp.checks import InputError
from nnexp.engine.parts import name_of
from nnexp.estimators.settings import TRAINING_PARTS

MODEL_FORMAT = 3  # raise it, and add to `migrated`, when what a fit stores changes


def with_parts_named(state: dict[str, Any]) -> dict[str, Any]:
    """The parts that only training needs become `module.name`, so that it loads without them."""
    named = dict(state)
    for key in TRAINING_PARTS:
        module, name = getattr(state[key], "__module__", ""), name_of(state[key])
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is state[key]:
            named[key] = f"{module}.{name}"
    return named


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    if state.get("_format", MODEL_FORMAT) > MODEL_FORMAT:
        raise InputError("This model was saved by a newer nnexp. Upgrade nnexp to load it.")
    if state.get("_format") == 1:  # it must go on with the rows that it held out
        return state | {"_groups_copies": False}
    return state
