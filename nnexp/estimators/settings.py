"""The network settings: one name and one default for Python, Hydra and MLflow."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nnexp import checks
from nnexp.checks import InputError
from nnexp.engine import parts
from nnexp.engine.activations import ACTIVATIONS, Activation
from nnexp.engine.optimizers import OPTIMIZERS
from nnexp.engine.schedules import SCHEDULES
from nnexp.network import INITS

DEEPEST = 10_000
TRAINING_PARTS = ("optimizer", "loss", "init", "schedule")  # predicting needs none of them
PART_KEYS = ("activation", *TRAINING_PARTS)


@dataclass(repr=False, eq=False)
class NetworkSettings:
    """What both estimators take. `NeuralNetworkClassifier` describes each."""

    hidden: int | list[int] | tuple[int, ...] = 1
    _: KW_ONLY
    width: int = 32
    residual: bool = False
    activation: Activation = "relu"
    epochs: int = 100
    optimizer: str | parts.Function = "adam"
    learning_rate: float = 0.003
    schedule: str | parts.Function = "constant"
    momentum: float = 0.9
    nesterov: bool = False
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    batch_size: int | None = 32
    loss: str | parts.Function = "auto"
    l2: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    init: str | parts.Function = "auto"
    shuffle: bool = True
    patience: int | None = None
    ensemble: int = 1
    params: dict[str, Any] | None = None
    validation_fraction: float | None = None
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False


def stops_on_folds(settings: NetworkSettings) -> bool:
    """Whether patience watches folds of the training rows, and no validation rows."""
    return settings.ensemble > 1 and settings.patience is not None


def hidden_widths(hidden: Any, width: Any) -> tuple[int, ...]:
    checks.check_whole("width", width, 1)
    if isinstance(hidden, list | tuple | np.ndarray):
        is_valid = all(checks.is_whole(each) and each > 0 for each in hidden)
        checks.require(is_valid, "hidden", hidden, "a list of widths that are 1 or more")
        return tuple(map(int, hidden))
    is_valid = checks.is_whole(hidden) and 0 <= hidden <= DEEPEST
    expected = f"a number of layers from 0 to {DEEPEST:,}, or a list of widths such as [64,32]"
    checks.require(is_valid, "hidden", hidden, expected)
    return (int(width),) * int(hidden)


def own_parts(settings: Mapping[str, Any]) -> list[tuple[str, parts.Function]]:
    """Each function of the user's own, with its kind."""
    own = [key for key in PART_KEYS if parts.is_own(settings[key])]
    return [(key, function) for key in own for function in parts.own_functions(key, settings[key])]


def own_keywords(settings: Mapping[str, Any]) -> list[str]:
    return [name for part in own_parts(settings) for name in parts.keywords_of(*part)]


def find_activation(activation: Any) -> Activation:
    """`module.name` stays text, so that a saved model holds no functions."""
    return str(activation) if isinstance(activation, str) else tuple(activation)


def draw_seed(random_state: Any) -> int:
    if checks.is_whole(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    is_source = random_state is None or isinstance(random_state, np.random.RandomState)
    expected = "None, a RandomState, or from 0 to 2**32 - 1"
    checks.require(is_source, "random_state", random_state, expected)
    return int(check_random_state(random_state).randint(2**31))


def check_settings(settings: NetworkSettings) -> None:
    hidden_widths(settings.hidden, settings.width)
    parts.check_name("activation", settings.activation, ACTIVATIONS)
    parts.check_name("optimizer", settings.optimizer, [*OPTIMIZERS, "lbfgs"])
    parts.check_name("schedule", settings.schedule, SCHEDULES)
    parts.check_name("init", settings.init, INITS)
    checks.require(isinstance(settings.params, dict | None), "params", settings.params, "a dict")
    for name in settings.params or ():
        if name not in (known := own_keywords(vars(settings))):
            guess = checks.hint(name, known)
            raise InputError(f"params: none of your own parts has the keyword {name}.{guess}")
    for key in ("epochs", "ensemble"):
        checks.check_whole(key, getattr(settings, key), 1)
    for key in ("batch_size", "patience"):
        checks.check_whole(key, getattr(settings, key), 1, optional=True)
    for key in ("learning_rate", "epsilon"):
        checks.check_positive(key, getattr(settings, key))
    for key in ("momentum", "beta_1", "beta_2", "dropout"):
        checks.check_share(key, getattr(settings, key))
    for key in ("residual", "nesterov", "shuffle", "warm_start"):
        checks.check_flag(key, getattr(settings, key))
    for key in ("l2", "weight_decay"):
        value = getattr(settings, key)
        checks.require(checks.is_number(value) and value >= 0, key, value, "a number, 0 or more")
    decay, rate = settings.weight_decay, settings.learning_rate
    if decay and settings.optimizer == "lbfgs":
        raise InputError("weight_decay needs optimizer sgd or adam. With lbfgs, use l2.")
    expected = f"below 1 / learning_rate, which is {1 / rate:g}, or a step would erase the weights"
    checks.require(decay * rate < 1, "weight_decay", decay, expected)
    share = settings.validation_fraction
    is_share = share is None or (checks.is_number(share) and 0 < share < 1)
    checks.require(is_share, "validation_fraction", share, "between 0 and 1, or None")
    if settings.warm_start and settings.ensemble > 1:
        raise InputError("warm_start needs ensemble=1: an ensemble is trained in one call to fit.")
    if settings.dropout and settings.optimizer == "lbfgs":
        raise InputError("dropout needs optimizer sgd or adam: lbfgs cannot follow a random loss.")
