"""How a sweep's entries are written as MLflow runs, and read from every format so far."""

import base64
import json
import math
import zlib
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import yaml

from nnexp.config import RUN_KEYS, as_typed, flatten, with_defaults
from nnexp.data.sources import Loader
from nnexp.study.metrics import METRICS
from nnexp.study.playback import as_png
from nnexp.study.results import CURVE_NAMES, Entry, Playback, Result, Sweep, Verdict, Winner
from nnexp.study.trial import Trial
from nnexp.tracking.comparisons import DATA_TAG, data_id, swept_numbers
from nnexp.tracking.location import StoreError
from nnexp.tracking.records import NewRun, StoredRun

RUN_FORMAT = 2  # raise it, and migrate in `entry_of`, when the files or the tags change


def sweep_tags(sweep: Sweep, trial: Trial) -> dict[str, str]:
    """What ties a run to its sweep."""
    return {
        "sweep": sweep.id,
        "mlflow.runName": trial.name,
        "nnexp.command": sweep.command,
        "nnexp.swept": json.dumps(trial.swept),
        "nnexp.started": sweep.started,
        "nnexp.planned": str(sweep.n_planned),
        DATA_TAG: data_id(trial),
    }


def finished_run(sweep: Sweep, entry: Entry) -> NewRun:
    result, data = entry.result, entry.result.data
    tags = {f"version.{name}": number for name, number in result.versions.items()}
    metrics = [(f"summary/{key}", float(value), 0) for key, value in result.summaries().items()]
    metrics += [(key, value, 0) for key, value in swept_numbers(entry.trial).items()]
    for curve in CURVE_NAMES:
        side, kind = curve.split("_")
        key = f"{data.score_name if kind == 'score' else kind}/{side}"
        metrics += [(key, *point) for point in zip(result.mean[curve], result.epochs, strict=True)]
    return NewRun(
        "FINISHED",
        _tags(sweep, entry.trial) | tags | {"data.digest": data.digest},
        _parameters(result.config)
        | {"dataset": data.name, "n_rows": str(data.n_rows), "metric": data.metric},
        metrics,
        {
            "curves.csv": entry.curves_csv,
            "config.yaml": yaml.safe_dump(result.config, sort_keys=False, allow_unicode=True),
            "result.json": json.dumps(result, default=_fields),
        },
    )


def failed_run(sweep: Sweep, trial: Trial, error: str) -> NewRun:
    tags = _tags(sweep, trial) | {"error": error[:2000]}
    return NewRun("FAILED", tags, _parameters(trial.config))


def verdict_tags(entry: Entry) -> dict[str, str]:
    verdict = entry.verdict
    # MLflow's comparison hides a tag that all runs share, as they often do their verdict.
    answer = f"{verdict.label}, {entry.result.average('val_score'):.4f}"
    return {
        "answer": answer.replace(", nan", "") + " ★ winner" * bool(entry.winner),
        "verdict": verdict.label,
        "nnexp.merit": str(entry.result.merit),
        "nnexp.verdict": json.dumps(asdict(verdict)),
        **({"cause": verdict.cause} if verdict.cause else {}),
    }


def entry_of(run: StoredRun, read_file: Callable[[str], str]) -> Entry:
    """Without its full curves."""
    if int(run.tags["nnexp.format"]) > RUN_FORMAT:
        raise StoreError("This sweep was stored by a newer nnexp. Upgrade nnexp to read it.")
    stored = json.loads(read_file("result.json"))
    if run.tags["nnexp.format"] == "1":
        stored = _result_from_format_1(stored)
    result = Result.from_dict(stored | {"config": with_defaults(stored["config"])})
    trial = Trial(result.config, json.loads(run.tags["nnexp.swept"]), Loader())
    trial.name = run.tags["mlflow.runName"]
    entry = Entry(trial, result, run_id=run.id)
    if "nnexp.verdict" in run.tags:
        entry.verdict = Verdict(**json.loads(run.tags["nnexp.verdict"]))
    if run.tags.get("nnexp.playback") == "true":
        entry.playback = Playback(**json.loads(read_file("playback.json")))
    if drawn := result.measures.pop("boundary", None):
        entry.playback = _playback_from_format_1(drawn, result)
    if run.is_winner:
        entry.winner = Winner(**json.loads(read_file("winner.json")))
    return entry


def verdict_from_format_1(run: StoredRun, judged: Verdict) -> Verdict:
    """It was kept as tags and a description. `judged` supplies the repeats and the advice."""
    _, *lines = run.tags.get("mlflow.note.content", "").split("\n    ")
    if len(lines) < 2 or "verdict" not in run.tags:  # unjudged, or edited in the UI
        return judged
    stored: dict[str, Any] = {"label": run.tags["verdict"], "cause": run.tags.get("cause")}
    return replace(judged, **stored, reason=lines[0], remark=lines[1] if len(lines) > 2 else None)


def _playback_from_format_1(drawn: dict[str, Any], result: Result) -> Playback:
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


def _result_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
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


def _tags(sweep: Sweep, trial: Trial) -> dict[str, str]:
    own = {"nnexp.format": str(RUN_FORMAT), "nnexp.fingerprint": trial.fingerprint}
    return own | sweep_tags(sweep, trial)


def _parameters(config: dict[str, Any]) -> dict[str, str]:
    return {
        key: as_typed(value) if isinstance(value, list | dict) else str(value)
        for key, value in flatten(config).items()
        if not key.startswith(RUN_KEYS)
    }


def _fields(value: Any) -> dict[str, Any]:
    """Like `asdict`, without its deep copy."""
    return {name: getattr(value, name) for name in value.__slots__}
