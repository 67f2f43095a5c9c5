"""The network settings: one name and one default for Python, Hydra and MLflow."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from nnexp import checks
from nnexp.checks import InputError
from nnexp.engine.activations import ACTIVATIONS, Activation, own_pair
from nnexp.engine.optimizers import METHODS, SCHEDULES
from nnexp.network import INITS, check_activation_name

DEEPEST = 10_000


@dataclass(repr=False, eq=False)
class NetworkSettings:
    """What both estimators take. `NeuralNetworkClassifier` describes each."""

    hidden: int | list[int] | tuple[int, ...] = 1
    _: KW_ONLY
    width: int = 32
    residual: bool = False
    activation: Activation = "relu"
    epochs: int = 100
    optimizer: str = "adam"
    learning_rate: float = 0.003
    schedule: str = "constant"
    momentum: float = 0.9
    nesterov: bool = False
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    batch_size: int | None = 32
    loss: str = "auto"
    l2: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0
    init: str = "auto"
    shuffle: bool = True
    patience: int | None = None
    ensemble: int = 1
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


def find_activation(activation: Any) -> Activation:
    """`module.name` stays text, so that a saved model holds no functions."""
    check_activation_name(activation, [*ACTIVATIONS])
    if isinstance(activation, str) and activation in ACTIVATIONS:
        return str(activation)
    pair = own_pair(activation)
    return str(activation) if isinstance(activation, str) else pair


def draw_seed(random_state: Any) -> int:
    if checks.is_whole(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    is_source = random_state is None or isinstance(random_state, np.random.RandomState)
    expected = "None, a RandomState, or from 0 to 2**32 - 1"
    checks.require(is_source, "random_state", random_state, expected)
    return int(check_random_state(random_state).randint(2**31))


def check_settings(settings: NetworkSettings) -> None:
    hidden_widths(settings.hidden, settings.width)
    find_activation(settings.activation)
    checks.check_choice("optimizer", settings.optimizer, [*METHODS, "lbfgs"])
    checks.check_choice("schedule", settings.schedule, SCHEDULES)
    checks.check_choice("init", settings.init, INITS)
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
