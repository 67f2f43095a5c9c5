"""What a model computes, for the report: its fit as it learns, and a network's hidden units."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from nnexp import colours
from nnexp.data.dataset import Dataset
from nnexp.data.preparing import Prepared, transform
from nnexp.data.toy import TRUTHS
from nnexp.models.protocol import Fit
from nnexp.study.examples import examples_of
from nnexp.study.results import Entry, Playback
from nnexp.study.trial import Trial

MOST_SHOWN = {"line": 36, "plane": 36, "images": 4}
PAUSES = sorted({round(1.4**n) for n in range(48)})  # the same for all, so a longer fit can go on
FRAMES = 16
PLANE_PIXELS, UNIT_PIXELS, LINE_POINTS = 80, 24, 120
MOST_POINTS, MOST_UNITS = 200, 16  # training rows that are shown; units of a layer
SHADES = 8  # of each colour, for how sure or how large a value is


def pauses_for(trial: Trial) -> Sequence[int]:
    """Of its first repeat. In an ensemble they would show only the first member."""
    is_shown = kind_of(trial.dataset) in ("line", "plane") and trial.config["ensemble"] == 1
    return PAUSES if is_shown and trial.is_network else ()


def worth_showing(entries: Sequence[Entry]) -> list[Entry]:
    """The winners, each finding, and a spread."""
    by_kind: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        kind = kind_of(entry.trial.dataset)
        if kind and not entry.result.diverged_at and (entry.trial.is_network or kind != "images"):
            by_kind[kind].append(entry)
    shown = []
    for kind, alike in by_kind.items():
        shown += [entry for entry in alike if entry.winner][: MOST_SHOWN[kind]]
        shown += examples_of(alike, MOST_SHOWN[kind])
    return list(dict.fromkeys(shown))


def kind_of(dataset: Dataset) -> str | None:
    """`line` for one input, `plane` for two, `images` for digits, and None for anything else."""
    if dataset.name == "digits" and not dataset.is_table:
        return "images"
    n_inputs = len(dataset.cleaner.columns)
    has_colours = len(dataset.class_sizes) <= colours.MOST_RUN_COLOURS and dataset.y.ndim == 1
    is_dense = dataset.is_table or isinstance(dataset.X, np.ndarray)
    if dataset.cleaner.categories or not (has_colours and is_dense):
        return None
    return {1: "line", 2: "plane"}.get(n_inputs)


def record(trial: Trial, rows: Future[Prepared], first_repeat: Future[Fit]) -> Playback | None:
    dataset, prepared, fit = trial.dataset, rows.result(), first_repeat.result()
    estimator = fit.estimator
    if (kind := kind_of(dataset)) == "images":
        weights = estimator.coefs_[0].T[:MOST_UNITS, :64].reshape(-1, 8, 8)
        return Playback("images", units=[[_signed_image(unit) for unit in weights]])

    points = np.asarray(dataset.rows(prepared.split.train), float)
    is_whole = np.isfinite(points).all(axis=1)
    shown = np.random.default_rng(0).permutation(np.flatnonzero(is_whole))[:MOST_POINTS]
    if not len(shown):
        return None
    grid = _Grid(dataset, prepared, points[shown])
    inputs = grid.inputs(LINE_POINTS if kind == "line" else PLANE_PIXELS)
    last_epoch, layers = len(fit.curves), []
    if trial.is_network:
        last_epoch = estimator.best_epoch_ if estimator.patience else estimator.n_iter_
        unit_inputs = grid.inputs(LINE_POINTS if kind == "line" else UNIT_PIXELS)
        layers = estimator.hidden_outputs(unit_inputs)
    states = [*(it for it in fit.snapshots if it[0] < last_epoch), (last_epoch, estimator)]
    states = states[::-1][:: 1 + (len(states) - 1) // FRAMES][::-1]
    draw = _lines if kind == "line" else _plane

    labels, classes = prepared.y_train[shown], dataset.classes
    truth = TRUTHS.get(dataset.name)
    return Playback(
        str(kind),
        names=[*dataset.cleaner.columns, dataset.target][:2],
        extent=[end for ends in np.c_[grid.low, grid.high] for end in _rounded(ends)],
        classes=[] if classes is None else [*map(str, dataset.cleaner.class_names or classes)],
        points=[_rounded(column) for column in points[shown].T],
        labels=_rounded(labels) if classes is None else np.searchsorted(classes, labels).tolist(),
        truth=_rounded(truth(grid.axes(LINE_POINTS)[0])) if truth else [],
        epochs=[epoch for epoch, _ in states],
        frames=[draw(state, inputs, dataset) for _, state in states],
        units=[_units(layer, str(kind)) for layer in layers[:1] + layers[1:][-1:]],
        dates=list(dataset.cleaner.dates),
    )


@dataclass
class _Grid:
    """Evenly spaced inputs that cover `points`."""

    dataset: Dataset
    prepared: Prepared
    points: NDArray[np.float64]
    low: NDArray[np.float64] = field(init=False)
    high: NDArray[np.float64] = field(init=False)

    def __post_init__(self) -> None:
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        margin = np.where(high > low, high - low, 1) * 0.06
        self.low, self.high = low - margin, high + margin

    def axes(self, n_steps: int) -> NDArray[np.float64]:
        return np.linspace(self.low, self.high, n_steps).T

    def inputs(self, n_steps: int) -> Any:
        """Prepared for the model; on a plane, row after row from the top."""
        first, *second = self.axes(n_steps)
        mesh = np.meshgrid(first, *(axis[::-1] for axis in second))
        rows = np.stack(mesh, axis=-1).reshape(-1, len(mesh))
        table = pd.DataFrame(rows, columns=self.dataset.cleaner.columns)
        return transform(self.prepared.preprocessor, table if self.dataset.is_table else rows)


def _lines(estimator: Any, inputs: Any, dataset: Dataset) -> list[Any]:
    """The prediction, or each class's probability."""
    if dataset.classes is None:
        return _rounded([np.ravel(estimator.predict(inputs))])
    return _rounded(_probabilities(estimator, inputs, dataset).T)


