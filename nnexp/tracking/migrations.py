"""From the files and tags of runs in formats 1 and 2 to those of today."""

import base64
import math
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from nnexp.study.metrics import METRICS
from nnexp.study.playback import as_png
from nnexp.study.results import Origin, Playback, Reference, Result, Verdict
from nnexp.tracking.records import StoredRun

SHORT_NAMES = {
    "a linear model": "linear",
    "an RBF support vector machine": "svm",
    "a forest of extra trees": "forest",
    "a nearest-neighbour model": "neighbours",
    "gradient boosting": "boosting",
}


def result_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Gives format 2."""
    data = stored["data"]
    del stored["overrides"], data["linear_width"]
    stored["config"]["metric"] = name = data["score_name"]
    if stored["config"]["dataset"]["name"] == "file":
        stored["config"]["dataset"] |= {"group": "none", "order": "none"}
    data |= {"metric": name, "metric_label": METRICS[name].label, "sign": 1}
    data |= {"is_share": name == "accuracy", "needs_weights": False}
    data |= {"target": "the target", "columns": [], "notes": []}
    data |= {"n_effective": data["n_val"], "n_compared": stored["config"]["repeats"]}
    return stored


def result_from_format_2(stored: dict[str, Any]) -> tuple[dict[str, Any], list[Reference]]:
    """Every result held the references."""
    data, references = stored["data"], []
    del stored["widths"], data["needs_weights"], data["n_compared"]
    for words, scores in data.pop("references").items():
        name = SHORT_NAMES.get(words, words)
        references.append(Reference(name, scores, {"estimator": name}))
    return stored | {"halves": []}, references


def origin_from_format_2(run: StoredRun) -> Origin:
    command = run.tags["nnexp.command"]
    return Origin(command, is_python=command.startswith("nnexp.sweep("))


def advice_from_format_2(advice: dict[str, list[Any]]) -> dict[str, Any]:
    """It had a list of values for each key, or named an experiment in place of any change."""
    return {} if "experiment" in advice else {key: values[-1] for key, values in advice.items()}


def verdict_from_format_1(run: StoredRun) -> Verdict | None:
    """It was kept as tags and a description. None if unjudged, or edited in the UI."""
    _, *lines = run.tags.get("mlflow.note.content", "").split("\n    ")
    if len(lines) < 2 or "verdict" not in run.tags:
        return None
    stored: dict[str, Any] = {"label": run.tags["verdict"], "cause": run.tags.get("cause")}
    verdict = Verdict(**stored, reason=lines[0], agreeing=0, n_compared=0, advice={})
    return replace(verdict, remark=lines[1]) if len(lines) > 2 else verdict


def playback_from_format_1(drawn: dict[str, Any], result: Result) -> Playback:
    """It kept the last epoch's classes, from the bottom up, and points in thousandths."""
    pixels = np.frombuffer(zlib.decompress(base64.b64decode(drawn["pixels"])), np.uint8)
    image = pixels.reshape(math.isqrt(len(pixels)), -1)[::-1]
    low, high = np.reshape(drawn["extent"], (2, 2, 1)).transpose(1, 0, 2)
    return Playback(
        "plane",
        names=drawn["names"],
        extent=drawn["extent"],
        classes=[f"class {at}" for at in range(result.data.n_classes)],
        points=(low + (high - low) * np.array(drawn["points"]) / 1000).tolist(),
        labels=drawn["classes"],
        epochs=result.epochs[-1:],
        frames=[as_png(image, np.full(image.shape, 0.7))],
    )
