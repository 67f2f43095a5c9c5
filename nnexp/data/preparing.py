"""Fill, encode and scale a split's rows, learning from its training rows alone."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
)

from nnexp.data.dataset import Dataset, Indices
from nnexp.data.encoding import CalendarEncoder, PiecewiseLinearEncoder, cycles_that_matter
from nnexp.data.ranges import RangeClipper
from nnexp.data.settings import DataSettings
from nnexp.data.splitting import Split, halves
from nnexp.data.tables.columns import with_gaps
from nnexp.data.tables.times import BIRTH_NAME

MOST_CATEGORIES = 1000  # in one column, with an input each
MOST_ENCODED_CLASSES = 50  # a column of more categories gets an input for each class as well
SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "none": lambda: "passthrough"}
# These leave zeros as they are.
SPARSE_SCALERS = SCALERS | {
    "standard": partial(StandardScaler, with_mean=False),
    "minmax": MaxAbsScaler,
}


@dataclass(frozen=True, slots=True)
class Prepared:
    """A split as a model takes it, in float32."""

    split: Split
    preprocessor: Any  # a fitted transformer, or "passthrough"
    X_train: Any
    X_val: Any
    y_val: NDArray[Any]
    halves: tuple[Indices, Indices]  # places among the validation rows

    @property
    def y_train(self) -> NDArray[Any]:
        return self.split.train_labels


def prepare(dataset: Dataset, split: Split, settings: DataSettings) -> Prepared:
    X = dataset.rows(split.train)
    if dataset.is_table:
        preprocessor = _table_preprocessor(dataset, X, split.train_labels, settings)
    elif sparse.issparse(X):  # bins would make it dense
        preprocessor = SPARSE_SCALERS[settings.scale]()
    else:
        steps = [*_scaling(settings), *_binning(settings)]
        preprocessor = make_pipeline(*steps) if steps else "passthrough"
    if preprocessor != "passthrough":
        X = preprocessor.fit_transform(X, split.train_labels)
    X = _for_engine(X)
    X_val = transform(preprocessor, dataset.rows(split.val)) if len(split.val) else None
    return Prepared(split, preprocessor, X, X_val, dataset.y[split.val], halves(dataset, split.val))


def transform(preprocessor: Any, X: Any) -> Any:
    return _for_engine(X if preprocessor == "passthrough" else preprocessor.transform(X))


def _for_engine(X: Any) -> Any:
    """In the engine's own layout, or every fit would make a copy."""
    return (
        np.asarray(X, np.float32, order="C") if isinstance(X, np.ndarray) else X.astype(np.float32)
    )


def _scaling(settings: DataSettings) -> list[Any]:
    steps = [RangeClipper()] if settings.clip else []
    return steps if settings.scale == "none" else [*steps, SCALERS[settings.scale]()]


def _binning(settings: DataSettings) -> list[Any]:
    if not (settings.bins or settings.jumps):
        return []
    return [PiecewiseLinearEncoder(max(settings.bins, 1), settings.jumps)]


def _table_preprocessor(dataset: Dataset, X_train: Any, y: Any, settings: DataSettings) -> Any:
    # Only tables pay for these imports.
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import MissingIndicator, SimpleImputer

    cleaner = dataset.cleaner
    # Narrowed before it is joined with the categories, or they would be widened to float64 too.
    narrow = partial(FunctionTransformer, np.float32, feature_names_out="one-to-one")

    def scaled(*binning: Any) -> Any:
        # Filled in first, the many gaps of a column would shrink its spread and inflate its values.
        filling = SimpleImputer(keep_empty_features=True)
        return make_pipeline(*_scaling(settings), filling, narrow(), *binning)

    numbers = [*cleaner.numbers, *cleaner.dates]
    in_time = () if dataset.order is None else (*dataset.time_columns, *cleaner.dates)
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=2,
        max_categories=MOST_CATEGORIES,
        dtype=np.uint8 if numbers else np.float32,  # joining widens it, in one copy
    )
    clocks = {
        name: ticks
        for name, ticks in (cleaner.clocks or {}).items()
        if name in numbers and not BIRTH_NAME.search(name)
    }
    ticks = list(clocks.values())
    cycles = cycles_that_matter(X_train[list(clocks)].to_numpy(float) / ticks, y) if clocks else []
    target_means = TargetEncoder(
        target_type="continuous" if dataset.classes is None else "auto",
        cv=KFold(min(5, len(X_train)), shuffle=True, random_state=0),
    )
    large = [name for name in cleaner.categories if X_train[name].nunique() > MOST_CATEGORIES]
    if len(dataset.class_sizes) > MOST_ENCODED_CLASSES:
        large = []
    branches = [
        ("numbers", scaled(*_binning(settings)), [it for it in numbers if it not in in_time]),
        ("times", scaled(), [name for name in numbers if name in in_time]),
        ("categories", categories, list(cleaner.categories)),
        ("means", make_pipeline(target_means, StandardScaler(), narrow()), large),
        ("calendar", CalendarEncoder(ticks, cycles), list(clocks) if cycles else []),
        ("gaps", MissingIndicator(features="all"), with_gaps(X_train[numbers])),
    ]
    joined = ColumnTransformer([(name, step, cols) for name, step, cols in branches if cols])
    # The categories are sparse, which a user's `transform_output="pandas"` would refuse.
    return joined.set_output(transform="default")
