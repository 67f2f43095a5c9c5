import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nnexp
from nnexp import NeuralNetworkClassifier

TRAIN = """
import numpy as np
from sklearn.datasets import load_iris
from nnexp import NeuralNetworkClassifier, NeuralNetworkRegressor
X, y = load_iris(return_X_y=True)
common = dict(hidden=2, width=5, epochs=2, dropout=0.2, l2=0.1, validation_fraction=0.2)
common["random_state"] = 0
nets = [
    NeuralNetworkClassifier(activation="tanh", **common).fit(X, y),
    NeuralNetworkClassifier(activation="silu", optimizer="sgd", **common).fit(X, y == 1),
    NeuralNetworkRegressor(activation="elu", schedule="cosine", **common).fit(X, y),
]
numbers = np.concatenate([[*net.network_.parameters, *net.history_.values.flat] for net in nets])
"""
SIGMOID_OF_ONE = """
from nnexp import NeuralNetworkLayer
print(NeuralNetworkLayer([[1.0]], [0.0], "sigmoid").forward([[1.0]])[1].item())
"""


def python(code, folder, **environment):
    return subprocess.run(
        [sys.executable, "-W", "error", "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.fixture
def own_copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(nnexp.__file__).parent, tmp_path / "nnexp", ignore=ignore)


def test_compiled_and_uncompiled_training_agree(tmp_path):
    python(TRAIN + "np.save('numbers.npy', numbers)", tmp_path, NUMBA_DISABLE_JIT="1")
    compiled = {}
    exec(TRAIN, compiled)
    np.testing.assert_allclose(compiled["numbers"], np.load(tmp_path / "numbers.npy"), atol=1e-10)


@pytest.mark.slow
def test_cache_is_reused_until_any_engine_file_changes(own_copy):
    first, second = (python(SIGMOID_OF_ONE, own_copy.parent) for _ in range(2))
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr
    assert float(second.stdout) == pytest.approx(1 / (1 + np.exp(-1)))

    source = own_copy / "engine" / "elementary.py"
    source.write_text(source.read_text().replace("return scale * (", "return 2 * scale * ("))
    edited = python(SIGMOID_OF_ONE, own_copy.parent)
    assert float(edited.stdout) == pytest.approx(1 / (1 + 2 * np.exp(-1)))


@pytest.mark.slow
def test_engine_works_where_no_cache_can_be_written(own_copy):
    # A file in the place of a folder stops even root, whom permissions do not.
    blocker = own_copy / "engine" / "__pycache__"
    blocker.touch()
    done = python(SIGMOID_OF_ONE, own_copy.parent, HOME=str(blocker), XDG_CACHE_HOME=str(blocker))
    assert float(done.stdout) == pytest.approx(1 / (1 + np.exp(-1)))


def test_training_leaves_subnormal_numbers_working(iris):
    NeuralNetworkClassifier(epochs=1).fit(*iris)
    assert (np.float64(1e-308) / 100).view(np.int64) != 0
