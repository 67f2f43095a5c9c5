"""Write a sweep's runs to MLflow, and read them back."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from nnexp.study.results import CURVE_NAMES, Entry, Result, Sweep, Winner, as_typed
from nnexp.tracking import models, view
from nnexp.tracking.connection import connect, explaining, racing
from nnexp.tracking.location import Location, StoreError
from nnexp.tracking.records import Label, PackedModel, StoredRun

RUN_FORMAT = 1  # raise it, and migrate in `Store.entry`, when result.json or the tags change
NOT_PARAMETERS = ("dataset", "tracking", "n_jobs", "resume", "dry_run")


class Store:
    """One experiment. A write is done when its method returns, or it raises `StoreError`."""

    def __init__(self, location: Location, *, create: bool = False) -> None:
        self.location = location
        self.client, self.experiment_id = connect(location, create=create)

    def save(self, label: Label, result: Result, curves_csv: str) -> Entry:
        """The run is marked FINISHED last, so a finished run is always whole."""
        data = result.data
        tags = {f"version.{name}": number for name, number in result.versions.items()}
        source = json.dumps({"uri": data.name})
        used = DatasetInput(
            Dataset(
                data.name,
                data.digest,
                "local",
                source,
                profile=json.dumps({"num_rows": data.n_rows}),
            ),
            [InputTag("mlflow.data.context", "training")],
        )
        with explaining(self.location, "write to"):
            run_id = self._start(label, result.fingerprint, tags | {"data.digest": data.digest})
        with self._writing(run_id):
            try:
                parameters = _parameters(result.config) | {
                    "dataset": data.name,
                    "n_rows": data.n_rows,
                }
                self._log(run_id, _metrics(result), parameters)
                racing(lambda: self.client.log_inputs(run_id, [used]))
                self.add_files(
                    run_id,
                    {
                        "curves.csv": curves_csv,
                        "config.yaml": yaml.safe_dump(
                            result.config, sort_keys=False, allow_unicode=True
                        ),
                        "result.json": json.dumps(result, default=_fields),
                    },
                )
                self.client.set_terminated(run_id, "FINISHED")
            except Exception:
                if not self.location.is_server:  # waiting for a dead server again would not help
                    with suppress(Exception):
                        self.client.set_terminated(run_id, "KILLED")
                raise
        return Entry(run_id, label.name, label.swept, result)

    def save_failure(
        self, label: Label, fingerprint: str, config: dict[str, Any], error: str
    ) -> None:
        with explaining(self.location, "write to"):
            run_id = self._start(label, fingerprint, {"error": error[:2000]})
            self._log(run_id, [], _parameters(config))
            self.client.set_terminated(run_id, "FAILED")

    def save_view(self, sweep_id: str, keys: list[str], score_names: list[str]) -> None:
        with explaining(self.location, "write to"):
            racing(lambda: view.save(self.client, self.experiment_id, sweep_id, keys, score_names))

    def save_winner(self, run_id: str, model: PackedModel, winner: Winner) -> Winner:
        """Log the model and the test score. The tag comes last, so a winner always has a model."""
        test = {} if winner.test_score is None else {"test_score": winner.test_score}
        with self._writing(run_id):
            model_uri = models.log(self.client, run_id, model, _summary_metrics(test))
            winner = replace(winner, model_uri=model_uri)
            self.add_files(run_id, {"winner.json": json.dumps(asdict(winner))})
            self.annotate(run_id, {"winner": "true"})
        return winner

    def annotate(self, run_id: str, tags: Mapping[str, str]) -> None:
        with self._writing(run_id):
            run_tags = [RunTag(key, value[:5000]) for key, value in tags.items()]
            self.client.log_batch(run_id, tags=run_tags, synchronous=True)

    def remove_tag(self, run_id: str, key: str) -> None:
        with self._writing(run_id):
            self.client.delete_tag(run_id, key)

    def add_files(self, run_id: str, texts: Mapping[str, str]) -> None:
        with explaining(self.location, "write to"), tempfile.TemporaryDirectory() as folder:
            for name, text in texts.items():
                Path(folder, name).write_text(text, "utf-8")
            self.client.log_artifacts(run_id, folder)

    def mark_killed(self, run: StoredRun) -> None:
        if run.status == "RUNNING":
            with explaining(self.location, "write to"):
                self.client.set_terminated(run.id, "KILLED")

    def retire(self, run: StoredRun) -> None:
        """Move a run that another one replaces to MLflow's bin, from where it can be restored."""
        self.mark_killed(run)
        with explaining(self.location, "write to"):
            try:
                self.client.delete_run(run.id)
            except MlflowException as error:
                if error.error_code != "PERMISSION_DENIED":
                    raise
                for key in ("nnexp.format", "sweep"):  # who may only edit takes it out of its sweep
                    self.client.delete_tag(run.id, key)

    def read_file(self, run_id: str, name: str) -> str:
        with (
            explaining(self.location, f"read {name} from"),
            tempfile.TemporaryDirectory() as folder,
        ):
            return Path(self.client.download_artifacts(run_id, name, folder)).read_text("utf-8")

    def download_model(self, winner: Winner, folder: Path) -> None:
        with explaining(self.location, "read the model from"):
            models.download(self.location.uri, winner.model_uri, folder)

    def runs(self, page_size: int = 500, status: str = "", **tags: str) -> Iterator[StoredRun]:
        """nnexp's runs that have these tags, newest first."""
        conditions = ["tags.`nnexp.format` LIKE '%'"]
        conditions += [f"attributes.status = '{status}'"] if status else []
        # nnexp's own tag values have no quotes, so one that has can match nothing anyway.
        conditions += [
            f"tags.`{key}` = '{value.replace(chr(39), '?')}'" for key, value in tags.items()
        ]
        token = None
        while True:
            with explaining(self.location, "read"):
                page = self.client.search_runs(
                    [self.experiment_id],
                    " AND ".join(conditions),
                    max_results=page_size,
                    page_token=token,
                )
            yield from (StoredRun(run.info.run_id, run.info.status, run.data.tags) for run in page)
            if not (token := page.token):
                return

    def entry(self, run: StoredRun) -> Entry:
        if int(run.tags["nnexp.format"]) > RUN_FORMAT:
            raise StoreError("This sweep was stored by a newer nnexp. Upgrade nnexp to read it.")
        result = Result.from_dict(json.loads(self.read_file(run.id, "result.json")))
        entry = Entry(
            run.id, run.tags["mlflow.runName"], json.loads(run.tags["nnexp.swept"]), result
        )
        if run.tags.get("winner") == "true":
            entry.winner = Winner(**json.loads(self.read_file(run.id, "winner.json")))
        return entry

    def find_sweep(self, sweep_id: str | None = None) -> str:
        """`sweep_id` if it exists; without one, the latest sweep."""
        wanted = {} if sweep_id is None else {"sweep": sweep_id}
        if newest := next(self.runs(1, **wanted), None):
            return newest.tags["sweep"]
        known = list({run.tags["sweep"]: None for run in self.runs()})[:5]
        raise StoreError(
            f"There is no sweep {sweep_id!r} at {self.location}. The latest are {', '.join(known)}."
            if known
            else f"There are no sweeps at {self.location} yet."
        )

    def sweep(self, sweep_id: str) -> Sweep:
        runs = list(self.runs(sweep=sweep_id))[::-1]
        sweep = Sweep(sweep_id, runs[-1].tags["nnexp.command"] if runs else "")
        for run in sorted(runs, key=lambda run: float(run.tags.get("nnexp.position", "inf"))):
            if run.status == "FINISHED":
                sweep.entries.append(self.entry(run))
            elif run.status == "FAILED":
                sweep.failures.append((run.tags["mlflow.runName"], run.tags["error"]))
        return sweep

    def remaining(self, sweep_id: str) -> set[str]:
        """The sweep's runs that nobody has deleted. It is an error if their files are gone."""
        run_ids = [run.id for run in self.runs(sweep=sweep_id, status="FINISHED")]
        if run_ids and not self.has_files(run_ids[-1]):
            raise StoreError(
                f"This sweep's files are gone from the MLflow store at {self.location}."
            )
        return set(run_ids)

    def has_files(self, run_id: str) -> bool:
        with explaining(self.location, "read"):
            return "result.json" in [file.path for file in self.client.list_artifacts(run_id)]

    @contextmanager
    def _writing(self, run_id: str) -> Iterator[None]:
        """A run may be deleted in the UI at any moment, and then takes no more writes."""
        with explaining(self.location, "write to"):
            try:
                yield
            except MlflowException as error:
                is_refused = error.error_code == "INVALID_PARAMETER_VALUE"
                if not (
                    is_refused and self.client.get_run(run_id).info.lifecycle_stage == "deleted"
                ):
                    raise

    def _start(self, label: Label, fingerprint: str, tags: dict[str, str]) -> str:
        own = {"nnexp.format": str(RUN_FORMAT), "nnexp.fingerprint": fingerprint}
        own["mlflow.user"] = self.location.user
        own |= {key: value[:5000] for key, value in label.tags().items()}
        return str(self.client.create_run(self.experiment_id, tags=own | tags).info.run_id)

    def _log(self, run_id: str, metrics: list[Metric], parameters: dict[str, Any]) -> None:
        values = [Param(key, str(value)[:5000]) for key, value in parameters.items()]
        self.client.log_batch(run_id, metrics, values, synchronous=True)


