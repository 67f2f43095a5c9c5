"""From a pipeline to an ONNX model that has been seen to agree with it."""

from copy import copy
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from sklearn.pipeline import Pipeline

from nnexp.checks import InputError
from nnexp.data.tables.columns import TableCleaner
from nnexp.data.tables.values import DIGITS
from nnexp.tracking.converting.cleaning import ARRAY_INPUT, cleaned, long_numbers, lowered
from nnexp.tracking.converting.estimators import estimated
from nnexp.tracking.converting.graph import Graph, NotConvertibleError, Value
from nnexp.tracking.converting.preparing import transformed

TOLERANCE = 1e-4
CHECKED_ROWS = 500
USUAL_DAYS = (15_000, 22_000)  # for the dates of a model that does not know their range


def to_onnx(pipeline: Pipeline) -> onnx.ModelProto:
    try:
        model = _converted(pipeline)
        _check(model, pipeline)
    except NotConvertibleError as error:
        raise refusal(str(error)) from error
    return model


def refusal(reason: str) -> InputError:
    return InputError(f"This model cannot be written as ONNX: {reason}. Export it without --onnx.")


def class_names(pipeline: Pipeline) -> list[str]:
    return [str(it) for it in pipeline["clean"].class_names or getattr(pipeline, "classes_", [])]


def _converted(pipeline: Pipeline) -> onnx.ModelProto:
    graph = Graph(pipeline["clean"].columns)
    X: Any = cleaned(graph, pipeline["clean"])
    for _, step in pipeline.steps[1:-1]:
        X = transformed(step, X)
    outputs = estimated(pipeline[-1], X)
    if names := class_names(pipeline):
        _classify(pipeline, outputs, names)
    else:
        if (floor := getattr(pipeline, "floor_", None)) is not None:
            outputs = outputs.op("Max", floor)
        graph.output("values", outputs, "targets")
    return graph.model()


def _classify(pipeline: Pipeline, probabilities: Value, names: list[str]) -> None:
    graph, scores = probabilities.graph, probabilities
    if calibration := getattr(pipeline, "calibration_", None):
        logs = (probabilities + calibration.smoothing).op("Log")
        probabilities = (logs * calibration.scale + calibration.offsets).op("Softmax")
        scores = probabilities * calibration.weights
    answers = graph.node("ArgMax", [scores], np.int64, axis=1, keepdims=0)
    graph.output("label", graph.constant(names, object).take(answers, axis=0))
    if hasattr(pipeline, "predict_proba"):
        graph.output("probabilities", probabilities, len(names))


def _check(model: onnx.ModelProto, pipeline: Pipeline) -> None:
    """On made-up rows, as the store has none of the user's."""
    cleaner, name = pipeline["clean"], _estimator_name(pipeline)
    cells = _made_up_rows(cleaner)
    try:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        answers = session.run(None, _inputs(session, cells, cleaner))[-1]
    except Exception as error:  # onnxruntime's errors share no other class
        raise NotConvertibleError(f"onnxruntime cannot run its {name} ({error})") from error
    trusting = copy(pipeline)  # which does not take the made-up rows for another table's
    trusting.steps, X = pipeline.steps[1:], _as_the_graph_reads(cells, cleaner)
    if hasattr(pipeline, "predict_proba"):
        gaps = abs(answers - trusting.predict_proba(X))
    elif names := class_names(pipeline):
        gaps = answers != np.take(
            names, pd.Index(pipeline.classes_).get_indexer(trusting.predict(X))
        )
    else:
        expected = trusting.predict(X).reshape(len(X), -1)
        gaps = abs(answers - expected) / (abs(expected) + expected.std(axis=0) + 1e-30)
    if n_wrong := (~(gaps <= TOLERANCE)).reshape(len(X), -1).any(axis=1).sum():
        raise NotConvertibleError(
            f"converted, its {name} differs from predict by more than {TOLERANCE:g} on "
            f"{n_wrong} of {len(X)} made-up rows"
        )


def _as_the_graph_reads(cells: pd.DataFrame, cleaner: TableCleaner) -> Any:
    """To the last digit, or a sound model is refused when a row lies at a tree's split."""
    X = cleaner.convert(cells, cleaner.conventions)
    if cleaner.is_float32:
        return X.to_numpy(np.float32)
    inexact = list(set(cleaner.unrounded).difference(long_numbers(cleaner)))
    X[inexact] = lowered(X[inexact].to_numpy(np.float32).astype(float))
    return X.to_numpy() if cleaner.gives_array else X


def _estimator_name(pipeline: Pipeline) -> str:
    return type(getattr(pipeline[-1], "estimator", pipeline[-1])).__name__


def _inputs(session: Any, cells: pd.DataFrame, cleaner: TableCleaner) -> dict[str, Any]:
    if cleaner.gives_array:
        return {ARRAY_INPUT: cells.to_numpy(np.float32)}
    return {
        it.name: cells[[it.name]].to_numpy(np.float32)
        if it.type == "tensor(float)"
        else cells[[it.name]].astype("str").fillna("").to_numpy(object)
        for it in session.get_inputs()
    }


def _made_up_rows(cleaner: TableCleaner) -> pd.DataFrame:
    """Within the training range, and with gaps and unseen categories for a table."""
    rng, columns = np.random.default_rng(0), {}
    for name in (*cleaner.numbers, *cleaner.dates):
        largest = (cleaner.largest or {}).get(name, 1)
        usual = USUAL_DAYS if name in cleaner.dates else (-largest, largest)
        low, high = np.nan_to_num((cleaner.ranges or {}).get(name, usual))
        numbers = rng.uniform(low, high, CHECKED_ROWS)
        if name in cleaner.dates:
            columns[name] = pd.to_datetime(numbers, unit="D").strftime("%Y-%m-%d %H:%M:%S")
        else:
            if low % 1 == high % 1 == 0:  # whole numbers make ties, which may be broken otherwise
                numbers[::2] = numbers[::2].round()
            columns[name] = [float(f"{number:.{DIGITS - 1}g}") for number in numbers]
    for name in cleaner.categories:
        labels = [*(cleaner.seen or {}).get(name, ()), "never seen"]
        columns[name] = rng.choice(np.array(labels, object), CHECKED_ROWS)
    cells = pd.DataFrame(columns)
    return cells if cleaner.gives_array else cells.mask(rng.random(cells.shape) < 0.03)
