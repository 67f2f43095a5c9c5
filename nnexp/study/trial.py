"""One configuration: a model, and the data that it is tried on."""

import math
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor

from nnexp.checks import InputError, check_choice, hint, require
from nnexp.config import RUN_KEYS, Config, as_list, as_shown, default_values, flatten, overrides_of
from nnexp.data.dataset import Dataset
from nnexp.data.settings import BuiltIn, DataSettings, source_of
from nnexp.data.sources import Loader
from nnexp.data.splitting import draw_split, final_split
from nnexp.estimators.settings import own_keywords
from nnexp.models.choices import NETWORK, SHORT_NAMES, new_estimator
from nnexp.models.network import NETWORK_KEYS, NetworkModel
from nnexp.models.protocol import Model
from nnexp.models.scikit import ScikitModel
from nnexp.secrets import redact
from nnexp.study import diagnostics, fingerprints, metrics

MOST_EPOCHS = 10_000_000  # over a trial's repeats, each of which keeps a row of curves for each
DATA_KEYS = [field.name for field in fields(DataSettings) if field.name != "source"]
INPUT_KEYS = ("bins", "jumps", "clip")  # trials that differ in these compete for one winner
NETWORK_ONLY = (*NETWORK_KEYS, "measure")


class Trial:
    def __init__(self, config: Config, swept: Config, loader: Loader | None) -> None:
        """`config` is as in conf/config.yaml, and `swept` its part that varies in the sweep.

        A stored trial has no `loader`. It can be described, and imports nothing that it names.
        """
        estimator = config["estimator"]
        self.is_network = isinstance(estimator, str) and estimator == NETWORK
        self.data = DataSettings(source_of(config["dataset"]), **{k: config[k] for k in DATA_KEYS})
        self._loader = loader
        self.warnings: list[str] = []  # from `check`
        self.ignored = self._keys_that_do_not_apply(config) if loader else []
        reset = self.ignored if self.is_network or not loader else [*self.ignored, *NETWORK_ONLY]
        self.given = _without(config, reset)  # with the user's objects
        self.given_swept = {key: value for key, value in swept.items() if self._applies(key)}
        self.config = fingerprints.with_names(self.given)
        self.swept = fingerprints.with_names(self.given_swept)
        if isinstance(tracking := config["tracking"], dict) and tracking.get("uri"):
            self.config["tracking"] = tracking | {"uri": redact(str(tracking["uri"]))}

    def changed(self, changes: Config) -> Trial:
        return Trial(self.given | changes, {}, self._loader)

    @cached_property
    def name(self) -> str:
        """What was swept; where nothing was, what was set."""
        shown = self.swept or overrides_of(self.config)
        pairs = [f"{k}={as_shown(value)}" for k, value in shown.items() if "tracking" not in k]
        if not self.swept and not isinstance(self.data.source, BuiltIn):
            pairs = [self.dataset.name, *(pair for pair in pairs if not pair.startswith("dataset"))]
        return " ".join(pairs)[:240] or "defaults"

    @property
    def settings(self) -> Config:
        """By the command line's keys: all that apply to its estimator."""
        flat = flatten(self.config)
        return {k: it for k, it in flat.items() if self._applies(k) and not k.startswith(RUN_KEYS)}

    @property
    def dataset(self) -> Dataset:
        assert self._loader is not None
        return self._loader(self.data)

    @property
    def model(self) -> Model:
        return self.model_for(self.dataset)

    def model_for(self, dataset: Dataset) -> Model:
        adapter = NetworkModel if self.is_network else ScikitModel
        return adapter(self.given, dataset, self.metric.wants_balance)

    @cached_property
    def measures(self) -> diagnostics.Measures:
        return diagnostics.Measures(as_list(self.given["measure"]), self.given["params"])

    @cached_property
    def metric_name(self) -> str:
        name = str(self.config["metric"])
        return metrics.automatic(self.dataset) if name == "auto" else name

    @cached_property
    def metric(self) -> metrics.Metric:
        return metrics.find_metric(self.metric_name, self.given["metric"], self.dataset)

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

    @cached_property
    def setting(self) -> str:
        """Equal for the trials that share their splits and their metric, and so one winner."""
        values = [self.config[key] for key in ("dataset", *DATA_KEYS) if key not in INPUT_KEYS]
        scorer = metrics.own_scorer(self.given["metric"])
        return fingerprints.digest(self.dataset.digest, values, self.metric_name, scorer)

    @cached_property
    def fingerprint(self) -> str:
        """Equal only where the data, the settings and the code that trains are all the same."""
        values = [self.config[key] for key in ("estimator", "params", *INPUT_KEYS, *NETWORK_ONLY)]
        code = self.model.code(), self.measures.code(), fingerprints.training_code()
        return fingerprints.digest(self.setting, values, *code)

    def check(self) -> None:
        """Refuse now whatever would go wrong in training for a reason that the user can see."""
        self.warnings = self.model.check()
        check_choice("pick", self.config["pick"], ("smallest", "score"))
        check_choice("refit", self.config["refit"], ("tested", "all"))
        self.measures.code()
        if (references := self.config["references"]) not in ("auto", "none"):
            for name in as_list(references):
                check_choice("references", name, ["auto", "none", *SHORT_NAMES])
        epochs, repeats = self.config["epochs"], self.data.repeats
        most = MOST_EPOCHS // repeats
        expected = f"{most:,} at most with {repeats} repeats, unless patience ends sooner"
        require(min(epochs, self.config["patience"] or epochs) <= most, "epochs", epochs, expected)
        if self.data.clip and sparse.issparse(self.dataset.X):
            raise InputError("clip needs dense inputs, and X is sparse.")

    def parameter_names(self, config: Config) -> list[str]:
        if self.is_network:
            measures = diagnostics.Measures(as_list(config["measure"]), {})
            return [*own_keywords(config), *measures.keywords()]
        return [*self._new_estimator(config).get_params()]

    def _new_estimator(self, config: Config) -> Any:
        return new_estimator(config["estimator"], for_classes=self.dataset.classes is not None)

    def _takes(self, config: Config, name: str) -> bool:
        if self.is_network:
            return name in self.parameter_names(config)
        estimator = self._new_estimator(config)
        try:  # skorch takes names that it does not list
            estimator.set_params(**{name: config["params"][name]})
        except ValueError:
            return False
        return True

    def _keys_that_do_not_apply(self, config: Config) -> list[str]:
        """Those that are set, so that they do not multiply this estimator's configurations."""
        params = config["params"]
        require(isinstance(params, dict), "params", params, "names with their values")
        ignored = [f"params.{it}" for it in params if not self._takes(config, it)]
        if not self.is_network:
            usual = default_values("digits")
            ignored += [key for key in NETWORK_ONLY if config[key] != usual[key]]
        return ignored

    def _applies(self, key: str) -> bool:
        return key not in self.ignored and (self.is_network or key not in NETWORK_ONLY)


