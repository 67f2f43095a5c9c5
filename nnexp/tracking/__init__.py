"""MLflow, the only store. Nothing else in nnexp imports it."""

import os

# MLflow reads these as it is imported. A user's own values win.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # or it takes minutes to notice a dead server
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",  # or a frozen one
    "MLFLOW_UV_AUTO_DETECT": "false",  # the user's own project files stay out of a saved model
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}.items():
    os.environ.setdefault(_name, _value)