def _probabilities(estimator: Any, inputs: Any, dataset: Dataset) -> Any:
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(inputs)
    return (estimator.predict(inputs)[:, None] == dataset.classes).astype(float)


def _plane(estimator: Any, inputs: Any, dataset: Dataset) -> str:
    shape = (PLANE_PIXELS, PLANE_PIXELS)
    if dataset.classes is None:
        middle, reach = np.mean(dataset.y), 2 * np.std(dataset.y)
        return _signed_image((estimator.predict(inputs) - middle).reshape(shape), reach, 0.6)
    probabilities = _probabilities(estimator, inputs, dataset)
    sureness = (probabilities.max(axis=1) - (even := 1 / len(dataset.classes))) / (1 - even)
    return as_png(probabilities.argmax(axis=1).reshape(shape), sureness.reshape(shape))


def _units(outputs: Any, kind: str) -> list[Any]:
    units = outputs.T[:MOST_UNITS]
    if kind == "line":
        return _rounded(units, 3)
    return [_signed_image(unit.reshape(UNIT_PIXELS, UNIT_PIXELS)) for unit in units]


def _signed_image(values: Any, reach: float = 0, opacity: float = 1) -> str:
    """Blue above zero and orange below."""
    return as_png(values < 0, abs(values) / (reach or abs(values).max() or 1), opacity)


def as_png(colour: Any, strength: Any, opacity: float = 0.4) -> str:
    """As a data URI. `colour` counts through the palette, and `strength` is from 0 to 1."""
    shade = np.clip(np.nan_to_num(strength) * SHADES, 0, SHADES - 1).astype(int)
    image = Image.fromarray((colour * SHADES + shade).astype(np.uint8))
    alphas = np.linspace(0.1, 1, SHADES) * opacity * 255
    used = colours.class_colours(int(np.max(colour)) + 1)
    palette = b"".join(bytes.fromhex(f"{rgb[1:]}{int(a):02x}") for rgb in used for a in alphas)
    image.putpalette(palette, "RGBA")
    image.save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _rounded(values: Any, digits: int = 5) -> list[Any]:
    """To this many digits of their range, which keeps the stored text short."""
    values = np.nan_to_num(np.asarray(values, float))
    places = digits - int(np.ceil(np.log10(np.ptp(values) or abs(values).max() or 1)))
    return list(values.round(places).tolist())
