"""A digest changes with whatever the user's code depends on, and with nothing else."""

import os
import subprocess
import sys

import pytest
from sklearn.metrics import fbeta_score, make_scorer

from nnexp.study import fingerprints
from nnexp.study.fingerprints import digest, is_complete, with_names

IMPORTS = """
import dataclasses, enum, functools, logging, re, sqlite3, numba, numpy as np, pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor
"""
USES_OF_K = [
    "def it(y): return [K * each for each in y]",
    "def it(y): return (lambda: sum(K for _ in y))()",
    "def other(n): return it(n - 1) * K\ndef it(n): return other(n)",
    "def it(y, *, k=K): return k",
    "it = (lambda k: lambda y: k)(K)",
    "def it(y): return it.k\nit.k = K",
    "it = make_scorer(lambda y, p: [K for _ in y])",
    "it = make_scorer(fbeta_score, beta=K)",
    "it = functools.partial(np.clip, a_max=K)",
    "it = functools.partial(lambda y: K)",
    "@functools.cache\ndef it(y): return K",
    "@np.errstate(all='ignore')\ndef it(y): return K",
    "@numba.njit\ndef it(y): return K",
    "it = np.vectorize(lambda y: K)",
    "class A:\n def f(self): return K\nit = A().f",
    "class A:\n @property\n def f(self): return K\nclass it(A): pass",
    "class it:\n @staticmethod\n def f(): return K",
    "class it:\n @functools.cached_property\n def f(self): return K",
    "class A:\n __slots__ = ['k']\nit = A(); it.k = K",
    "class A:\n def __getstate__(self): return {}\nit = A(); it.k = K",
    "@dataclasses.dataclass\nclass A:\n k: int\nit = A(K)",
    "class A(enum.Enum):\n k = K\nit = A.k",
    "class it(BaseEstimator):\n def fit(self, X, y, sample_weight=None): return K",
    "class A(Ridge):\n def fit(self, X, y): return super().fit(X, y * K)\nit = A()",
    "it = make_pipeline(FunctionTransformer(expit), Ridge(alpha=K))",
    "it = DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, K])",
    "it = pd.DataFrame({'a': [0] * 500 + [K] + [0] * 500, 'b': 'text'})",
    "it = np.random.default_rng(K)",
    "log, p = logging.getLogger('a'), re.compile('a' * K)\ndef it(): return log, p, ...",
    "names = {'a', 'b', 'c', str(K)}\ndef it(y): return y in {'d', 'e', 'f'} or y in names",
]


def defined(code, k):
    exec(IMPORTS + code, namespace := {"K": k, "__name__": "__main__"})
    return namespace["it"]


@pytest.mark.parametrize("code", USES_OF_K)
def test_a_changed_value_changes_the_digest(code):
    first, again, other = (digest(defined(code, k)) for k in (1, 1, 2))
    assert first == again != other
    assert is_complete(first)


def test_digests_are_the_same_in_another_process():
    program = f"import runpy; t = runpy.run_path({__file__!r})\n"
    program += "for code in t['USES_OF_K']: print(t['digest'](t['defined'](code, 1)))"
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == [digest(defined(code, 1)) for code in USES_OF_K]


def test_an_attribute_is_not_taken_for_a_global():
    assert len({digest(defined("def it(y): return y.K", k)) for k in (1, 2)}) == 1


@pytest.mark.parametrize(
    "code", ["import own_costs\ndef it(): return own_costs.K", "def it(): from own_costs import K"]
)
def test_a_module_of_the_users_own_is_followed(tmp_path, monkeypatch, code):
    (tmp_path / "own_costs.py").write_text("K = 1")
    monkeypatch.syspath_prepend(tmp_path)
    first = digest(function := defined(code, 0))
    sys.modules["own_costs"].K = 2
    assert digest(function) != first
    del sys.modules["own_costs"]


def test_a_library_counts_by_its_version(monkeypatch):
    first = digest(ridge := defined("it = Ridge", 0))
    monkeypatch.setattr(fingerprints, "_installed_version", lambda package: "0.1")
    assert digest(ridge) != first


@pytest.mark.parametrize(
    "code",
    [
        "rows = (k for k in [K])\ndef it(): return next(rows)",
        "def it(): return globals()['K']",
        "it = np.frompyfunc(lambda y: K, 1, 1)",
    ],
)
def test_what_cannot_be_read_is_marked_and_still_has_its_own_name(code):
    first, second = defined(code, 1), defined(code, 2)
    assert not is_complete(digest(f"{digest(first)} and more"))
    assert with_names({"metric": first}) != with_names({"metric": second})


def test_scorers_of_one_function_have_different_names():
    scorers = [make_scorer(fbeta_score, beta=beta) for beta in (1, 2)]
    scorers += [defined("def it(y, *, k=K): return k", k) for k in (1, 2, 3)]
    assert len({with_names({"metric": scorer})["metric"] for scorer in scorers}) == 5
