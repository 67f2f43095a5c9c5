"""The steps that prepare rows. Each does the arithmetic of its `transform`, in the same dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline

from nnexp.data.encoding import CYCLES, CalendarEncoder, PiecewiseLinearEncoder
from nnexp.data.ranges import RangeClipper, WildCellImputer
from nnexp.data.tables.outliers import NINES
from nnexp.models.wrappers import AsFloat32
from nnexp.tracking.converting.cleaning import Categories
from nnexp.tracking.converting.graph import NotConvertibleError, Value, joined


def transformed(step: Any, X: Any) -> Any:
    if step == "passthrough":
        return X
    if type(step) not in STEPS:
        raise NotConvertibleError(f"its step {type(step).__name__} has no converter")
    return STEPS[type(step)](step, X)


def _in_turn(pipeline: Pipeline, X: Any) -> Any:
    for _, step in pipeline.steps:
        X = transformed(step, X)
    return X


def _by_column(step: ColumnTransformer, table: dict[str, Any]) -> Value:
    branches = []
    for _, branch, names in step.transformers_:
        if branch != "drop" and len(names):
            columns = [table[name] for name in names]
            is_text = isinstance(columns[0], Categories)
            branches.append(transformed(branch, columns if is_text else joined(columns)))
    return joined(branches)


def _standardised(step: preprocessing.StandardScaler, X: Value) -> Value:
    if step.with_mean:
        X -= step.mean_
    return X.op("Div", step.scale_)


def _narrowed(step: preprocessing.FunctionTransformer, X: Value) -> Value:
    if step.func is not np.float32:
        raise NotConvertibleError(f"its function {step.func} has no converter")
    return X.cast(np.float32)


def _binned(step: PiecewiseLinearEncoder, X: Value) -> Value:
    columns = [at for at, edges in enumerate(step.edges_) for _ in edges[1:]]
    if not columns:
        return X
    low = np.concatenate([edges[:-1] for edges in step.edges_])
    high = np.concatenate([edges[1:] for edges in step.edges_])
    return joined([X, (X.take(columns).clipped(low, high) - low) / (high - low) - 0.5])


def _one_hot(step: preprocessing.OneHotEncoder, columns: list[Categories]) -> Value:
    parts = []
    for column, labels, rare in zip(
        columns, step.categories_, step.infrequent_categories_, strict=True
    ):
        # Rare labels share the last input, and unseen ones join them if there is one.
        is_frequent = ~pd.Index(labels).isin([] if rare is None else rare)  # NumPy's is quadratic
        n_frequent = is_frequent.sum()
        inputs = np.where(is_frequent, is_frequent.cumsum() - 1, n_frequent)
        places = column.places(labels)
        hot = places.graph.constant([n_frequent, *inputs], np.int64).take(places, axis=0)
        parts.append(hot.op("Equal", np.arange(n_frequent + (rare is not None))))
    return joined(parts).cast(np.float32)


def _target_means(step: preprocessing.TargetEncoder, columns: list[Categories]) -> Value:
    parts, unseen = [], np.atleast_1d(step.target_mean_)  # one for each class, if more than two
    for at, column in enumerate(columns):
        means = np.transpose(step.encodings_[at * len(unseen) : (at + 1) * len(unseen)])
        table = column.text.graph.constant(np.vstack([unseen, means]), np.float64)
        parts.append(table.take(column.places(step.categories_[at]), axis=0).op("Flatten"))
    return joined(parts)


def _calendar(step: CalendarEncoder, X: Value) -> Value:
    inputs = []
    for at, cycle, parts in step.parts_:
        (n_days, n_parts), days = CYCLES[cycle], X.take([at]) / step.ticks_per_day[at]
        whole = (days * n_parts / n_days + 1e-4).op("Floor")
        part = whole.cast(np.int64).op("Mod", n_parts)
        inputs.append(part.op("Equal", parts) & days.op("IsNaN").op("Not"))
    return joined(inputs).cast(np.float32)


def _without_wild_cells(step: WildCellImputer, X: Value) -> Value:
    is_placeholder = abs(X).is_among(NINES)
    is_low, is_high = X.op("Less", step.low_), X.op("Greater", step.high_)
    for is_wild, substitute in ((is_low, step.for_lower_), (is_high, step.for_higher_)):
        X = X.replaced(is_wild & (is_placeholder | step._is_outside(substitute)), substitute)
    return X


STEPS: dict[type, Callable[[Any, Any], Any]] = {
    Pipeline: _in_turn,
    ColumnTransformer: _by_column,
    SimpleImputer: lambda step, X: X.replaced(X.op("IsNaN"), step.statistics_),
    MissingIndicator: lambda step, X: X.op("IsNaN").take(step.features_).cast(np.float32),
    RangeClipper: lambda step, X: X.clipped(step.low_, step.high_),
    WildCellImputer: _without_wild_cells,
    preprocessing.StandardScaler: _standardised,
    preprocessing.MinMaxScaler: lambda step, X: X * step.scale_ + step.min_,
    preprocessing.MaxAbsScaler: lambda step, X: X / step.scale_,
    preprocessing.FunctionTransformer: _narrowed,
    AsFloat32: lambda _, X: X.cast(np.float32),
    PiecewiseLinearEncoder: _binned,
    preprocessing.OneHotEncoder: _one_hot,
    preprocessing.TargetEncoder: _target_means,
    CalendarEncoder: _calendar,
}
