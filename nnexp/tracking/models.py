"""A winner's pipeline as an MLflow model."""

import json
import tempfile
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.sklearn
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model

from nnexp.estimators.base import MODEL_FORMAT
from nnexp.study.results import Entry, Winner
from nnexp.tracking.connection import explaining
from nnexp.tracking.store import Store

# These names are part of the stored format: a model saved today must find them tomorrow.
TRUSTED_TYPES = [
    "nnexp.data.tables.columns.TableCleaner",
    "nnexp.estimators.classifier.NeuralNetworkClassifier",
    "nnexp.estimators.regressor.NeuralNetworkRegressor",
    "nnexp.network.NeuralNetwork",
    "numpy.dtype",
]
# Given, because inferring them takes seconds. nnexp itself is not on PyPI, so it is not listed.
REQUIREMENTS = ("numba", "numpy", "pandas", "psutil", "pyarrow", "scikit-learn", "scipy", "skops")


def crown(store: Store, entry: Entry, pipeline: Any, winner: Winner) -> Winner:
    """Log the model and the test score. The tag comes last, so a winner always has its model."""
    client = store.client
    with explaining(store.location, "write to"), tempfile.TemporaryDirectory() as temporary:
        folder = str(Path(temporary, "model"))
        model_id = client.create_logged_model(store.experiment_id, "model", entry.run_id).model_id
        mlflow.sklearn.save_model(
            pipeline,
            folder,
            mlflow_model=Model(run_id=entry.run_id, model_id=model_id),
            serialization_format="skops",
            skops_trusted_types=TRUSTED_TYPES,
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
            metadata={
                "nnexp_format": MODEL_FORMAT,
                "nnexp_version": entry.result.versions["nnexp"],
            },
        )
        client.log_model_artifacts(model_id, folder)
        client.finalize_logged_model(model_id, "READY")
        client.log_outputs(entry.run_id, [LoggedModelOutput(model_id, 0)])
    winner = replace(winner, model_uri=f"models:/{model_id}")
    store.add_files(entry.run_id, {"winner.json": json.dumps(asdict(winner))})
    test = {} if winner.test_score is None else {"test_score": winner.test_score}
    store.annotate(entry.run_id, {"winner": "true"}, test)
    return winner


def load_pipeline(store: Store, winner: Winner) -> Any:
    with explaining(store.location, "read the model from"), tempfile.TemporaryDirectory() as folder:
        mlflow.set_tracking_uri(store.location.uri)
        return mlflow.sklearn.load_model(winner.model_uri, folder)
