"""The classifier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from nnexp.checks import InputError, is_number, require
from nnexp.engine import parts, scores
from nnexp.engine.compilation import Floats
from nnexp.estimators.base import BaseNetwork, supports_partial_fit
from nnexp.estimators.ensembles import mean_outputs, mean_z
from nnexp.estimators.holdout import Rows


def output_layer(n_classes: int, loss: Any, is_multilabel: bool = False) -> tuple[int, str, str]:
    """Its size and activation, and the loss."""
    if loss == "squared_error":
        return n_classes, "sigmoid", "squared_error"
    if is_multilabel:
        return n_classes, "sigmoid", "cross_entropy"
    if n_classes == 2 and not parts.is_own(loss):  # softmax needs only the difference in z
        return 1, "sigmoid", "cross_entropy"
    return n_classes, "softmax", "cross_entropy"


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetworkClassifier(ClassifierMixin, BaseNetwork):  # type: ignore[misc]
    """A fully connected network that predicts one class, or several labels, for each row.

    Parameters
    ----------
    hidden : number of hidden layers, or a list of their widths.
    width : units in each hidden layer, where `hidden` is a number.
    residual : whether a hidden layer adds its input to its output, where their widths are equal.
    activation : sigmoid, tanh, relu, leaky_relu, elu, silu, identity, or (function, derivative).
    epochs : passes over the training rows: exactly this many, unless `patience` is set.
    optimizer : sgd, adam or lbfgs. Like `loss`, `init` and `schedule`, it may be your function.
    learning_rate, schedule : the step size, and its course: constant, invscaling, cosine, adaptive.
    momentum, nesterov : for sgd.
    beta_1, beta_2, epsilon : for adam.
    batch_size : rows for each update; None is all of them.
    loss : auto, which is cross_entropy, or squared_error, which has sigmoid outputs.
    l2 : adds l2 / 2 times the sum of squared weights to the mean loss.
    weight_decay : each step multiplies the weights by 1 - learning_rate * weight_decay.
    dropout : share of hidden units silenced for each training example.
    init : auto, he, glorot or uniform.
    shuffle : whether each epoch takes the rows in a new order.
    patience : stop after this many epochs without a lower validation loss; keep the best weights.
    ensemble : this many networks, averaged. With `patience`, each stops on another fold of `X`.
    params : a dict that sets the keywords of your own functions.
    validation_fraction : share of the rows held out for `history_`, where there is no `X_val`.
    warm_start : whether `fit` goes on from the last fit.
    random_state : seeds the weights, the order, the dropout and the held-out rows.
    verbose : whether to show a progress bar.
    class_weight : None, "balanced", or a mapping from class to weight.

    Attributes
    ----------
    history_ : DataFrame of the training and validation curves, by epoch.
    network_ : the `NeuralNetwork`; in an ensemble, the first of `networks_`.
    classes_, coefs_, intercepts_, loss_curve_, n_iter_ : shaped as in `MLPClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> net = NeuralNetworkClassifier(hidden=2, validation_fraction=0.2, random_state=0).fit(X, y)
    >>> list(net.history_)
    ['train_loss', 'val_loss', 'train_score', 'val_score']
    """

    class_weight: str | Mapping[Any, float] | None = None

    _losses: ClassVar = ("auto", "cross_entropy", "squared_error")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train for `epochs`.

        `classes` lists every label, where `y` may lack some. Rows with the same value in `groups`
        are held out together.
        """
        X, y = self._start(X, y, resumes=self.warm_start and self.__sklearn_is_fitted__())
        self._learn_classes(y, classes)
        validation = X_val, y_val, sample_weight_val
        return self._train(X, y, sample_weight, validation, is_partial=False, groups=groups)

    @available_if(supports_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train for one more epoch. The first call needs `classes`: every label to come."""
        X, y = self._start(X, y, resumes=self.__sklearn_is_fitted__())
        if classes is None and y.ndim == 1 and not self.__sklearn_is_fitted__():
            raise InputError("classes must be passed on the first call to partial_fit.")
        self._learn_classes(y, classes)
        return self._train(X, y, sample_weight, (X_val, y_val, sample_weight_val), is_partial=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the largest output; for several labels, 0 or 1 for each."""
        z = self._logits(X)
        if self._is_multilabel:
            return (z > 0).astype(int)
        return self.classes_[z.argmax(axis=1) if z.shape[1] > 1 else (z[:, 0] > 0).astype(int)]

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`. Unless there are several labels, a row sums to 1."""
        X = self._inputs(X)
        if self._is_multilabel or self.network_.output == "softmax":
            return mean_outputs(self._networks, X)
        if self.network_.loss == "cross_entropy":
            second = mean_outputs(self._networks, X)
            return np.hstack([1 - second, second])
        return np.exp(self._log_proba(mean_z(self._networks, X)))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, which stays finite where that rounds to zero."""
        return self._log_proba(self._logits(X))

    def _logits(self, X: Any) -> Floats:
        X = self._inputs(X)
        return mean_z(self._networks, X)

    def _log_proba(self, z: Floats) -> Floats:
        if self._is_multilabel:
            return log_expit(z)  # type: ignore[no-any-return]
        if z.shape[1] == 1:
            return log_expit(np.hstack([-z, z]))  # type: ignore[no-any-return]
        is_softmax = self.network_.output == "softmax"
        return log_softmax(z if is_softmax else log_expit(z), axis=1)  # type: ignore[no-any-return]

    def check_settings(self) -> None:
        super().check_settings()
        given = self.class_weight
        if isinstance(given, Mapping):
            is_valid = all(is_number(weight) and weight >= 0 for weight in given.values())
        else:
            is_valid = given is None or (isinstance(given, str) and given == "balanced")
        require(is_valid, "class_weight", given, "null, balanced, or a mapping to weights")

    def _read_target(self, y: NDArray[Any]) -> NDArray[Any]:
        if y.ndim == 2 and y.shape[1] == 1:
            y = column_or_1d(y, warn=True)
        if y.dtype.kind not in "biuU":  # these can only be labels
            check_classification_targets(y)
        if y.ndim == 2 and not np.isin(y, (0, 1)).all():
            raise InputError("A target with several columns must hold only 0 and 1.")
        return y

    def _learn_classes(self, y: NDArray[Any], declared: ArrayLike | None) -> None:
        classes = (
            np.unique(y if declared is None else declared) if y.ndim == 1 else np.arange(y.shape[1])
        )
        if not self.__sklearn_is_fitted__():
            if len(classes) < 2:
                raise InputError(
                    f"y has only 1 class: all {len(y)} rows are {classes.tolist()[0]!r}. "
                    "A classifier needs at least 2 classes."
                )
            self.classes_, self._is_multilabel = classes, y.ndim == 2
        elif declared is not None and not np.array_equal(classes, self.classes_):
            raise InputError(
                f"classes was {self.classes_} in the first call, and is now {classes}."
            )

    def _output_layer(self) -> tuple[int, str, str]:
        return output_layer(len(self.classes_), self.loss, self._is_multilabel)

    def _metric(self) -> int:
        is_one_unit = self._output_layer()[0] == 1
        return scores.EVERY_LABEL if self._is_multilabel or is_one_unit else scores.LARGEST_OUTPUT

    def _encode(self, y: NDArray[Any]) -> Floats:
        expected = (len(self.classes_),) if self._is_multilabel else ()
        if y.shape[1:] != expected:
            raise InputError(f"A row's target had shape {expected}; now it has {y.shape[1:]}.")
        if self._is_multilabel:
            return y.astype(np.float32)
        # A single output unit stands for the last class.
        unit_classes = np.arange(len(self.classes_))[-self._output_layer()[0] :]
        return (self._codes(y)[:, None] == unit_classes).astype(np.float32)  # type: ignore[no-any-return]

    def _loss_weights(self, rows: Rows, train: Rows) -> Floats | None:
        if (given := self.class_weight) is None:
            return rows.weights
        require(not self._is_multilabel, "class_weight", given, "None for multilabel targets")
        weights = self._class_weights(train)[self._codes(rows.y)]
        return weights if rows.weights is None else weights * rows.weights

    def _codes(self, y: NDArray[Any]) -> NDArray[np.intp]:
        if not (is_known := np.isin(y, self.classes_)).all():
            raise InputError(
                f"The labels {np.unique(y[~is_known]).tolist()} are not among the classes "
                f"{self.classes_.tolist()}. List them all in the first call's `classes`."
            )
        return np.searchsorted(self.classes_, y)

    def _class_weights(self, train: Rows) -> Floats:
        if not isinstance(self.class_weight, Mapping):
            totals = np.bincount(self._codes(train.y), train.weights, len(self.classes_))
            return 1 / np.where(totals > 0, totals, totals.mean())
        # Keys from the command line are text, whatever the labels are.
        codes = {
            name: code
            for code, label in enumerate(self.classes_.tolist())
            for name in (str(label), label)
        }
        weights = np.ones(len(self.classes_))
        for label, weight in self.class_weight.items():
            require(
                label in codes, "a key of class_weight", label, f"one of {self.classes_.tolist()}"
            )
            weights[codes[label]] = weight
        require(bool(weights.any()), "class_weight", self.class_weight, "above 0 for some class")
        return weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
