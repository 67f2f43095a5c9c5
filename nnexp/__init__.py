"""See how depth, width, activation and epochs make a neural network underfit or overfit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "DivergenceError",
    "NeuralNetwork",
    "NeuralNetworkClassifier",
    "NeuralNetworkLayer",
    "NeuralNetworkRegressor",
    "TrainingCurveDisplay",
    "load_results",
]

if TYPE_CHECKING:
    from nnexp.estimators.classifier import NeuralNetworkClassifier
    from nnexp.estimators.fitting import DivergenceError
    from nnexp.estimators.regressor import NeuralNetworkRegressor
    from nnexp.network import NeuralNetwork, NeuralNetworkLayer
    from nnexp.report.display import TrainingCurveDisplay
    from nnexp.report.results import load_results

# Imported on first use, so that `--help` and the estimators do not wait for what they never call.
_HOMES = {
    "DivergenceError": "estimators.fitting",
    "NeuralNetwork": "network",
    "NeuralNetworkClassifier": "estimators.classifier",
    "NeuralNetworkLayer": "network",
    "NeuralNetworkRegressor": "estimators.regressor",
    "TrainingCurveDisplay": "report.display",
    "load_results": "report.results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nnexp' has no attribute {name!r}")
    return getattr(import_module(f"nnexp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
