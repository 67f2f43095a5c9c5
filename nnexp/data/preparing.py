"""Fill, encode and scale a split's rows, learning from its training rows alone."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
)

from nnexp.data.dataset import Dataset
from nnexp.data.encoding import PiecewiseLinearEncoder
from nnexp.data.ranges import RangeClipper, WildCellImputer
from nnexp.data.splitting import Split

MOST_CATEGORIES = 100  # in one column; the rarest beyond that share an input
TREND_MARGIN = 0.5  # in time order, inputs may leave the training range by this share of it
SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "none": lambda: "passthrough"}
# These leave zeros as they are.
SPARSE_SCALERS = SCALERS | {
    "standard": partial(StandardScaler, with_mean=False),
    "minmax": MaxAbsScaler,
}


@dataclass(frozen=True, slots=True)
class Prepared:
    """A split as the network takes it, in float32."""

    split: Split
    preprocessor: Any  # a fitted transformer, or "passthrough"
    X_train: Any
    X_val: Any
    y_val: NDArray[Any]

    @property
    def y_train(self) -> NDArray[Any]:
        return self.split.train_labels


def prepare(dataset: Dataset, split: Split, scale: str, bins: int = 0) -> Prepared:
    X = dataset.rows(split.train)
    if dataset.is_table:
        preprocessor = _table_preprocessor(dataset, X, scale, bins)
    elif sparse.issparse(X) or (scale == "none" and not bins):  # bins would make it dense
        preprocessor = SPARSE_SCALERS[scale]()
    else:
        preprocessor = make_pipeline(*_scaling(dataset, scale), *_binning(bins))
    X = _for_engine(X if preprocessor == "passthrough" else preprocessor.fit_transform(X))
    X_val = transform(preprocessor, dataset.rows(split.val)) if len(split.val) else None
    return Prepared(split, preprocessor, X, X_val, dataset.y[split.val])


def transform(preprocessor: Any, X: Any) -> Any:
    return _for_engine(X if preprocessor == "passthrough" else preprocessor.transform(X))


def _for_engine(X: Any) -> Any:
    """In the engine's own layout, or every fit would make a copy."""
    return (
        np.asarray(X, np.float32, order="C") if isinstance(X, np.ndarray) else X.astype(np.float32)
    )


def _scaling(dataset: Dataset, scale: str, *filling: Any, is_time: bool = False) -> list[Any]:
    """The steps for dense numbers. New rows are all later, so no time is wild."""
    if scale == "none":
        return list(filling)
    steps = [*[WildCellImputer()] * (not is_time), *filling, SCALERS[scale]()]
    return steps + [RangeClipper(0 if is_time else TREND_MARGIN)] * (dataset.order is not None)


def _binning(bins: int) -> list[Any]:
    return [PiecewiseLinearEncoder(bins)] if bins else []


def _table_preprocessor(dataset: Dataset, X_train: Any, scale: str, bins: int) -> Any:
    # Only tables pay for these imports.
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import MissingIndicator, SimpleImputer

    cleaner = dataset.cleaner
    # Narrowed before it is joined with the categories, or they would be widened to float64 too.
    narrow = partial(FunctionTransformer, np.float32, feature_names_out="one-to-one")

    def scaled(*, is_time: bool) -> Any:
        filling = SimpleImputer(keep_empty_features=True)
        steps = _scaling(dataset, scale, filling, is_time=is_time)
        return make_pipeline(*steps, narrow(), *_binning(0 if is_time else bins))

    numbers = [*cleaner.numbers, *cleaner.dates]
    in_time = () if dataset.order is None else (*dataset.time_columns, *cleaner.dates)
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=2,
        max_categories=MOST_CATEGORIES,
        dtype=np.uint8 if numbers else np.float32,  # joining widens it, in one copy
    )
    branches = [
        ("numbers", scaled(is_time=False), [name for name in numbers if name not in in_time]),
        ("times", scaled(is_time=True), [name for name in numbers if name in in_time]),
        ("categories", categories, list(cleaner.categories)),
        ("gaps", MissingIndicator(features="all"), [n for n in numbers if X_train[n].hasnans]),
    ]
    joined = ColumnTransformer([(name, step, cols) for name, step, cols in branches if cols])
    # The categories are sparse, which a user's `transform_output="pandas"` would refuse.
    return joined.set_output(transform="default")
