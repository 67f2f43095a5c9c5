"""nnexp's network as a sweep's model."""

from collections.abc import Sequence
from copy import copy
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from nnexp.checks import InputError, check_choice
from nnexp.config import Config
from nnexp.data.dataset import Dataset, Indices
from nnexp.data.preparing import Prepared
from nnexp.data.splitting import rows_for_test
from nnexp.engine import parts
from nnexp.engine.layout import count_parameters
from nnexp.estimators.classifier import NeuralNetworkClassifier, output_layer
from nnexp.estimators.ensembles import FOLDS
from nnexp.estimators.fitting import DivergenceError, check_memory, pausing
from nnexp.estimators.probing import doubts_about
from nnexp.estimators.regressor import NeuralNetworkRegressor
from nnexp.estimators.settings import (
    TRAINING_PARTS,
    hidden_widths,
    own_keywords,
    own_parts,
    stops_on_folds,
)
from nnexp.models import remedies
from nnexp.models.calibrated import are_counts
from nnexp.models.protocol import WORST, Course, Fit, Sides, bounded
from nnexp.verdicts.evidence import Evidence, Remedy

# A sweep brings its own validation rows and seeds.
PYTHON_ONLY = ("validation_fraction", "warm_start", "random_state", "verbose")
NETWORK_KEYS = [
    it.name for it in fields(NeuralNetworkClassifier) if it.name not in (*PYTHON_ONLY, "params")
]
ATTEMPTS = 3
UNLUCKY = 1.1  # times the expected training loss


