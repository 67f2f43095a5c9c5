"""One configuration: a network, and the data that it is tried on."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor

from nnexp.checks import InputError, check_choice, require
from nnexp.config import Config, as_list, as_shown, overrides_of
from nnexp.data.dataset import Dataset
from nnexp.data.settings import BuiltIn, DataSettings, source_of
from nnexp.data.sources import Loader
from nnexp.data.splitting import draw_split, final_split
from nnexp.engine.activations import ACTIVATIONS, compile_activation, own_pair
from nnexp.engine.layout import count_parameters
from nnexp.estimators.base import BaseNetwork
from nnexp.estimators.classifier import NeuralNetworkClassifier
from nnexp.estimators.fitting import check_memory
from nnexp.estimators.regressor import NeuralNetworkRegressor
from nnexp.estimators.settings import NetworkSettings, find_activation, hidden_widths
from nnexp.secrets import redact
from nnexp.study import fingerprints, metrics

MEASURES = ("gradients", "bias_variance")
MOST_EPOCHS = 10_000_000  # over a trial's repeats, each of which keeps a row of curves for each


@dataclass(repr=False, eq=False, kw_only=True)
class Network(NetworkSettings):
    """The settings of either estimator."""

    class_weight: str | dict[Any, float] | None = None

    @property
    def widths(self) -> tuple[int, ...]:
        return hidden_widths(self.hidden, self.width)

    def count_parameters(self, n_inputs: int, n_outputs: int) -> int:
        return self.ensemble * count_parameters((n_inputs, *self.widths, n_outputs))

    @property
    def can_pause(self) -> bool:
        """Whether training in pieces gives what training at once does."""
        is_plain = self.patience is None and self.ensemble == 1
        return is_plain and self.optimizer != "lbfgs" and self.schedule != "cosine"

    def by_key(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in NETWORK_KEYS}


# A sweep brings its own validation rows and seeds.
PYTHON_ONLY = ("validation_fraction", "warm_start", "random_state", "verbose")
NETWORK_KEYS = [f.name for f in fields(Network) if f.name not in PYTHON_ONLY]
DATA_KEYS = [f.name for f in fields(DataSettings) if f.name != "source"]


class Trial:
    def __init__(self, config: Config, swept: Config, loader: Loader) -> None:
        """`config` is as in conf/config.yaml, and `swept` its part that varies in the sweep."""
        self.network = Network(**{key: config[key] for key in NETWORK_KEYS})
        source = source_of(config["dataset"])
        self.data = DataSettings(source, **{key: config[key] for key in DATA_KEYS})
        self.measures = [str(measure) for measure in as_list(config["measure"])]
        self.pick = config["pick"]
        self.config, self.swept = (fingerprints.with_names(part) for part in (config, swept))
        if isinstance(tracking := config["tracking"], dict) and tracking.get("uri"):
            self.config["tracking"] = tracking | {"uri": redact(str(tracking["uri"]))}
        self._given, self._loader = config, loader

    @cached_property
    def name(self) -> str:
        """What was swept; where nothing was, what was set."""
        shown = self.swept or overrides_of(self.config)
        pairs = [f"{k}={as_shown(value)}" for k, value in shown.items() if "tracking" not in k]
        if not self.swept and not isinstance(self.data.source, BuiltIn):
            pairs = [self.dataset.name, *(pair for pair in pairs if not pair.startswith("dataset"))]
        return " ".join(pairs)[:240] or "defaults"

    @property
    def dataset(self) -> Dataset:
        return self._loader(self.data)

    @cached_property
    def metric_name(self) -> str:
        name = str(self.config["metric"])
        return metrics.automatic(self.dataset) if name == "auto" else name

    @cached_property
    def metric(self) -> metrics.Metric:
        return metrics.find_metric(self.metric_name, self._given["metric"], self.dataset)

    @property
    def score_name(self) -> str:
        """Of the curves."""
        return metrics.CURVE_METRICS[self.dataset.task]

    def score(self, estimator: Any, X: Any, y: Any) -> float:
        score = self.metric.sign * float(self.metric.scorer_for(self.dataset)(estimator, X, y))
        if not math.isfinite(score):
            raise InputError(
                f"metric {self.metric_name} is not defined on {len(y):,} held-out rows, of "
                f"{len(np.unique(y))} different targets. Choose another metric."
            )
        return score

    def baseline(self, y_train: Any, y: Any) -> float:
        """The score of always giving the same answer: the commonest class, or the mean."""
        dummy, weights = DummyRegressor(), None
        if (classes := self.dataset.classes) is not None:  # in time order, training may lack one
            dummy, weights = DummyClassifier(), np.r_[np.ones(len(y_train)), np.zeros(len(classes))]
            y_train = np.concatenate([y_train, classes])
        n_columns = self.dataset.X.shape[1]
        X_train, X = (np.broadcast_to(0.0, (len(part), n_columns)) for part in (y_train, y))
        return self.score(dummy.fit(X_train, y_train, weights), X, y)

    def changed(self, changes: Config) -> "Trial":
        return Trial(self._given | changes, {}, self._loader)

    def estimator(self, **changes: Any) -> BaseNetwork:
        settings = self.network.by_key() | changes
        if settings["class_weight"] == "auto":
            settings["class_weight"] = "balanced" if self.metric.wants_balance else None
        if self.dataset.classes is not None:
            return NeuralNetworkClassifier(**settings)
        if settings.pop("class_weight") is not None:
            raise InputError(
                f"class_weight needs classes, and {self.dataset.name} is a regression."
            )
        return NeuralNetworkRegressor(**settings)

    def check(self) -> None:
        """Refuse now whatever would go wrong in training for a reason that the user can see."""
        network, dataset = self.network, self.dataset
        self.estimator().check_settings()
        check_choice("pick", self.pick, ("smallest", "score"))
        for measure in self.measures:
            check_choice("measure", measure, MEASURES)
        most = MOST_EPOCHS // self.data.repeats
        expected = f"{most:,} at most with {self.data.repeats} repeats, unless patience ends sooner"
        least_run = min(network.epochs, network.patience or network.epochs)
        require(least_run <= most, "epochs", network.epochs, expected)
        try:
            check_memory((dataset.X.shape[1], *network.widths, 1), 4, network)
        except MemoryError as error:
            raise InputError(str(error)) from None
        if (activation := find_activation(network.activation)) not in ACTIVATIONS:
            compile_activation(activation, np.dtype(np.float32))
        if self.data.clip and sparse.issparse(dataset.X):
            raise InputError("clip needs dense inputs, and X is sparse.")
        if network.loss == "poisson" and dataset.y.min() < 0:
            raise InputError(f"loss poisson needs targets of 0 or more, unlike {dataset.name}'s.")
        if isinstance(network.class_weight, dict):
            labels = [str(label) for label in np.asarray(dataset.classes).tolist()]
            for label in network.class_weight:
                check_choice("a key of class_weight", str(label), labels)

    @cached_property
    def setting(self) -> str:
        """Equal for the trials that share their splits and their metric."""
        keys = [key for key in ("dataset", *DATA_KEYS) if key not in ("bins", "clip")]
        data_keys = [self.config[key] for key in keys]
        scorer = metrics.own_scorer(self._given["metric"])
        return fingerprints.digest(self.dataset.digest, data_keys, self.metric_name, scorer)

    @property
    def inputs(self) -> str:
        """Equal for the trials that share their prepared rows too."""
        return f"{self.setting} {self.data.bins} {self.data.clip}"

    @cached_property
    def fingerprint(self) -> str:
        """Equal only where the data, the settings and the code that trains are all the same."""
        activation = find_activation(self.network.activation)
        own_code = () if activation in ACTIVATIONS else own_pair(activation)
        settings = [self.config[key] for key in NETWORK_KEYS]
        return fingerprints.digest(
            self.inputs, settings, self.measures, own_code, fingerprints.training_code()
        )


def checked(trials: list[Trial]) -> list[Trial]:
    """Without repetitions. It raises before any is trained."""
    for trial in trials:
        trial.check()
    for trial in {trial.setting: trial for trial in trials}.values():
        dataset, is_usual = trial.dataset, trial.metric_name == trial.score_name
        splits = [
            draw_split(dataset, trial.data, n) for n in range(1 if is_usual else trial.data.repeats)
        ]
        splits += [] if is_usual or dataset.n_given_val else [final_split(dataset, trial.data)]
        try:
            for split in splits:
                trial.baseline(split.train_labels, dataset.y[split.val])
        except TypeError as error:
            raise InputError(f"metric must be a scorer, as from make_scorer: {error}") from error
    return list({trial.fingerprint: trial for trial in trials}.values())
