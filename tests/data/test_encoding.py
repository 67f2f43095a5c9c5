import numpy as np
import pandas as pd
import pytest
from sklearn.utils import estimator_checks

from nnexp import PiecewiseLinearEncoder


@estimator_checks.parametrize_with_checks([PiecewiseLinearEncoder()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_scikit_learns_checks_of_column_names():
    for check in ("transformer_get_feature_names_out_pandas", "set_output_transform_pandas"):
        getattr(estimator_checks, f"check_{check}")("encoder", PiecewiseLinearEncoder())


def test_bins_interpolate_between_quantiles():
    rng = np.random.default_rng(0)
    X, new = rng.lognormal(size=(101, 2)), rng.normal(1, 9, size=(200, 2))
    ramps = [
        np.interp(new[:, column], np.sort(X[:, column])[[start, start + 25]], [-0.5, 0.5])
        for column in range(2)
        for start in (0, 25, 50, 75)
    ]
    encoded = PiecewiseLinearEncoder(bins=4).fit(X).transform(new)
    np.testing.assert_allclose(encoded, np.column_stack([new, *ramps]), atol=1e-12)


def test_columns_of_few_values_get_few_bins():
    X = pd.DataFrame({"flat": [3.0] * 30, "flag": [0, 1] * 15, "grade": [1, 2, 7] * 10})
    encoded = PiecewiseLinearEncoder().set_output(transform="pandas").fit_transform(X)
    assert list(encoded) == ["flat", "flag", "grade", "grade_bin0", "grade_bin1"]
    assert encoded.iloc[:3, 3:].to_numpy().tolist() == [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5]]


@pytest.mark.parametrize("bins", [0, 2.5, "8"])
def test_bad_bins_are_named(bins):
    with pytest.raises(ValueError, match="bins must be"):
        PiecewiseLinearEncoder(bins).fit([[0], [1]])