class NetworkModel:
    def __init__(self, config: Config, dataset: Dataset, wants_balance: bool) -> None:
        self._config, self._dataset, self._wants_balance = config, dataset, wants_balance
        self.epochs: int = config["epochs"]

    def estimator(self, **changes: Any) -> Any:
        settings = {key: self._config[key] for key in NETWORK_KEYS} | changes
        if params := self._config["params"]:  # some may be a measure's
            settings["params"] = {it: params[it] for it in own_keywords(settings) if it in params}
        if settings["class_weight"] == "auto":
            settings["class_weight"] = "balanced" if self._wants_balance else None
        if self._dataset.classes is not None:
            return NeuralNetworkClassifier(**settings)
        if settings.pop("class_weight") is not None:
            name = self._dataset.name
            raise InputError(f"class_weight needs classes, and {name} is a regression.")
        return NeuralNetworkRegressor(**settings)

    def family(self) -> Any:
        settings = {key: self._config[key] for key in NETWORK_KEYS}
        settings |= {"hidden": self._widths, "width": None, "params": self._config["params"]}
        if not self._widths:
            settings |= {"activation": None, "residual": None}
        is_plain = settings["patience"] is None and settings["ensemble"] == 1
        is_paced_by_epochs = settings["schedule"] == "cosine" or parts.is_own(settings["schedule"])
        if is_plain and settings["optimizer"] != "lbfgs" and not is_paced_by_epochs:
            settings["epochs"] = None  # training in pieces gives what training at once does
        return repr(settings)

    def code(self) -> Any:
        return own_parts(self._config)

    def check(self) -> list[str]:
        estimator, dataset = self.estimator(), self._dataset
        estimator.check_settings()
        try:
            check_memory((dataset.X.shape[1], *self._widths, 1), 4, estimator)
        except MemoryError as error:
            raise InputError(str(error)) from None
        if estimator.loss == "poisson" and dataset.y.min() < 0:
            raise InputError(f"loss poisson needs targets of 0 or more, unlike {dataset.name}'s.")
        if isinstance(weights := self._config["class_weight"], dict):
            labels = [str(label) for label in np.asarray(dataset.classes).tolist()]
            for label in weights:
                check_choice("a key of class_weight", str(label), labels)
        sizes = (dataset.X.shape[1], *self._widths, self._n_outputs)
        return doubts_about(estimator, sizes, dataset.classes is not None, np.dtype(np.float32))

    def fit(
        self, rows: Prepared, *, with_curves: bool, earlier: Fit | None, pauses: Sequence[int]
    ) -> Fit:
        estimator, n_inputs = self.estimator(random_state=rows.split.seed), rows.X_train.shape[1]
        snapshots = list(earlier.snapshots if earlier else ())
        if earlier:
            estimator = copy(earlier.estimator)
            estimator.warm_start, estimator.epochs = True, self.epochs - estimator.epochs
        try:
            with pausing(pauses, lambda paused: snapshots.append((paused.n_iter_, paused))):
                self._train(estimator, rows, validates=with_curves or bool(estimator.patience))
        except DivergenceError as error:
            return Fit(None, n_inputs, bounded(error.history if with_curves else []))
        estimator.warm_start, estimator.epochs = False, self.epochs
        if not with_curves:
            return Fit(estimator, n_inputs, snapshots=snapshots)

        curves = bounded(estimator.history_.to_numpy())
        if estimator.ensemble > 1:  # the curves are only its first member's
            sides = (rows.X_train, rows.y_train), (rows.X_val, rows.y_val)
            losses = Sides(*(min(WORST, estimator.mean_loss(X, y)) for X, y in sides))
            return Fit(estimator, n_inputs, curves, losses, None, snapshots)
        kept = curves[curves[:, 1].argmin() if estimator.patience else -1].tolist()
        return Fit(estimator, n_inputs, curves, Sides(*kept[:2]), Sides(*kept[2:]), snapshots)

    def refit(self, rows: Prepared, course: Course) -> Any:
        """An unlucky start shows in the training loss, so it is tried again with other weights."""
        changes = {}
        if self._config["patience"] and not stops_on_folds(self.estimator()):
            changes = {"patience": None, "epochs": course.best_epoch}  # no rows are left to stop on
        # With more rows to fit, the repeats' training loss rises towards their validation loss.
        expected = UNLUCKY * max(course.losses.train, sum(course.losses) / 2)
        by_loss, divergence = {}, None
        for attempt in range(ATTEMPTS):
            estimator = self.estimator(random_state=(rows.split.seed + attempt) % 2**32, **changes)
            try:
                self._train(estimator, rows, validates=False)
            except DivergenceError as error:
                divergence = error
                continue
            by_loss[loss := estimator.mean_loss(rows.X_train, rows.y_train)] = estimator
            if loss <= expected or estimator.ensemble > 1:  # which averages its luck
                break
        if divergence and not by_loss:
            raise divergence
        return by_loss[min(by_loss)]

    def steps(self, estimator: Any) -> list[tuple[str, Any]]:
        """Training's parts are only named, so that the saved model needs none of their code."""
        named = copy(estimator)  # which names those that can be imported
        for key in TRAINING_PARTS:
            if callable(function := getattr(named, key)):
                setattr(named, key, f"{function.__module__}.{parts.name_of(function)}")
        return [("network", named)]

    def relabel(self, estimator: Any, classes: Any) -> Any:
        if isinstance(weights := estimator.class_weight, dict):
            typed = dict(zip(map(str, estimator.classes_), classes.tolist(), strict=True))
            estimator.class_weight = {typed[str(label)]: it for label, it in weights.items()}
        order = np.argsort(classes)  # as text, 10.5 comes before 2.5
        estimator.classes_ = classes[order]
        for last in (network.layers[-1] for network in estimator.networks_):
            for part in (last.weights, last.biases):
                if part.shape[-1] > 1:
                    part[...] = part[..., order]
                elif order[0]:  # two classes share one unit
                    part *= -1
        return order

    def size(self, n_inputs: int) -> int:
        n_members: int = self._config["ensemble"]
        return n_members * count_parameters((n_inputs, *self._widths, self._n_outputs))

    def remedies(self, evidence: Evidence, course: Course) -> list[Remedy]:
        sizes = self._dataset.class_sizes
        test_rows = rows_for_test(self._dataset, self._config["seed"])
        has_counts = not sizes.size and are_counts(np.delete(self._dataset.y, test_rows, axis=0))
        found = remedies.worth_trying(self._config, evidence, course, has_counts)
        is_uneven = self._wants_balance and sizes.max() > 1.5 * sizes.min()
        if evidence.val and is_uneven and self._config["class_weight"] is None:
            found.append(Remedy("imbalance", {"class_weight": "balanced"}))
        if evidence.val and self._dataset.order is not None and self._dataset.is_table:
            found.append(Remedy("drift", {"clip": True}))
        return found

    @property
    def _widths(self) -> tuple[int, ...]:
        return hidden_widths(self._config["hidden"], self._config["width"])

    @property
    def _n_outputs(self) -> int:
        if n_classes := len(self._dataset.class_sizes):
            return output_layer(n_classes, self._config["loss"])[0]
        return int(self._dataset.y[0].size)

    def _train(self, estimator: Any, rows: Prepared, *, validates: bool) -> None:
        classes = self._dataset.classes
        extras: dict[str, Any] = {} if classes is None else {"classes": classes}
        if stops_on_folds(estimator):
            extras["groups"] = self._fold_groups(rows.split.train)
        elif validates:
            extras |= {"X_val": rows.X_val, "y_val": rows.y_val}
        estimator.fit(rows.X_train, rows.y_train, **extras)

    def _fold_groups(self, rows: Indices) -> Indices | None:
        """In time order, each fold is a period, and a group goes with its earliest row."""
        dataset = self._dataset
        groups = None if dataset.groups is None else dataset.groups[rows]
        if dataset.order is None:
            return groups
        times = dataset.order[rows]
        if groups is not None:
            times = pd.Series(times).groupby(groups).transform("min").to_numpy()
        periods = np.searchsorted(np.sort(times), times) * FOLDS // len(rows)
        return periods if np.bincount(periods).max() <= len(rows) / 2 else groups