def _without(config: Config, keys: list[str]) -> Config:
    if not keys:
        return config
    params = {name: it for name, it in config["params"].items() if f"params.{name}" not in keys}
    usual = {key: value for key, value in default_values("digits").items() if key in keys}
    return config | usual | {"params": params}


def checked(trials: list[Trial]) -> list[Trial]:
    """Without repetitions. It raises before any is trained."""
    for trial in trials:
        trial.check()
    _check_params_are_used(trials)
    for trial in {trial.setting: trial for trial in trials}.values():
        dataset, splits = trial.dataset, [draw_split(trial.dataset, trial.data, 0)]
        if trial.metric_name != trial.score_name:  # some split may leave it undefined
            splits += [draw_split(dataset, trial.data, at) for at in range(1, trial.data.repeats)]
            splits += [] if dataset.n_given_val else [final_split(dataset, trial.data)]
        try:
            for split in splits:
                trial.baseline(split.train_labels, dataset.y[split.val])
        except TypeError as error:
            raise InputError(f"metric must be a scorer, as from make_scorer: {error}") from error
    return list({trial.fingerprint: trial for trial in trials}.values())


def _check_params_are_used(trials: list[Trial]) -> None:
    used = {f"params.{name}" for trial in trials for name in trial.given["params"]}
    unused = [it for trial in trials for it in trial.ignored if "." in it and it not in used]
    if unused:
        trial = next((trial for trial in trials if not trial.is_network), trials[0])
        known = {name for it in trials for name in it.parameter_names(it.given)}
        guess = hint(unused[0].removeprefix("params."), known)
        owner = "your own parts" if trial.is_network else trial.config["estimator"]
        raise InputError(f"{unused[0]} is no parameter of {owner}.{guess}")
