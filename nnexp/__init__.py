"""See how depth, width, activation and epochs make a neural network underfit or overfit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nnexp.quiet import no_warnings

__version__ = "0.3.0"
__all__ = [
    "DivergenceError",
    "NeuralNetwork",
    "NeuralNetworkClassifier",
    "NeuralNetworkLayer",
    "NeuralNetworkRegressor",
    "PiecewiseLinearEncoder",
    "SweepResult",
    "TrainingCurveDisplay",
    "load_results",
    "load_sweep",
    "sweep",
]

if TYPE_CHECKING:
    from nnexp.data.encoding import PiecewiseLinearEncoder
    from nnexp.estimators.classifier import NeuralNetworkClassifier
    from nnexp.estimators.fitting import DivergenceError
    from nnexp.estimators.regressor import NeuralNetworkRegressor
    from nnexp.network import NeuralNetwork, NeuralNetworkLayer
    from nnexp.python.calls import load_results, load_sweep, sweep
    from nnexp.python.result import SweepResult
    from nnexp.report.display import TrainingCurveDisplay

# Imported on first use, so that `--help` and the estimators do not wait for what they never call.
_MODULES = {
    "DivergenceError": "estimators.fitting",
    "NeuralNetwork": "network",
    "NeuralNetworkClassifier": "estimators.classifier",
    "NeuralNetworkLayer": "network",
    "NeuralNetworkRegressor": "estimators.regressor",
    "PiecewiseLinearEncoder": "data.encoding",
    "TrainingCurveDisplay": "report.display",
    "SweepResult": "python.result",
    "load_results": "python.calls",
    "load_sweep": "python.calls",
    "sweep": "python.calls",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'nnexp' has no attribute {name!r}")
    with no_warnings():  # libraries add filters as they are imported
        globals()[name] = getattr(import_module(f"nnexp.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
