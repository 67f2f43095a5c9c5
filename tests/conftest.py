import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import settings
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MPLBACKEND": "agg",
}
for name in ("MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE", "NUMBA_CACHE_DIR"):
    os.environ.pop(name, None)
# onnxruntime has no build for every Python.
collect_ignore = [] if find_spec("onnxruntime") else ["tracking/test_onnx.py"]
pytest.register_assert_rewrite("command", "studies")

# No deadline: the first example may have to compile the engine.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def iris():
    X, y = load_iris(return_X_y=True)
    return scale(X), y


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def page():
    """A page in headless Chromium, which can reach only this machine."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_here])
        yield browser.new_page(viewport={"width": 1900, "height": 2000})
