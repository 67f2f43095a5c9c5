"""A winner's pipeline as an MLflow model."""

import platform
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mlflow
import yaml
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model

import nnexp
from nnexp.tracking.records import PackedPipeline

PIPELINE_FILE = "model.skops"
# nnexp itself is not on PyPI, so it is not listed.
REQUIREMENTS = (
    "mlflow",
    "numba",
    "numpy",
    "pandas",
    "psutil",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "skops",
)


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
    """What `mlflow.sklearn.save_model` writes, without its seconds of imports and checks."""
    model.metadata = {"nnexp_format": packed.format, "nnexp_version": nnexp.__version__}
    model.model_size_bytes = (folder / PIPELINE_FILE).write_bytes(packed.content)
    mlflow.pyfunc.add_to_model(
        model,
        "mlflow.sklearn",
        model_path=PIPELINE_FILE,
        predict_fn="predict",
        conda_env="conda.yaml",
        python_env="python_env.yaml",
    )
    model.add_flavor(
        "sklearn",
        code=None,
        pickled_model=PIPELINE_FILE,
        serialization_format="skops",
        sklearn_version=version("scikit-learn"),
        skops_trusted_types=packed.trusted_types,
    )
    model.save(folder / "MLmodel")
    for name, text in _environment_files().items():
        (folder / name).write_text(text, "utf-8")


@cache
def _environment_files() -> dict[str, str]:
    python, pins = platform.python_version(), [f"{name}=={version(name)}" for name in REQUIREMENTS]
    conda = {
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": pins}],
    }
    virtual = {"build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    return {
        "requirements.txt": "\n".join(pins),
        "conda.yaml": yaml.safe_dump({"name": "mlflow-env"} | conda),
        "python_env.yaml": yaml.safe_dump({"python": python} | virtual),
    }


def read(tracking_uri: str, model_uri: str) -> bytes:
    """The packed pipeline."""
    mlflow.set_tracking_uri(tracking_uri)
    with tempfile.TemporaryDirectory() as temporary:
        folder = mlflow.artifacts.download_artifacts(model_uri, dst_path=temporary)
        return Path(folder, PIPELINE_FILE).read_bytes()
