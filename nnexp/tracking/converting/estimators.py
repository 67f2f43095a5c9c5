"""A pipeline's last step. Each gives float64: a column for each class, or for each target."""

from collections.abc import Callable
from copy import deepcopy
from functools import reduce
from typing import Any

import numpy as np
import skl2onnx
from sklearn import neighbors
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import StandardScaler

from nnexp.engine import parts
from nnexp.estimators.base import BaseNetwork
from nnexp.estimators.classifier import NeuralNetworkClassifier
from nnexp.estimators.regressor import NeuralNetworkRegressor
from nnexp.models.wrappers import NumberedClasses
from nnexp.network import NeuralNetwork
from nnexp.tracking.converting.graph import OPSETS, NotConvertibleError, Value, joined


def _sigmoid(z: Value) -> Value:
    """A runtime's own Sigmoid is an approximation, which rounds small values to zero."""
    return ((z * -1).op("Min", 700).op("Exp") + 1).op("Reciprocal")


ACTIVATIONS: dict[Any, Callable[[Value], Value]] = {
    "sigmoid": _sigmoid,
    "tanh": lambda z: z.op("Tanh"),
    "relu": lambda z: z.op("Max", 0),
    "leaky_relu": lambda z: z.op("Max", z * 0.01),
    "elu": lambda z: z.replaced(z < 0, z.op("Exp") - 1),
    "silu": lambda z: z * _sigmoid(z),
    "identity": lambda z: z,
    "softmax": lambda z: z.op("Softmax"),
    "exp": lambda z: z.op("Exp"),
}


def estimated(estimator: Any, X: Value) -> Value:
    """A classifier without probabilities gives 1 for its answer, and 0 for the other classes."""
    return ESTIMATORS.get(type(estimator), _by_skl2onnx)(estimator, X.cast(np.float32))


def _outputs(network: NeuralNetwork, X: Value) -> Value:
    if parts.is_own(network.activation):
        raise NotConvertibleError(f"its activation {_name_of(network.activation)} is your own")
    depth = len(network.layers) - 1
    for at, layer in enumerate(network.layers):
        weights = X.graph.constant(layer.weights, layer.weights.dtype.type).cast(np.float64)
        a = ACTIVATIONS[layer.activation](X.op("MatMul", weights) + layer.biases)
        adds_input = network.residual and at < depth and len(set(layer.weights.shape)) == 1
        X = X + a / depth if adds_input else a
    return X


def _name_of(activation: Any) -> str:
    return activation if isinstance(activation, str) else parts.name_of(activation[0])


def _mean_outputs(estimator: BaseNetwork, X: Value) -> Value:
    X = X.cast(np.float64)  # where float32 would overflow, the network widens too
    each = [_outputs(network, X) for network in estimator.networks_]
    return reduce(lambda total, one: total + one, each) / len(each)


def _probabilities(estimator: NeuralNetworkClassifier, X: Value) -> Value:
    outputs = _mean_outputs(estimator, X)
    if estimator.network_.sizes[-1] == 1:
        return joined([outputs * -1 + 1, outputs])
    return outputs / outputs.across("ReduceSum")  # as sigmoid outputs need


def _values(estimator: NeuralNetworkRegressor, X: Value) -> Value:
    return _mean_outputs(estimator, X) * estimator.target_scale_ + estimator.target_offset_


def _renumbered(numbered: NumberedClasses, X: Value) -> Value:
    widening = numbered.widened(np.eye(len(numbered.seen_)))
    return estimated(numbered.estimator_, X).op("MatMul", widening)


def _unscaled(wrapper: TransformedTargetRegressor, X: Value) -> Value:
    scaler = wrapper.transformer_
    if type(scaler) is not StandardScaler or not (scaler.with_mean and scaler.with_std):
        raise NotConvertibleError(f"its target's {type(scaler).__name__} has no converter")
    return estimated(wrapper.regressor_, X).op("Mul", scaler.scale_).op("Add", scaler.mean_)


def _with_ties(estimator: Any, _: Value) -> Value:
    name = type(estimator).__name__
    raise NotConvertibleError(f"its {name} would choose others among equally near rows")


def _by_skl2onnx(estimator: Any, X: Value) -> Value:
    try:
        model = skl2onnx.to_onnx(
            _with_float32_thresholds(estimator),
            np.zeros((1, estimator.n_features_in_), np.float32),
            options={"zipmap": False} if is_classifier(estimator) else None,
            target_opset=OPSETS,
        )
    except Exception as error:  # it refuses in many ways
        name, reason = type(estimator).__name__, str(error).partition("\n")[0][:200]
        raise NotConvertibleError(f"skl2onnx does not convert its {name} ({reason})") from error
    outputs = X.graph.include(model, X)
    if hasattr(estimator, "predict_proba"):
        return outputs[1].cast(np.float64)
    answers = outputs[0].op("Flatten")
    if not is_classifier(estimator):
        return answers.cast(np.float64)
    classes = X.graph.constant(estimator.classes_, answers.dtype)
    return answers.op("Equal", classes).cast(np.float64)


def _with_float32_thresholds(estimator: Any) -> Any:
    """skl2onnx rounds boosting's to the nearest, which sends some rows down the other branch."""
    estimator = deepcopy(estimator)
    for trees in getattr(estimator, "_predictors", []):
        for thresholds in (tree.nodes["num_threshold"] for tree in trees):
            nearest = thresholds.astype(np.float32)
            thresholds[:] = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
    return estimator


ESTIMATORS: dict[type, Callable[[Any, Value], Value]] = {
    NeuralNetworkClassifier: _probabilities,
    NeuralNetworkRegressor: _values,
    NumberedClasses: _renumbered,
    neighbors.KNeighborsClassifier: _with_ties,
    neighbors.KNeighborsRegressor: _with_ties,
    TransformedTargetRegressor: _unscaled,
    MultiOutputRegressor: lambda many, X: joined([estimated(it, X) for it in many.estimators_]),
}
