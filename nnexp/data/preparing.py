"""Fill, encode and scale a split's rows, learning from its training rows alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from nnexp.data.dataset import Dataset, Indices
from nnexp.data.splitting import Split

MOST_CATEGORIES = 100  # in one column; the rarest beyond that share an input
SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "none": lambda: "passthrough"}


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


def prepare(dataset: Dataset, split: Split, scale: str) -> Prepared:
    preprocessor = _table_preprocessor(dataset, scale) if dataset.is_table else SCALERS[scale]()
    if preprocessor != "passthrough":
        preprocessor.fit(dataset.rows(split.train))

    def inputs(rows: Indices) -> Any:
        return transform(preprocessor, dataset.rows(rows)) if len(rows) else None

    return Prepared(
        split, preprocessor, inputs(split.train), inputs(split.val), dataset.y[split.val]
    )


def transform(preprocessor: Any, X: Any) -> Any:
    X = X if preprocessor == "passthrough" else preprocessor.transform(X)
    # In the engine's own layout, or every fit would make a copy.
    return X.astype(np.float32, order="C") if isinstance(X, np.ndarray) else X.astype(np.float32)


def _table_preprocessor(dataset: Dataset, scale: str) -> Any:
    # Only tables pay for these imports.
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline

    cleaner = dataset.cleaner
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), SCALERS[scale]())
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        min_frequency=2,
        max_categories=MOST_CATEGORIES,
        dtype=np.float32,
    )
    return ColumnTransformer(
        [
            ("numbers", numbers, [*cleaner.numbers, *cleaner.dates]),
            ("categories", categories, list(cleaner.categories)),
        ]
    )
