"""How a sweep's entries are written as MLflow runs, and read again."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
import yaml

from nnexp.config import as_typed, with_defaults
from nnexp.models.protocol import CURVE_NAMES
from nnexp.study.fingerprints import digest
from nnexp.study.results import (
    UNJUDGED,
    Entry,
    Origin,
    Playback,
    Reference,
    Result,
    Sweep,
    Verdict,
    Winner,
)
from nnexp.study.trial import Trial
from nnexp.tracking import migrations
from nnexp.tracking.comparisons import DATA_TAG, data_id, swept_numbers
from nnexp.tracking.location import StoreError
from nnexp.tracking.records import NewRun, StoredRun

RUN_FORMAT = 3  # raise it, and add to `migrations`, when the files or the tags change


def sweep_tags(sweep: Sweep, trial: Trial) -> dict[str, str]:
    """What ties a run to its sweep."""
    return {
        "sweep": sweep.id,
        "mlflow.runName": trial.name,
        "nnexp.command": sweep.origin.command,
        "nnexp.origin": json.dumps(sweep.origin[1:]),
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
    for name, (epochs, means) in result.measures.get("by_epoch", {}).items():
        metrics += [(f"measure/{name}", *point) for point in zip(means, epochs, strict=True)]
    return NewRun(
        "FINISHED",
        _tags(sweep, entry.trial) | tags | {"data.digest": data.digest} | test_rows_tag(entry),
        _parameters(entry.trial)
        | {"dataset": data.name, "n_rows": str(data.n_rows), "metric": data.metric},
        metrics,
        {
            "curves.csv": as_csv(entry.curves),
            "config.yaml": yaml.safe_dump(result.config, sort_keys=False, allow_unicode=True),
            "result.json": json.dumps(result, default=_fields),
        },
    )


def failed_run(sweep: Sweep, trial: Trial, error: str) -> NewRun:
    tags = _tags(sweep, trial) | {"error": error[:2000]}
    return NewRun("FAILED", tags, _parameters(trial))


def verdict_tags(entry: Entry) -> dict[str, str]:
    verdict = entry.verdict
    # MLflow's comparison hides a tag that all runs share, as they often do their verdict.
    answer: str = verdict.label
    if not entry.result.diverged_at:
        answer += f", {entry.result.average('val_score'):.4f}"
    return {
        "answer": f"{answer} ★ winner" if entry.winner else answer,
        "verdict": verdict.label,
        "nnexp.merit": str(entry.result.merit),
        "nnexp.verdict": json.dumps(asdict(verdict)),
        **({"cause": verdict.cause} if verdict.cause else {}),
    }


def test_rows_tag(entry: Entry) -> dict[str, str]:
    return {"nnexp.test_rows": digest(entry.result.data.digest, entry.trial.data.seed)}


def winner_file(sweep: Sweep, entry: Entry, model_uri: str) -> dict[str, str]:
    assert entry.winner is not None
    stored = asdict(replace(entry.winner, model_uri=model_uri))
    stored["references"] = [*map(asdict, sweep.references_for(entry))]
    return {"winner.json": json.dumps(stored)}


def is_same_winner(stored: str, sweep: Sweep, entry: Entry) -> bool:
    """Keys that a resume may change, such as `refit` and `references`, show in the file."""
    if entry.winner is None:
        return False
    return winner_file(sweep, entry, json.loads(stored)["model_uri"])["winner.json"] == stored


def as_csv(curves: pd.DataFrame | None) -> str:
    """Five times as quick as pandas."""
    assert curves is not None
    line = ",".join(["%.9g"] * curves.shape[1]) + "\n"
    return ",".join(curves) + "\n" + line * len(curves) % tuple(curves.to_numpy().ravel().tolist())


def origin_of(run: StoredRun) -> Origin:
    if "nnexp.origin" not in run.tags:
        return migrations.origin_from_format_2(run)
    return Origin(run.tags["nnexp.command"], *json.loads(run.tags["nnexp.origin"]))


def entry_of(run: StoredRun, read_file: Callable[[str], str]) -> tuple[Entry, list[Reference]]:
    """Without its full curves, and with the references if this run holds them."""
    if (stored_format := int(run.tags["nnexp.format"])) > RUN_FORMAT:
        raise StoreError("This sweep was stored by a newer nnexp. Upgrade nnexp to read it.")
    stored, references = json.loads(read_file("result.json")), list[Reference]()
    verdict = playback = winner = None
    if "nnexp.verdict" in run.tags:
        verdict = Verdict(**json.loads(run.tags["nnexp.verdict"]))
    if stored_format == 1:
        stored = migrations.result_from_format_1(stored)
        verdict = migrations.verdict_from_format_1(run)
    if stored_format <= 2:
        stored, references = migrations.result_from_format_2(stored)
        if verdict:
            verdict = replace(verdict, advice=migrations.advice_from_format_2(verdict.advice))
    drawn = stored["measures"].pop("boundary", None)
    result = Result.from_dict(stored | {"config": with_defaults(stored["config"])})
    trial = Trial(result.config, json.loads(run.tags["nnexp.swept"]), None)
    trial.name = run.tags["mlflow.runName"]
    if drawn:
        playback = migrations.playback_from_format_1(drawn, result)
    elif run.tags.get("nnexp.playback") == "true":
        playback = Playback(**json.loads(read_file("playback.json")))
    if run.is_winner:
        about = json.loads(read_file("winner.json"))
        references += [Reference(**each) for each in about.pop("references", [])]
        winner = Winner(**about)
    entry = Entry(trial, result, None, run.id, verdict or UNJUDGED, winner, playback=playback)
    return entry, references


def _tags(sweep: Sweep, trial: Trial) -> dict[str, str]:
    own = {"nnexp.format": str(RUN_FORMAT), "nnexp.fingerprint": trial.fingerprint}
    return own | sweep_tags(sweep, trial)


def _parameters(trial: Trial) -> dict[str, str]:
    return {
        key: as_typed(value) if isinstance(value, list | dict) else str(value)
        for key, value in trial.settings.items()
    }


def _fields(value: Any) -> dict[str, Any]:
    """Like `asdict`, without its deep copy."""
    return {name: getattr(value, name) for name in value.__slots__}