def _fields(value: Any) -> dict[str, Any]:
    """Like `asdict`, without its deep copy."""
    return {name: getattr(value, name) for name in value.__slots__}


def _parameters(config: dict[str, Any]) -> dict[str, Any]:
    parameters = {key: value for key, value in config.items() if key not in NOT_PARAMETERS}
    parameters |= {f"dataset.{key}": value for key, value in config["dataset"].items()}
    parameters["dataset"] = parameters.pop("dataset.name")
    return {
        key: as_typed(value) if isinstance(value, list | dict) else value
        for key, value in parameters.items()
    }


def metric_key(curve: str, score_name: str) -> str:
    side, kind = curve.split("_")
    return f"{score_name if kind == 'score' else kind}/{side}"


def _metrics(result: Result) -> list[Metric]:
    now = _now()
    keys = {curve: metric_key(curve, result.data.score_name) for curve in CURVE_NAMES}
    return _summary_metrics(result.summaries()) + [
        Metric(key, value, now, epoch)
        for curve, key in keys.items()
        for epoch, value in zip(result.epochs, result.mean[curve], strict=True)
    ]


def _summary_metrics(summaries: Mapping[str, float]) -> list[Metric]:
    return [Metric(f"summary/{key}", float(value), _now(), 0) for key, value in summaries.items()]


def _now() -> int:
    return int(time.time() * 1000)
