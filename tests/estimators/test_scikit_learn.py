"""The estimators among the rest of scikit-learn."""

import pickle
import warnings

import numpy as np
import pytest
import sklearn
import skops.io
from sklearn import datasets
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import (
    GridSearchCV,
    cross_validate,
    learning_curve,
    train_test_split,
    validation_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from nnexp import NeuralNetworkClassifier as Classifier
from nnexp import NeuralNetworkRegressor as Regressor


@pytest.mark.filterwarnings("ignore:.*too few to hold some out")
@parametrize_with_checks(
    [
        Classifier(),
        Regressor(),
        *(
            kind(2, residual=True, weight_decay=0.01, ensemble=2)
            for kind in (Classifier, Regressor)
        ),
        *(kind(patience=5, ensemble=n) for kind in (Classifier, Regressor) for n in (1, 2)),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_column_names_check(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_sparse_output_of_a_column_transformer():
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    X = X.round().astype(str)
    encoder = make_column_transformer((OneHotEncoder(), list(X)), sparse_threshold=1)
    assert make_pipeline(encoder, Classifier(random_state=0)).fit(X, y).score(X, y) > 0.9


@pytest.mark.slow
def test_grid_search_in_two_processes_matches_one(iris):
    grid = {"neuralnetworkclassifier__epochs": [1, 100]}
    pipeline = make_pipeline(StandardScaler(), Classifier(random_state=0))
    one, two = (GridSearchCV(pipeline, grid, n_jobs=n).fit(*iris) for n in (1, 2))
    assert two.best_params_ == {"neuralnetworkclassifier__epochs": 100}
    assert two.best_score_ == one.best_score_


def test_model_selection_tools(iris):
    net = Classifier(random_state=0)
    assert cross_validate(net, *iris)["test_score"].mean() > 0.9
    train, _ = validation_curve(net, *iris, param_name="epochs", param_range=[1, 100])
    assert train[1].min() > train[0].max()
    _, _, val = learning_curve(net, *iris, train_sizes=[6, 120], shuffle=True, random_state=0)
    assert val[1].mean() > val[0].mean()


@pytest.mark.parametrize("wrapper", [CalibratedClassifierCV, BaggingClassifier])
def test_meta_estimators(iris, wrapper):
    assert wrapper(Classifier(random_state=0)).fit(*iris).score(*iris) > 0.9


def through_skops(net):
    saved = skops.io.dumps(net)
    types = skops.io.get_untrusted_types(data=saved)
    assert set(types) == {
        f"{type(net).__module__}.{type(net).__name__}",
        "nnexp.network.NeuralNetwork",
    }
    return skops.io.loads(saved, trusted=types)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
@pytest.mark.parametrize("reload", [through_skops, lambda net: pickle.loads(pickle.dumps(net))])
def test_saved_estimator_goes_on_training_as_the_original_does(iris, kind, reload):
    net = kind(epochs=3, validation_fraction=0.2, random_state=0).fit(*iris)
    assert b"numba" not in pickle.dumps(net)
    copy = reload(net)
    assert copy.partial_fit(*iris).history_.equals(net.partial_fit(*iris).history_)


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
def test_validation_data_in_a_pipeline_is_scaled_or_warned_about(name, scaler):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, X_val, y, y_val = train_test_split(X, y, random_state=0)
    net = (Regressor if name == "diabetes" else Classifier)(epochs=2)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(scaler(), clone(net), transform_input=None)
        with pytest.warns(UserWarning, match="another scale.*transform_input"):
            pipeline.fit(X, y, X_val=X_val, y_val=y_val)
        with warnings.catch_warnings(action="error"):
            pipeline = make_pipeline(scaler(), net, transform_input=["X_val"])
            pipeline.fit(X, y, X_val=X_val, y_val=y_val)
    np.testing.assert_allclose(net.history_.val_score.iloc[-1], pipeline.score(X_val, y_val))
