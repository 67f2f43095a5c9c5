"""The regressor."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if

from nnexp.checks import InputError
from nnexp.engine import scores
from nnexp.engine.compilation import Floats
from nnexp.estimators.base import BaseNetwork, supports_partial_fit
from nnexp.estimators.holdout import Rows


class NeuralNetworkRegressor(RegressorMixin, BaseNetwork):  # type: ignore[misc]
    """A fully connected network that predicts one number, or several, for each row.

    It takes the parameters of `NeuralNetworkClassifier`, except `class_weight`. `loss` is `auto`,
    which is `squared_error`, or `poisson` for counts.

    The network learns `(y - target_offset_) / target_scale_`, so the target needs no scaling. The
    weights and the losses in `history_` are in those units; predictions are in the user's.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> NeuralNetworkRegressor(patience=10, random_state=0).fit(X, y).predict(X).shape
    (442,)
    """

    _losses: ClassVar = ("auto", "squared_error", "poisson")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train for `epochs`."""
        X, y = self._start(X, y, resumes=self.warm_start and self.__sklearn_is_fitted__())
        return self._train(X, y, sample_weight, (X_val, y_val, sample_weight_val), is_partial=False)

    @available_if(supports_partial_fit)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Train for one more epoch. The first call's rows settle the target's scale."""
        X, y = self._start(X, y, resumes=self.__sklearn_is_fitted__())
        return self._train(X, y, sample_weight, (X_val, y_val, sample_weight_val), is_partial=True)

    def predict(self, X: Any) -> Floats:
        """A number for each row, or a row of them where the target had several columns."""
        X = self._inputs(X)
        y = self.network_.outputs(X) * self.target_scale_ + self.target_offset_
        # float32 would blur a small spread around a large offset, such as timestamps.
        if (
            abs(self.target_offset_) < 1e3 * self.target_scale_
        ).all() and self.target_scale_.max() < 1e30:
            y = y.astype(X.dtype, copy=False)
        return y[:, 0] if y.shape[1] == 1 else y

    def _read_target(self, y: NDArray[Any]) -> NDArray[Any]:
        if y.dtype.kind not in "biuf":
            y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        if self.loss == "poisson" and y.min() < 0:
            raise InputError(f"loss poisson needs targets of 0 or more; the lowest is {y.min()}.")
        return y.astype(np.float64, copy=False).reshape(len(y), -1)

    def _learn_target(self, train: Rows) -> None:
        mean = np.average(train.y, axis=0, weights=train.weights)
        spread = np.sqrt(np.average((train.y - mean) ** 2, axis=0, weights=train.weights))
        if self.loss == "poisson":
            self.target_offset_, self.target_scale_ = (
                np.zeros_like(mean),
                np.where(mean > 0, mean, 1),
            )
        else:
            varies = spread > 1e-14 * abs(mean)
            self.target_offset_, self.target_scale_ = mean, np.where(varies, spread, 1.0)

    def _output_layer(self) -> tuple[int, str, str]:
        head = ("exp", "poisson") if self.loss == "poisson" else ("identity", "squared_error")
        return len(self.target_scale_), *head

    def _metric(self) -> int:
        return scores.R_SQUARED

    def _encode(self, y: NDArray[Any]) -> Floats:
        if y.shape[1] != len(self.target_scale_):
            raise InputError(
                f"The target had {len(self.target_scale_)} columns; now it has {y.shape[1]}."
            )
        return (y - self.target_offset_) / self.target_scale_  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
