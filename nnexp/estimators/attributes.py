"""A fitted estimator's curves and weights, under the names of scikit-learn's MLP."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from nnexp.engine import training
from nnexp.engine.compilation import Floats
from nnexp.estimators.fitting import history_of
from nnexp.network import NeuralNetwork


class _LiveArrays(list[Floats]):
    """Views of a network's arrays, where `arrays[0] = values` changes the network too."""

    def __setitem__(self, index: Any, values: Any) -> None:
        self[index][...] = values


class FittedAttributes:
    network_: NeuralNetwork
    _state: dict[str, Any]  # a `training.State`, as plain arrays
    _other_networks: tuple[NeuralNetwork, ...] = ()

    @property
    def networks_(self) -> list[NeuralNetwork]:
        """The ensemble's members. `network_`, the weights and the curves are the first one's."""
        check_is_fitted(self)
        return self._networks

    @property
    def _networks(self) -> list[NeuralNetwork]:
        return [self.network_, *self._other_networks]

    @property
    def history_(self) -> pd.DataFrame:
        """`train_loss`, `val_loss`, `train_score` and `val_score` after each epoch.

        Without validation data nothing is measured, and the one column is `loss_curve_`.
        """
        return history_of(self._curves)

    @property
    def loss_curve_(self) -> list[float]:
        """Each epoch's mean loss over its batches as they were met, without the penalty."""
        return self._curves[:, training.RUNNING_LOSS].tolist()  # type: ignore[no-any-return]

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def n_iter_(self) -> int:
        return len(self._curves)

    @property
    def best_epoch_(self) -> int | None:
        """The epoch of the lowest validation loss; None without validation data."""
        losses = self._curves[:, training.VAL_LOSS]
        return None if np.isnan(losses).all() else int(np.nanargmin(losses)) + 1

    @property
    def coefs_(self) -> list[Floats]:
        return _LiveArrays(layer.weights for layer in self.network_.layers)

    @coefs_.setter
    def coefs_(self, values: list[ArrayLike]) -> None:
        for layer, weights in zip(self.network_.layers, values, strict=True):
            layer.weights = weights

    @property
    def intercepts_(self) -> list[Floats]:
        return _LiveArrays(layer.biases for layer in self.network_.layers)

    @intercepts_.setter
    def intercepts_(self, values: list[ArrayLike]) -> None:
        for layer, biases in zip(self.network_.layers, values, strict=True):
            layer.biases = biases

    @property
    def _curves(self) -> Floats:
        check_is_fitted(self)
        return self._state["curves"]  # type: ignore[no-any-return]
