"""A winner's pipeline as an MLflow model."""

import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model

import nnexp
from nnexp.tracking.connection import explaining
from nnexp.tracking.location import Location
from nnexp.tracking.records import PackedPipeline

PIPELINE_FILE = "model.skops"
# Given, because inferring them takes seconds. nnexp itself is not on PyPI, so it is not listed.
REQUIREMENTS = ("numba", "numpy", "pandas", "psutil", "pyarrow", "scikit-learn", "scipy", "skops")


def log(client: mlflow.MlflowClient, experiment: str, run_id: str, packed: PackedPipeline) -> str:
    """Returns the model's address."""
    model_id = client.create_logged_model(experiment, "model", run_id).model_id
    with tempfile.TemporaryDirectory() as temporary:
        save(packed, Path(temporary), Model(run_id=run_id, model_id=model_id))
        client.log_model_artifacts(model_id, temporary)
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    return f"models:/{model_id}"


def save(packed: PackedPipeline, folder: Path, model: Model) -> None:
    """What `mlflow.sklearn.save_model` writes, without the seconds of importing scikit-learn."""
    mlflow.pyfunc.save_model(
        folder,
        loader_module="mlflow.sklearn",
        mlflow_model=model,
        pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        metadata={"nnexp_format": packed.format, "nnexp_version": nnexp.__version__},
    )
    model.model_size_bytes = (folder / PIPELINE_FILE).write_bytes(packed.content)
    model.flavors["python_function"] |= {"model_path": PIPELINE_FILE, "predict_fn": "predict"}
    model.add_flavor(
        "sklearn",
        code=None,
        pickled_model=PIPELINE_FILE,
        serialization_format="skops",
        sklearn_version=version("scikit-learn"),
        skops_trusted_types=packed.trusted_types,
    )
    model.save(folder / "MLmodel")


def load(location: Location, model_uri: str) -> Any:
    with explaining(location, "read the model from"), tempfile.TemporaryDirectory() as folder:
        mlflow.set_tracking_uri(location.uri)
        return mlflow.sklearn.load_model(model_uri, folder)
