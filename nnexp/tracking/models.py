"""A winner's pipeline as an MLflow model, which `mlflow.pyfunc` and `mlflow.sklearn` both load."""

import re
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.entities import LoggedModelOutput, Metric
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

import nnexp
from nnexp.tracking.descriptions import NOTE_TAG, as_html
from nnexp.tracking.records import PackedModel

# nnexp itself is not on PyPI, so only an export lists it, with a wheel.
REQUIREMENTS = ("mlflow", "numba", "numpy", "pandas", "scikit-learn", "scipy", "skops")
MODEL_METRICS = ("summary/train_score", "summary/val_score", "summary/n_parameters")


def log(
    client: mlflow.MlflowClient, run_id: str, packed: PackedModel, test_metrics: list[Metric]
) -> str:
    """Returns the model's address."""
    run = client.get_run(run_id)
    name = re.sub(r"[^\w=,\[\]-]+", "_", packed.name)[:200]  # MLflow refuses / : . % and quotes
    tags = {NOTE_TAG: f"<p>{as_html(packed.description)}</p>"}
    tags |= {key: run.data.tags[key] for key in ("sweep", "mlflow.user") if key in run.data.tags}
    model_id = client.create_logged_model(
        run.info.experiment_id, name, run_id, tags, run.data.params, packed.task
    ).model_id
    with TemporaryDirectory() as temporary:
        save(packed, folder := Path(temporary, "model"), Model(run_id=run_id, model_id=model_id))
        client.log_model_artifacts(model_id, str(folder))
        client.log_artifacts(run_id, str(folder), "model")  # for `runs:/RUN/model`
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    logged = [it for key in MODEL_METRICS for it in client.get_metric_history(run_id, key)[:1]]
    metrics = [Metric(m.key, m.value, m.timestamp, m.step, model_id) for m in logged + test_metrics]
    client.log_batch(run_id, metrics, synchronous=True)
    return f"models:/{model_id}"


def save(packed: PackedModel, folder: Path, model: Model) -> None:
    """With nnexp's own loader, as `mlflow.sklearn`'s cannot serve labels and probabilities."""
    name, required = f"model.{packed.serialization}", {*REQUIREMENTS, *packed.libraries}
    model.add_flavor(
        "sklearn",
        code="code" if packed.code_paths else None,
        pickled_model=f"data/{name}",
        serialization_format=packed.serialization,
        sklearn_version=version("scikit-learn"),
        skops_trusted_types=packed.trusted_types,
    )
    with TemporaryDirectory() as temporary:
        (file := Path(temporary, name)).write_bytes(packed.content)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module="nnexp.tracking.serving",
            data_path=str(file),
            code_paths=packed.code_paths or None,
            mlflow_model=model,
            signature=_signature(packed),
            input_example=packed.example,
            pip_requirements=[_pinned(name) for name in sorted(required)],
            metadata={"nnexp_format": packed.format, "nnexp_version": nnexp.__version__},
        )


def _pinned(library: str) -> str:
    """Without a build's label, such as +cpu, which the usual index does not have."""
    return f"{library}=={version(library).partition('+')[0]}"


def _signature(packed: PackedModel) -> ModelSignature | None:
    """The pipeline reads 5, 5.0 and "5%" alike, where MLflow would refuse all but one type.

    Only `code_columns` are declared as text, for a served CSV, since MLflow refuses the dtype
    `category` for text. A model of unnamed columns takes arrays, and MLflow passes a DataFrame's
    names on to it all the same.
    """
    try:
        from mlflow.types.schema import AnyType
    except ImportError:  # it is not public, and a model works without a signature
        return None
    inputs: list[Any] = [
        ColSpec("string" if name in packed.code_columns else AnyType(), name)
        for name in packed.columns
    ]
    outputs = mlflow.models.infer_signature(None, packed.example_output).outputs
    switches = ParamSchema([ParamSpec("probabilities", "boolean", False)])
    params: Any = switches if packed.task == "classifier" else None
    return ModelSignature(Schema(inputs), outputs, params)


def download(tracking_uri: str, model_uri: str, folder: Path) -> None:
    mlflow.set_tracking_uri(tracking_uri)
    mlflow.artifacts.download_artifacts(model_uri, dst_path=str(folder))
