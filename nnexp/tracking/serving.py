"""What `mlflow.pyfunc.load_model` and `mlflow models serve` call. Saved models name this module."""

from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from nnexp.tracking.packing import unpack


class ServedModel:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def get_raw_model(self) -> Pipeline:
        return self._pipeline

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> Any:
        """Labels or numbers; with the parameter `probabilities`, a column for each class."""
        if not (params and params.get("probabilities")):
            return self._pipeline.predict(rows)
        classes = map(str, self._pipeline.classes_)
        return pd.DataFrame(self._pipeline.predict_proba(rows), columns=list(classes))


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(unpack(Path(path).read_bytes(), Path(path).suffix[1:], may_import=True))
