"""Any scikit-learn estimator as a sweep's model."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from nnexp.checks import InputError
from nnexp.config import Config
from nnexp.data.dataset import Dataset
from nnexp.data.preparing import Prepared
from nnexp.models.choices import is_short_name, new_estimator
from nnexp.models.protocol import Course, Fit, Sides, bounded
from nnexp.models.stages import answer, fit_in_stages
from nnexp.models.wrappers import AsFloat32, NumberedClasses
from nnexp.verdicts.evidence import Evidence, Remedy

CURVE_ROWS = 5000  # of each side
LEAST_PROBABILITY = 1e-7


class ScikitModel:
    epochs = 0

    def __init__(self, config: Config, dataset: Dataset, wants_balance: bool) -> None:
        given, self._dataset = config["estimator"], dataset
        self._given, self._params = given, config["params"]
        estimator = new_estimator(given, for_classes=dataset.classes is not None)
        estimator.set_params(**self._params)
        # A short name adapts to the data. The user's own estimator is taken as it is.
        self._balances = False
        if is_short_name(given):
            self._balances = wants_balance and has_fit_parameter(estimator, "sample_weight")
            if given == "svm" and dataset.classes is None:
                estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
            if dataset.y.ndim == 2:
                estimator = MultiOutputRegressor(estimator)
        self._estimator, self._inputs = estimator, AsFloat32(dense=True)
        with suppress(AttributeError):  # another library's may have no tags
            self._inputs = AsFloat32(dense=not get_tags(estimator).input_tags.sparse)

    def family(self) -> Any:
        params = {name: _identity(value) for name, value in self._params.items()}
        return repr([_identity(self._given), params])

    def code(self) -> Any:
        return self._estimator

    def check(self) -> list[str]:
        is_other_kind = is_classifier if self._dataset.classes is None else is_regressor
        name, dataset = type(self._estimator).__name__, self._dataset
        if not hasattr(self._estimator, "predict"):
            raise InputError(f"estimator must predict, and {name} does not.")
        with suppress(AttributeError):
            if is_other_kind(self._estimator):
                raise InputError(
                    f"estimator {name} does not suit {dataset.name}, which is a {dataset.task}."
                )
        return []

    def fit(
        self, rows: Prepared, *, with_curves: bool, earlier: Fit | None, pauses: Sequence[int]
    ) -> Fit:
        inner, classes = self._seeded(rows.split.seed), self._dataset.classes
        X, y = self._inputs.transform(rows.X_train), rows.y_train
        options = {"sample_weight": compute_sample_weight("balanced", y)} if self._balances else {}
        estimator = inner
        if classes is not None and self._needs_numbers(y):
            estimator = NumberedClasses(clone(inner))
            estimator.estimator_, y = inner, estimator.number(y, classes)
        sides = [(rows.X_train, rows.y_train), (rows.X_val, rows.y_val)] if with_curves else []
        steps = [slice(None, None, 1 + len(labels) // (CURVE_ROWS + 1)) for _, labels in sides]
        watched = [self._inputs.transform(it[0][at]) for it, at in zip(sides, steps, strict=True)]
        targets = [it[1][at] for it, at in zip(sides, steps, strict=True)]

        def measured(answers: list[Any]) -> list[float]:
            """A row of `CURVE_NAMES`."""
            pairs = zip(answers, targets, strict=True)
            found = [self._loss_and_score(estimator, it, y, rows.y_train) for it, y in pairs]
            return [*np.ravel(found, order="F")]

        curves = bounded([*map(measured, fit_in_stages(inner, X, y, watched, options))])
        losses = None
        if with_curves:
            losses = Sides(
                *bounded(measured([answer(inner, it) for it in watched]))[0, :2].tolist()
            )
        if X is not rows.X_train and self._inputs.dense:
            estimator = Pipeline([("inputs", self._inputs), ("estimator", estimator)])
        return Fit(estimator, X.shape[1], curves, losses)

    def refit(self, rows: Prepared, course: Course) -> Any:
        return self.fit(rows, with_curves=False, earlier=None, pauses=()).estimator

    def steps(self, estimator: Any) -> list[tuple[str, Any]]:
        return [("inputs", self._inputs), ("estimator", self._bare(estimator))]

    def relabel(self, estimator: Any, classes: Any) -> Any:
        numbered, order = self._bare(estimator), np.argsort(classes)
        numbered.classes_, numbered.seen_ = classes[order], np.argsort(order)[numbered.seen_]
        return order

    def size(self, n_inputs: int) -> None:
        return None

    def remedies(self, evidence: Evidence, course: Course) -> list[Remedy]:
        return []

    def _bare(self, estimator: Any) -> Any:
        is_made_dense = isinstance(estimator, Pipeline) and type(estimator[0]) is AsFloat32
        return estimator[-1] if is_made_dense else estimator

    def _seeded(self, seed: int) -> Any:
        estimator = clone(self._estimator)
        names = [name for name in estimator.get_params() if name.endswith("random_state")]
        return estimator.set_params(**{name: seed for name in names if name not in self._params})

    def _needs_numbers(self, y: Any) -> bool:
        classes = np.asarray(self._dataset.classes)
        if self._dataset.typed_classes is not None or len(np.unique(y)) < len(classes):
            return True
        last = self._estimator[-1] if isinstance(self._estimator, Pipeline) else self._estimator
        is_numbered = classes.dtype == np.int64 and classes.tolist() == list(range(len(classes)))
        return not (is_numbered or type(last).__module__.startswith("sklearn."))

    def _loss_and_score(self, estimator: Any, answers: Any, y: Any, y_train: Any) -> list[float]:
        """As in the network's curves. Without probabilities, the loss is the error rate."""
        classes, is_numbered = self._dataset.classes, isinstance(estimator, NumberedClasses)
        if classes is None:
            squares = np.mean((np.reshape(answers, y.shape) - y) ** 2, axis=0)
            loss = np.sum(squares / np.maximum(y_train.var(axis=0), 1e-300)) / 2
            return [loss, np.mean(1 - squares / np.maximum(y.var(axis=0), 1e-300))]
        if np.ndim(answers) == 1:
            labels = classes[estimator.seen_[answers.astype(int)]] if is_numbered else answers
            return [np.mean(labels != y), np.mean(labels == y)]
        probabilities = estimator.widened(answers) if is_numbered else answers
        right = np.searchsorted(classes, y)
        chances = np.maximum(probabilities[np.arange(len(y)), right], LEAST_PROBABILITY)
        return [-np.log(chances).mean(), np.mean(probabilities.argmax(axis=1) == right)]


def _identity(value: Any) -> Any:
    """An object's repr may leave out what tells it from another."""
    return value if isinstance(value, str | int | float | None) else ("object", id(value))
