"""The estimators' other work, against scikit-learn's MLP."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.peers import mlp_settings
from benchmarks.timing import best_times, header, row, toy_set
from nnexp import NeuralNetworkClassifier, NeuralNetworkRegressor


def compare(label: str, ours: Any, theirs: Any, rounds: int = 3) -> None:
    ours()  # loads or compiles the engine
    times = best_times({"ours": ours, "theirs": theirs}, rounds)
    row(label, f"{times['ours'] * 1e3:.3g} ms", f"{times['theirs'] / times['ours']:.1f}×")


def predict() -> None:
    X, y = toy_set("digits")
    ours = NeuralNetworkClassifier(width=64, epochs=5).fit(X, y)
    theirs = MLPClassifier((64,), **mlp_settings(5)).fit(X, y)
    header("`predict_proba` on digits, 64 units", "nnexp", "scikit-learn")
    for n_rows in (1, 100, 100_000):
        rows = X[np.arange(n_rows) % len(X)]
        compare(
            f"{n_rows:,} row" + "s" * (n_rows > 1),
            *(partial(m.predict_proba, rows) for m in (ours, theirs)),
        )


def search() -> None:
    def grid(net: Any, sizes: str) -> Any:
        pipeline = Pipeline([("scale", StandardScaler()), ("net", net)])
        choices = {f"net__{sizes}": [(16,), (64,), (32, 32)], "net__activation": ["relu", "tanh"]}
        return partial(GridSearchCV(pipeline, choices, cv=3).fit, *toy_set("digits"))

    header("`GridSearchCV` over a pipeline", "nnexp", "scikit-learn")
    ours = grid(NeuralNetworkClassifier(epochs=50, random_state=0), "hidden")
    theirs = grid(MLPClassifier(**mlp_settings(50)), "hidden_layer_sizes")
    compare("digits, 6 candidates, 3 folds, 50 epochs", ours, theirs, rounds=2)


def features() -> None:
    """Where the MLP lacks a feature, it runs without it."""
    X, y = make_classification(3000, 23, n_informative=9, n_classes=5, random_state=1)
    X, rng = X.astype(np.float32), np.random.default_rng(0)
    wide = rng.normal(size=(600, 5000)).astype(np.float32)

    def one_hot(n_columns: int) -> Any:
        return sparse.random_array(
            (3000, n_columns), density=20 / n_columns, format="csr", dtype=np.float32, rng=0
        )

    def case(
        label: str, X: Any = X, y: Any = y, mlp: Any = None, fit: Any = None, **own: Any
    ) -> Any:
        settings = {"hidden": [40], "epochs": 10, "random_state": 0} | own
        is_regression = y.dtype.kind == "f"
        ours = (NeuralNetworkRegressor if is_regression else NeuralNetworkClassifier)(**settings)
        theirs = (MLPRegressor if is_regression else MLPClassifier)(
            hidden_layer_sizes=settings["hidden"],
            **mlp_settings(ours.epochs, ours.batch_size or len(y)) | (mlp or {}),
        )
        compare(label, *(partial(model.fit, X, y, **fit or {}) for model in (ours, theirs)), 2)
        return ours, theirs

    header("`fit` on 3,000 × 23, 40 units, 10 epochs, with", "nnexp", "scikit-learn")
    models = case("nothing else")
    case("float64", X.astype(np.float64))
    case("float64 and tanh", X.astype(np.float64), activation="tanh", mlp={"activation": "tanh"})
    for name in ("sigmoid", "tanh", "elu", "silu"):
        case(name, activation=name, mlp={"activation": "tanh"})
    case("own activation", activation=(np.arctan, lambda z: 1 / (1 + z * z)))
    case("sgd", optimizer="sgd", mlp={"solver": "sgd"})
    case("lbfgs", optimizer="lbfgs", epochs=50, mlp={"solver": "lbfgs"})
    case("squared_error", loss="squared_error")
    case("dropout and l2", dropout=0.2, l2=0.01)
    case("sample weights", fit={"sample_weight": rng.random(3000)})
    case("validation curves", validation_fraction=0.2, mlp={"early_stopping": True})
    case("batch_size=1", batch_size=1, epochs=1)
    case("batch_size=None", batch_size=None, epochs=100)
    for width in (3, 17, 100, 500):
        case(f"2 layers of {width}", hidden=[width] * 2)
    case("regression", y=X[:, 0] * X[:, 1])
    case("multilabel", y=(X[:, :6] > 0).astype(int))
    case("600 × 5,000", wide, y[:600])
    case("sparse, 500 columns", one_hot(500))
    very_sparse = one_hot(50_000)
    sparse_models = case("sparse, 50,000 columns", very_sparse, epochs=1)
    compare("the same, `predict`", *(partial(m.predict, very_sparse) for m in sparse_models))
    compare("`partial_fit` on 32 rows", *(partial(m.partial_fit, X[:32], y[:32]) for m in models))


def quality() -> None:
    header("5-fold score with defaults, over 3 seeds", "nnexp", "scikit-learn")
    for name in ("iris", "wine", "breast_cancer", "digits", "moons", "diabetes", "friedman1"):
        is_regression = name in ("diabetes", "friedman1")
        kinds = (
            (NeuralNetworkRegressor, MLPRegressor)
            if is_regression
            else (NeuralNetworkClassifier, MLPClassifier)
        )
        scores = [
            [
                cross_val_score(
                    make_pipeline(StandardScaler(), kind(random_state=seed)),
                    *toy_set(name),
                    cv=KFold(5, shuffle=True, random_state=seed),
                )
                for seed in range(3)
            ]
            for kind in kinds
        ]
        row(name, *(f"{np.mean(each):.3f}" for each in scores))
