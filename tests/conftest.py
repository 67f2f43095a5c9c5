import os

import pytest
from hypothesis import settings
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)

# No deadline: the first example may have to compile the engine.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def iris():
    X, y = load_iris(return_X_y=True)
    return scale(X), y
