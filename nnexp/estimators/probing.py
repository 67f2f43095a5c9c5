"""Try the user's own parts on a few made-up numbers, before any training."""

import traceback
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from nnexp.checks import InputError, is_number
from nnexp.engine import parts
from nnexp.engine.activations import compile_activation
from nnexp.engine.losses import compile_loss
from nnexp.engine.optimizers import compile_optimizer
from nnexp.estimators.settings import NetworkSettings, own_parts

STEP = 1e-6  # of the finite differences


def bound(key: str, given: Any, params: dict[str, Any] | None) -> Callable[..., Any]:
    """The user's function with its keywords set, for Python to call. Its shapes are checked."""
    (function,) = parts.own_functions(key, given)
    call = partial(function, **parts.keywords_of(key, function, params))

    def init(n_inputs: int, n_units: int, rng: Any) -> Any:
        if np.shape(weights := call(n_inputs, n_units, rng)) != (n_inputs, n_units):
            shapes = f"{(n_inputs, n_units)}, and not {np.shape(weights)}"
            raise parts.refusal(
                key, function, f"must return the shape (n_inputs, n_units), {shapes}"
            )
        return weights

    def number(*arguments: Any) -> float:
        found = call(*arguments)
        is_valid = np.ndim(found) == 0 and np.asarray(found).dtype.kind in "biuf"
        if not is_valid or (key == "schedule" and not (is_number(float(found)) and found >= 0)):
            wanted = "a number of 0 or more" if key == "schedule" else "one number"
            raise parts.refusal(key, function, f"must return {wanted}, and not {found!r:.60}")
        return float(found)

    return {"init": init, "schedule": number, "measure": number}.get(key, call)


def doubts_about(
    settings: NetworkSettings, sizes: tuple[int, ...], for_classes: bool, dtype: np.dtype[Any]
) -> list[str]:
    """Refuses what cannot work. What it returns may be meant, such as a surrogate derivative."""
    if not own_parts(vars(settings)):
        return []
    doubts, params = [], settings.params or {}
    with np.errstate(all="ignore"):
        if parts.is_own(settings.optimizer):
            doubts += _probed(_optimizer, "optimizer", settings.optimizer, params)
            compile_optimizer(settings.optimizer, dtype, params)
        if parts.is_own(settings.loss):
            doubts += _probed(_loss, "loss", settings.loss, params, sizes[-1], for_classes)
            compile_loss(settings.loss, dtype, params)
        if parts.is_own(settings.activation):
            doubts += _probed(_activation, "activation", settings.activation, params)
            compile_activation(settings.activation, dtype, params)
        if parts.is_own(settings.init):
            _probed(_init, "init", settings.init, params, *sizes[:2])
        if parts.is_own(settings.schedule):
            _probed(_schedule, "schedule", settings.schedule, params, settings.epochs)
    return doubts


def _probed(probe: Any, key: str, given: Any, params: dict[str, Any], *more: Any) -> list[str]:
    functions = parts.own_functions(key, given)
    keywords = (parts.keywords_of(key, function, params) for function in functions)
    return _probed_once(probe, key, functions, tuple(tuple(it.items()) for it in keywords), *more)


@lru_cache(maxsize=256)
def _probed_once(probe: Any, key: str, functions: Any, keywords: Any, *more: Any) -> list[str]:
    calls = [partial(it, **dict(own)) for it, own in zip(functions, keywords, strict=True)]
    try:
        return list(probe(*calls, *more))
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, IndexError) or "broadcast" in str(error):
            line = traceback.extract_tb(error.__traceback__)[-1].lineno
            raise parts.refusal(key, functions[0], f"has a wrong shape: {error}", line) from None
        return []  # training will raise it, and fail only that configuration


def _optimizer(optimizer: Any) -> Iterator[str]:
    rng = np.random.default_rng(0)
    for shape in ((1, 4), (3, 4)):
        before, memory = rng.normal(size=shape), np.zeros((2, *shape))
        weights = before.copy()
        for step in range(1, 21):
            returned = optimizer(weights, rng.normal(size=shape), memory, 0.01, step)
    if (weights == before).all() and returned is not None:
        raise parts.refusal("optimizer", optimizer.func, "must change weights in place, as with -=")
    if (weights == before).all():
        yield str(
            parts.refusal("optimizer", optimizer.func, "changes no weight; -= does, = does not")
        )


def _loss(loss: Any, n_outputs: int, for_classes: bool) -> Iterator[str]:
    rng, shape = np.random.default_rng(0), (n_outputs + 3, n_outputs)
    outputs, targets = rng.normal(size=(2, *shape))
    if for_classes:
        targets = np.eye(n_outputs)[rng.integers(n_outputs, size=shape[0])]
    found = loss(outputs.copy(), targets.copy())
    shapes = [np.shape(each) for each in found] if isinstance(found, tuple) else np.shape(found)
    if shapes != [shape[:1], shape]:
        expected = f"each row's loss and its derivative, of shapes {shape[:1]} and {shape}"
        raise parts.refusal("loss", loss.func, f"must return {expected}, and not {shapes}")
    direction = rng.normal(size=shape)
    above, below = (loss(outputs + by * direction, targets.copy())[0] for by in (STEP, -STEP))
    yield from _disagreement("loss", loss, (found[1] * direction).sum(axis=1), above - below)


def _activation(function: Any, derivative: Any) -> Iterator[str]:
    z = np.random.default_rng(0).normal(size=20)
    slopes, above, below = (
        np.array([call(each) for each in z + by])
        for call, by in ((derivative, 0), (function, STEP), (function, -STEP))
    )
    if slopes.shape != z.shape or above.shape != z.shape:
        wrong = derivative if above.shape == z.shape else function
        raise parts.refusal("activation", wrong.func, "must return one number for each z")
    yield from _disagreement("activation", derivative, slopes, above - below)


def _init(init: Any, n_inputs: int, n_units: int) -> Iterator[str]:
    bound("init", init.func, init.keywords)(n_inputs, n_units, np.random.default_rng(0))
    return iter(())


def _schedule(schedule: Any, epochs: int) -> Iterator[str]:
    bound("schedule", schedule.func, schedule.keywords)(0, epochs)
    return iter(())


def _disagreement(key: str, call: Any, stated: Any, rise: Any) -> Iterator[str]:
    measured = rise / (2 * STEP)
    if (is_off := abs(stated - measured) > 1e-4 * (1 + abs(measured))).any():
        at = is_off.argmax()
        figures = f"{stated[at]:.4g} where finite differences give {measured[at]:.4g}"
        yield str(parts.refusal(key, call.func, f"has a derivative of {figures}"))
