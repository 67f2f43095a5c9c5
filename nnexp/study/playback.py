"""What a network computes as it learns, for the report: its fit by epoch, and its hidden units.

The first repeat is trained once more, with pauses, for a bounded number of a sweep's networks.
"""

import base64
import io
from collections import defaultdict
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
from nnexp.study.repeats import fit
from nnexp.study.results import Entry, Playback, Sweep, examples_of
from nnexp.study.running import Pool, prepare_repeat
from nnexp.study.trial import Trial

MOST_NETWORKS, MOST_WITH_IMAGES = 36, 4
FRAMES = 16
PLANE_PIXELS, UNIT_PIXELS, LINE_POINTS = 80, 24, 120
MOST_POINTS, MOST_UNITS = 200, 16  # training rows that are shown; units of a layer
SHADES = 8  # of each colour, for how sure or how large a value is


def record_some(sweep: Sweep, pool: Pool) -> dict[Entry, Future[Playback | None]]:
    """Start on the playback of some entries: the winners, each finding, and a spread."""
    shown = {"line": MOST_NETWORKS, "plane": MOST_NETWORKS, "images": MOST_WITH_IMAGES}
    by_kind: dict[str, list[Entry]] = defaultdict(list)
    for entry in sweep.entries:
        entry.playback = None
        if not entry.result.diverged_at and (kind := kind_of(entry.trial.dataset)):
            by_kind[kind].append(entry)
    splits: dict[str, Future[Prepared]] = {}
    recordings = {}
    for kind, entries in by_kind.items():
        winners = [entry for entry in entries if entry.winner][: shown[kind]]
        for entry in dict.fromkeys([*winners, *examples_of(entries, shown[kind])]):
            if (trial := entry.trial).inputs not in splits:
                splits[trial.inputs] = pool.submit(prepare_repeat, trial, trial.dataset, 0)
            last_epoch = entry.result.best_epoch if trial.network.patience else trial.network.epochs
            recordings[entry] = pool.submit(record, trial, splits[trial.inputs], last_epoch)
    return recordings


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


def record(trial: Trial, split: Future[Prepared], last_epoch: int) -> Playback | None:
    dataset, network, prepared = trial.dataset, trial.network, split.result()
    estimator: Any = trial.estimator(random_state=prepared.split.seed, warm_start=network.can_pause)
    if (kind := kind_of(dataset)) == "images":
        fit(estimator, dataset, prepared, validate=bool(network.patience))
        weights = estimator.coefs_[0].T[:MOST_UNITS, :64].reshape(-1, 8, 8)
        return Playback("images", units=[[_signed_image(unit) for unit in weights]])

    points = np.asarray(dataset.rows(prepared.split.train), float)
    is_whole = np.isfinite(points).all(axis=1)
    shown = np.random.default_rng(0).permutation(np.flatnonzero(is_whole))[:MOST_POINTS]
    if not len(shown):
        return None
    grid = _Grid(dataset, prepared, points[shown])
    inputs = grid.inputs(LINE_POINTS if kind == "line" else PLANE_PIXELS)
    epochs = [last_epoch]
    if network.can_pause:
        epochs = np.unique(np.geomspace(1, last_epoch, FRAMES).round().astype(int)).tolist()
    frames = []
    for more in np.diff(epochs, prepend=0).tolist():
        estimator.epochs = more if network.can_pause else network.epochs
        fit(estimator, dataset, prepared, validate=bool(network.patience))
        frames.append(
            _lines(estimator, inputs) if kind == "line" else _plane(estimator, inputs, dataset)
        )

    labels, classes = prepared.y_train[shown], dataset.classes
    layers = estimator.hidden_outputs(grid.inputs(LINE_POINTS if kind == "line" else UNIT_PIXELS))
    truth = TRUTHS.get(dataset.name)
    return Playback(
        str(kind),
        names=[*dataset.cleaner.columns, dataset.target][:2],
        extent=[end for ends in np.c_[grid.low, grid.high] for end in _rounded(ends)],
        classes=[] if classes is None else [*map(str, dataset.cleaner.class_names or classes)],
        points=[_rounded(column) for column in points[shown].T],
        labels=_rounded(labels) if classes is None else np.searchsorted(classes, labels).tolist(),
        truth=_rounded(truth(grid.axes(LINE_POINTS)[0])) if truth else [],
        epochs=epochs,
        frames=frames,
        units=[_units(layer, str(kind)) for layer in layers[:1] + layers[1:][-1:]],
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
        """Prepared for the network; on a plane, row after row from the top."""
        first, *second = self.axes(n_steps)
        mesh = np.meshgrid(first, *(axis[::-1] for axis in second))
        rows = np.stack(mesh, axis=-1).reshape(-1, len(mesh))
        table = pd.DataFrame(rows, columns=self.dataset.cleaner.columns)
        return transform(self.prepared.preprocessor, table if self.dataset.is_table else rows)


def _lines(estimator: Any, inputs: Any) -> list[Any]:
    """The prediction, or each class's probability."""
    is_classifier = hasattr(estimator, "classes_")
    return _rounded(
        estimator.predict_proba(inputs).T if is_classifier else [estimator.predict(inputs)]
    )


def _plane(estimator: Any, inputs: Any, dataset: Dataset) -> str:
    shape = (PLANE_PIXELS, PLANE_PIXELS)
    if dataset.classes is None:
        middle, reach = np.mean(dataset.y), 2 * np.std(dataset.y)
        return _signed_image((estimator.predict(inputs) - middle).reshape(shape), reach, 0.6)
    probabilities = estimator.predict_proba(inputs)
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
