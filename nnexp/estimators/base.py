"""What the classifier and the regressor share: everything but the meaning of the target."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy, deepcopy
from itertools import repeat
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nnexp.checks import InputError
from nnexp.engine import parts, scores, training
from nnexp.engine.compilation import Floats
from nnexp.engine.examples import Examples, as_examples
from nnexp.engine.training import Data, State
from nnexp.estimators.attributes import FittedAttributes
from nnexp.estimators.ensembles import folds, mean_z, member_seeds, row_losses
from nnexp.estimators.fitting import (
    PAUSES,
    DivergenceError,
    check_memory,
    history_of,
    plan_of,
    run_epochs,
)
from nnexp.estimators.holdout import (
    FEWEST_ROWS_TO_SPLIT,
    Rows,
    digest_of,
    hold_out,
    relative,
    warn_if_on_another_scale,
    warn_if_too_few_to_stop_on,
    weighted_rows,
)
from nnexp.estimators.inputs import checked_inputs, checked_rows, uninformative_columns
from nnexp.estimators.probing import bound, doubts_about
from nnexp.estimators.settings import (
    NetworkSettings,
    check_settings,
    draw_seed,
    find_activation,
    hidden_widths,
    stops_on_folds,
)
from nnexp.estimators.storing import MODEL_FORMAT, migrated, with_parts_named
from nnexp.estimators.targets import target_variances
from nnexp.network import NeuralNetwork

PROBE_ROWS = 32


def supports_partial_fit(estimator: NetworkSettings) -> bool:
    if estimator.optimizer == "lbfgs":
        raise AttributeError("partial_fit needs optimizer sgd or adam.")
    if estimator.ensemble != 1:
        raise AttributeError("partial_fit needs ensemble=1.")
    return True


class BaseNetwork(NetworkSettings, FittedAttributes, BaseEstimator, ABC):  # type: ignore[misc]
    # With metadata routing on, validation data arrives without a call to `set_fit_request`.
    # `groups` are mostly meant for a splitter, so they arrive only on request.
    __metadata_request__fit: ClassVar = {
        "X_val": True,
        "y_val": True,
        "sample_weight_val": True,
        "groups": False,
    }
    _losses: ClassVar[tuple[str, ...]]

    n_features_in_: int
    _seed: int
    _held_out: str | None
    _weight_seen: tuple[float, int]
    _groups_copies: bool

    @abstractmethod
    def _read_target(self, y: NDArray[Any]) -> NDArray[Any]:
        """`y`, checked and in a standard shape."""

    @abstractmethod
    def _output_layer(self) -> tuple[int, str, str]:
        """The output layer's size and activation, and the loss."""

    @abstractmethod
    def _encode(self, y: NDArray[Any]) -> Floats:
        """What the output layer should give for `y`."""

    @abstractmethod
    def _metric(self) -> int:
        """Which of the engine's scores `score` is."""

    def _learn_target(self, train: Rows) -> None:
        """Take what `_encode` needs from the first training rows."""

    def _update_target(self, train: Rows, network: NeuralNetwork) -> bool:
        """The same for later rows. Returns whether the encoding, and with it `network`, changed."""
        return False

    def _loss_weights(self, rows: Rows, train: Rows) -> Floats | None:
        return rows.weights

    def check_settings(self) -> None:
        """Refuse a bad parameter by name. `fit` does this first."""
        check_settings(self)
        parts.check_name("loss", self.loss, self._losses)

    def _start(self, X: Any, y: Any, *, resumes: bool) -> tuple[Any, NDArray[Any]]:
        """Check the settings and the training data, and forget the last fit unless it goes on."""
        self.check_settings()
        if not resumes:
            self.__dict__.pop("network_", None)
            self._groups_copies = True
        return self._read(X, y, self.network_.parameters.dtype if resumes else None)

    def _read(self, X: Any, y: Any, dtype: Any) -> tuple[Any, NDArray[Any]]:
        X, y = checked_rows(self, X, y, dtype)
        return X, self._read_target(y)

    def _train(
        self,
        X: Any,
        y: NDArray[Any],
        sample_weight: ArrayLike | None,
        validation: tuple[Any, Any, ArrayLike | None],
        *,
        is_partial: bool,
        groups: ArrayLike | None = None,
    ) -> Self:
        """An error or Ctrl-C leaves a fitted estimator as it was: nothing is changed in place."""
        before = vars(self).copy()
        try:
            rows = weighted_rows(X, y, sample_weight, "sample_weight", groups)
            self._run(rows, validation, is_partial)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _run(
        self, rows: Rows, validation: tuple[Any, Any, ArrayLike | None], is_partial: bool
    ) -> None:
        resumes = self.__sklearn_is_fitted__()
        seed = self._seed if resumes else draw_seed(self.random_state)
        splits = self._splits(rows, *validation, seed)
        train, val = next(splits)
        if val and self.patience and not is_partial:
            warn_if_too_few_to_stop_on(train, val)
        held_out = digest_of(val) if val and (self.patience or validation[0] is None) else None
        if not resumes:
            self._learn_target(rows if stops_on_folds(self) else train)
        elif val and val is not train and validation[0] is None and held_out != self._held_out:
            raise InputError(
                "Rows held out now may have been trained on before. To go on training with other "
                "rows, or in another order, pass X_val and y_val instead of validation_fraction."
            )
        network, state = self._resume() if resumes else self._begin(train.X, seed)
        if resumes and (self._update_target(train, network) or held_out != self._held_out):
            state.marks[training.BEST_VAL_LOSS] = np.inf
        plan = plan_of(self, len(train.y), seed, self._metric())
        plan = plan._replace(last_epoch=1, patience=0) if is_partial else plan
        plan = plan._replace(last_epoch=len(state.curves) + plan.last_epoch)
        data, weight_seen = self._engine_data(
            train, val, self._weight_seen if resumes and is_partial else (0.0, 0)
        )
        epochs, look = pauses = PAUSES.get()
        if epochs:
            pauses = pauses._replace(look=lambda state: look(self._paused(network, state)))
        state = run_epochs(network, data, plan, self, state, pauses)
        del train, val, data  # each member has a copy of the rows, and only one is held at a time
        others = member_seeds(seed, self.ensemble)[1:]
        try:
            self._other_networks = tuple(self._member(own, *next(splits)) for own in others)
        except DivergenceError as error:
            error.history = history_of(state.curves[: error.epoch - 1])
            raise
        self.network_, self._state, self._seed = network, state._asdict(), seed
        self._held_out, self._weight_seen = held_out, weight_seen
        self._trained_by, self._format = self._optimizer_name, MODEL_FORMAT

    @property
    def _optimizer_name(self) -> str:
        name = parts.name_of(self.optimizer).rpartition(".")[2]
        return f"own {name}" if parts.is_own(self.optimizer) else name

    def _paused(self, network: NeuralNetwork, state: State) -> Self:
        """A copy that can predict and give its curves."""
        paused = copy(self)
        paused.network_, paused._state = copy(network), {"curves": state.curves}
        paused.network_.parameters = network.parameters.copy()
        paused._other_networks = ()
        return paused

    def _member(self, seed: int, train: Rows, val: Rows | None) -> NeuralNetwork:
        """One after the first. Nobody reads its curves, so it validates only to stop."""
        network, state = self._begin(train.X, seed)
        data, _ = self._engine_data(train, val if self.patience else None, (0.0, 0))
        plan = plan_of(self, len(train.y), seed, self._metric())._replace(measures_train=False)
        run_epochs(network, data, plan, self, state)
        return network

    def _splits(
        self, rows: Rows, X_val: Any, y_val: Any, weights: ArrayLike | None, seed: int
    ) -> Iterator[tuple[Rows, Rows | None]]:
        """Each member's training and validation rows."""
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together; got only one of them.")
        by_class = self._metric() != scores.R_SQUARED and rows.y.ndim == 1
        share = self.validation_fraction
        picks_rows = self.patience and share is None and (X_val is None or stops_on_folds(self))
        if picks_rows and len(rows.y) < FEWEST_ROWS_TO_SPLIT:
            return repeat((rows, rows))
        if stops_on_folds(self):
            return folds(rows, share, by_class, seed)
        if X_val is not None:
            try:
                X_val, y_val = self._read(X_val, y_val, rows.X.dtype)
            except ValueError as error:
                raise InputError(f"In X_val or y_val: {error}") from error
            if sparse.issparse(X_val) != sparse.issparse(rows.X):  # the engine takes one kind
                X_val = X_val.toarray() if sparse.issparse(X_val) else sparse.csr_array(X_val)
            warn_if_on_another_scale(rows.X, X_val)
            return repeat((rows, weighted_rows(X_val, y_val, weights, "sample_weight_val")))
        if share is None and self.patience is None:
            return repeat((rows, None))
        return repeat(hold_out(rows, share, by_class, seed, groups_copies=self._groups_copies))

    def _shape(self, n_features: int) -> tuple[tuple[int, ...], Any, str, str]:
        n_outputs, output, loss = self._output_layer()
        sizes = (n_features, *hidden_widths(self.hidden, self.width), n_outputs)
        return sizes, find_activation(self.activation), output, loss

    def initial_network(self, n_features: int, dtype: Any, seed: int) -> NeuralNetwork:
        """As training begins with it."""
        init = bound("init", self.init, self.params) if parts.is_own(self.init) else self.init
        shape = self._shape(n_features)
        network = NeuralNetwork.random(
            *shape, residual=self.residual, init=init, seed=seed, dtype=dtype
        )
        if self.params and parts.is_own(self.activation):
            network.params = dict(self.params)
        return network

    def _begin(self, X: Any, seed: int) -> tuple[NeuralNetwork, State]:
        shape, dtype = self._shape(X.shape[1]), X.dtype
        check_memory(shape[0], dtype.itemsize, self)
        for doubt in doubts_about(self, shape[0], hasattr(self, "classes_"), dtype):
            warnings.warn(doubt, stacklevel=5)
        network = self.initial_network(X.shape[1], dtype, seed)
        if self.init == "auto":
            # Training would leave these at random, and a new row's value would act through them.
            network.layers[0].weights[uninformative_columns(X)] = 0
        return network, training.new_state(network.parameters)

    def _resume(self) -> tuple[NeuralNetwork, State]:
        if self._other_networks:
            raise InputError("An ensemble cannot go on training. Call fit without warm_start.")
        network = deepcopy(self.network_)
        shape = self._shape(network.sizes[0])
        fitted = network.sizes, network.activation, network.output, network.loss
        if shape != fitted or self.residual != network.residual:
            raise InputError(
                f"hidden, width, residual, activation or loss has changed, so {network} cannot go "
                "on training. Call fit without warm_start to begin again."
            )
        state = State(**deepcopy(self._state))
        state.counts[training.STATUS] = training.TRAINING
        state.counts[training.BEST_EPOCH] = len(state.curves)
        if self._trained_by != self._optimizer_name:  # each has its own kind of moments
            state.moments[:] = state.counts[training.STEPS] = 0
        return network, state

    def _engine_data(
        self, train: Rows, val: Rows | None, weight_seen: tuple[float, int]
    ) -> tuple[Data, tuple[float, int]]:
        """`weight_seen` is the mean weight and the number of the rows that came before.

        Weights are scaled to a mean of 1 over all of those, or a small batch's would cancel out.
        """
        weights = self._loss_weights(train, train)
        mean, n_rows = weight_seen[0], weight_seen[1] + len(train.y)
        mean += ((1 if weights is None else float(weights.mean())) - mean) * (len(train.y) / n_rows)

        def examples_of(rows: Rows, loss_weights: Floats | None) -> Examples:
            targets = self._encode(rows.y)
            return as_examples(rows.X, train.X.dtype, targets, loss_weights, relative(rows.weights))

        examples = examples_of(train, None if weights is None else weights / (mean or 1))
        if val is None:
            probe = examples._replace(n_rows=min(examples.n_rows, PROBE_ROWS))
            variances = np.ones((2, examples.targets.shape[1]))
            return Data(examples, probe, False, variances), (mean, n_rows)
        both = (examples, examples_of(val, relative(self._loss_weights(val, train))))
        return Data(*both, True, np.array([*map(target_variances, both)])), (mean, n_rows)

    def _inputs(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return checked_inputs(self, X, self.network_.parameters.dtype)

    def network_targets(self, y: ArrayLike) -> Floats:
        """What `network_` is trained to output for `y`, as its `loss_and_gradients` takes it."""
        check_is_fitted(self)
        return self._encode(self._read_target(np.asarray(y)))

    def examples_of(self, X: Any, y: ArrayLike, dtype: Any) -> Examples:
        """These rows with their targets and class weights, for `network_.gradient_on`."""
        rows = Rows(self._inputs(X), self._read_target(np.asarray(y)), None)
        weights = relative(self._loss_weights(rows, rows))
        return as_examples(rows.X, dtype, self._encode(rows.y), weights)

    def mean_loss(self, X: Any, y: ArrayLike) -> float:
        """The loss of the predictions for these rows, in the units of `history_`."""
        X, rows = self._inputs(X), Rows(X, self._read_target(np.asarray(y)), None)
        targets = self._encode(rows.y)
        if parts.is_own(self.loss):
            z = mean_z(self._networks, X)
            losses = bound("loss", self.loss, self.params)(z, targets.astype(z.dtype))[0]
        else:
            losses = row_losses(self._networks, X, targets)
        weights = relative(self._loss_weights(rows, rows))
        return float(np.mean(losses if weights is None else losses * weights))

    def hidden_outputs(self, X: Any) -> list[Floats]:
        """Each hidden layer's output for `X`, with shape (rows, units)."""
        X = self._inputs(X)
        return [a for _, a in self.network_.forward(X)[:-1]]

    def __getstate__(self) -> Any:
        state = super().__getstate__()
        return with_parts_named(state) if self.__sklearn_is_fitted__() else dict(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated(state))

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
