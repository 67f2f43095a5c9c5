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
from nnexp.estimators.ensembles import mean_outputs
from nnexp.estimators.holdout import Rows
from nnexp.estimators.targets import TargetSummary
from nnexp.network import NeuralNetwork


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
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train for `epochs`. Rows with the same value in `groups` are held out together."""
        X, y = self._start(X, y, resumes=self.warm_start and self.__sklearn_is_fitted__())
        validation = X_val, y_val, sample_weight_val
        return self._train(X, y, sample_weight, validation, is_partial=False, groups=groups)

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
        """Train for one more epoch. The target's scale follows all the rows seen so far."""
        X, y = self._start(X, y, resumes=self.__sklearn_is_fitted__())
        return self._train(X, y, sample_weight, (X_val, y_val, sample_weight_val), is_partial=True)

    def predict(self, X: Any) -> Floats:
        """A number for each row, or a row of them where the target had several columns."""
        X = self._inputs(X)
        outputs, scale = mean_outputs(self._networks, X), self.target_scale_
        y = outputs * scale + self.target_offset_
        # float32 has too few digits for a small spread around a large offset, such as timestamps.
        if ((abs(self.target_offset_) < 1e3 * scale) & (scale > 1e-19) & (scale < 1e19)).all():
            y = y.astype(outputs.dtype, copy=False)
        return y[:, 0] if y.shape[1] == 1 else y

    def _read_target(self, y: NDArray[Any]) -> NDArray[Any]:
        if y.dtype.kind not in "biuf":
            y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        if self.loss == "poisson" and y.min() < 0:
            raise InputError(f"loss poisson needs targets of 0 or more; the lowest is {y.min()}.")
        return y.astype(np.float64, copy=False).reshape(len(y), -1)

    def _learn_target(self, train: Rows) -> None:
        self._targets_seen = TargetSummary.of(train)._asdict()
        self.target_offset_, scale = self._fitting_units()
        self.target_scale_ = np.where(scale > 0, scale, 1.0)

    def _update_target(self, train: Rows, network: NeuralNetwork) -> bool:
        """Change the units of each output whose targets so far are no longer near 0 ± 1 in them."""
        self._check_columns(train.y)
        had_scale = self._fitting_units()[1] > 0
        seen = TargetSummary(**self._targets_seen)
        self._targets_seen = seen.merged(TargetSummary.of(train))._asdict()
        old_offset, old_scale = self.target_offset_, self.target_scale_
        offset, scale = self._fitting_units()
        is_near = (scale < 2 * old_scale) & (old_scale < 2 * scale)
        is_near &= abs(offset - old_offset) < old_scale
        changes = (scale > 0) & ~(had_scale & is_near)
        if not changes.any():
            return False
        self.target_offset_ = np.where(changes, offset, old_offset)
        self.target_scale_ = np.where(changes, scale, old_scale)
        # Keep the predictions, except where the old scale was only a placeholder.
        last, kept = network.layers[-1], changes & had_scale
        ratio = old_scale[kept] / scale[kept]
        if self.loss == "poisson":
            last.biases[kept] += np.log(ratio)
        else:
            last.weights[:, kept] *= ratio
            last.biases[kept] = (
                last.biases[kept] * ratio + (old_offset - offset)[kept] / scale[kept]
            )
        return True

    def _fitting_units(self) -> tuple[Floats, Floats]:
        """The offset and scale that suit the targets so far. The scale is 0 until they show one."""
        _, mean, spread = TargetSummary(**self._targets_seen)
        if self.loss == "poisson":
            return np.zeros_like(mean), mean
        return mean, np.where(spread > 1e-14 * abs(mean), spread, 0.0)

    def _output_layer(self) -> tuple[int, str, str]:
        head = ("exp", "poisson") if self.loss == "poisson" else ("identity", "squared_error")
        return len(self.target_scale_), *head

    def _metric(self) -> int:
        return scores.R_SQUARED

    def _check_columns(self, y: NDArray[Any]) -> None:
        if y.shape[1] != len(self.target_scale_):
            raise InputError(
                f"The target had {len(self.target_scale_)} columns; now it has {y.shape[1]}."
            )

    def _encode(self, y: NDArray[Any]) -> Floats:
        self._check_columns(y)
        return (y - self.target_offset_) / self.target_scale_  # type: ignore[no-any-return]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state.get("_format") == 1 and self.__sklearn_is_fitted__():  # it kept only the units
            scale = np.where(self.target_scale_ == 1, 0.0, self.target_scale_)  # 1 stood for none
            mean = scale if self.network_.loss == "poisson" else self.target_offset_
            weight = self._weight_seen[0] * self._weight_seen[1]
            self._targets_seen = TargetSummary(weight, mean, scale)._asdict()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
