"""The calls that nnexp makes to MLflow."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

from nnexp.tracking import descriptions, models, sqlite, view
from nnexp.tracking.connection import connect, explaining, retry_once
from nnexp.tracking.location import Location
from nnexp.tracking.records import LONGEST_VALUE, Comparison, NewRun, PackedModel, StoredRun

FILES_ELSEWHERE = (
    "A database holds no files: they are in mlruns/ where the experiment was first used. "
    "To share them, put an MLflow server in front of it."
)


class Client:
    """One experiment. A write is done when its method returns, or it raises `StoreError`."""

    def __init__(self, location: Location, *, create: bool = False) -> None:
        self.location = location
        self._mlflow, self.experiment_id = connect(location, create=create)

    def save(self, run: NewRun) -> str:
        """The run is marked FINISHED last, so a finished run is always whole. Returns its id."""
        tags = {key: value[:LONGEST_VALUE] for key, value in run.tags.items()}
        tags["mlflow.user"] = self.location.user
        with explaining(self.location, "write to"):
            run_id = self._create_run(tags)
        with self._writing(run_id):
            try:
                self._fill(run_id, run)
                self._mlflow.set_terminated(run_id, run.status)
            except BaseException:
                if not self.location.is_server:  # waiting for a dead server again would not help
                    with suppress(Exception):
                        self._mlflow.set_terminated(run_id, "KILLED")
                raise
        return run_id

    def save_views(self, comparisons: list[Comparison]) -> str:
        """Returns the experiment's id, which links to them need."""
        experiment, note = self.experiment_id, descriptions.NOTE_TAG
        with explaining(self.location, "write to"):
            tags = dict(map(view.tag_of, comparisons))
            earlier = self._mlflow.get_experiment(experiment).tags.get(note, "")
            if (text := descriptions.of_experiment(experiment, comparisons, earlier)) != earlier:
                tags[note] = text
            for tag in tags.items():
                retry_once(partial(self._mlflow.set_experiment_tag, experiment, *tag))
        return experiment

    def save_model(self, run_id: str, model: PackedModel, metrics: dict[str, float]) -> str:
        """Returns the model's address. `metrics` go to the run and to the model."""
        with self._writing(run_id):
            more = [Metric(key, value, _now(), 0) for key, value in metrics.items()]
            return models.log(self._mlflow, run_id, model, more)
        return ""

    def set_tags(
        self, run_id: str, tags: Mapping[str, str], metrics: Mapping[str, float] | None = None
    ) -> None:
        with self._writing(run_id):
            numbers = [Metric(key, value, _now(), 0) for key, value in (metrics or {}).items()]
            run_tags = [RunTag(key, value[:LONGEST_VALUE]) for key, value in tags.items()]
            self._mlflow.log_batch(run_id, numbers, tags=run_tags, synchronous=True)

    def remove_tag(self, run_id: str, key: str) -> None:
        with self._writing(run_id):
            self._mlflow.delete_tag(run_id, key)

    def add_files(self, run_id: str, texts: Mapping[str, str]) -> None:
        with self._writing(run_id), TemporaryDirectory() as folder:
            for name, text in texts.items():
                Path(folder, name).write_text(text, "utf-8", newline="")
            self._mlflow.log_artifacts(run_id, folder)

    def mark_killed(self, run: StoredRun) -> None:
        if run.status == "RUNNING":
            with self._writing(run.id):
                self._mlflow.set_terminated(run.id, "KILLED")

    def retire(self, run_id: str) -> None:
        """Move a run that another one replaces to MLflow's bin, from where it can be restored."""
        with self._writing(run_id):
            try:
                self._mlflow.delete_run(run_id)
            except MlflowException as error:
                if error.error_code != "PERMISSION_DENIED":
                    raise
                for key in ("nnexp.format", "sweep"):  # who may only edit takes it out of its sweep
                    self._mlflow.delete_tag(run_id, key)

    def has_file(self, run_id: str, name: str) -> bool:
        with explaining(self.location, "read"):
            return name in [file.path for file in self._mlflow.list_artifacts(run_id)]

    def read_file(self, run_id: str, name: str) -> str:
        remedy = FILES_ELSEWHERE if self.location.is_database_server else ""
        with explaining(self.location, f"read {name} from", remedy), TemporaryDirectory() as folder:
            return Path(self._mlflow.download_artifacts(run_id, name, folder)).read_text("utf-8")

    def download_model(self, model_uri: str, folder: Path) -> None:
        with explaining(self.location, "read the model from"):
            models.download(self.location.uri, model_uri, folder)

    def runs(self, most: int | None = None, /, **tags: str) -> list[StoredRun]:
        """nnexp's runs that have these tags: the latest command's first, then the newest."""
        return self._search(ViewType.ACTIVE_ONLY, tags, most)

    def deleted_runs(self, **tags: str) -> list[StoredRun]:
        return self._search(ViewType.DELETED_ONLY, tags, None)

    def _search(self, view_type: int, tags: dict[str, str], most: int | None) -> list[StoredRun]:
        conditions = ["tags.`nnexp.format` LIKE '%'"]
        # nnexp's own tag values have no quotes, so one that has can match nothing anyway.
        unquoted = {key: value.replace("'", "?") for key, value in tags.items()}
        conditions += [f"tags.`{key}` = '{value}'" for key, value in unquoted.items()]
        found: list[StoredRun] = []
        token = None
        while True:
            with explaining(self.location, "read"):
                page = self._mlflow.search_runs(
                    [self.experiment_id],
                    " AND ".join(conditions),
                    view_type,
                    max_results=most or 500,
                    order_by=["tags.`nnexp.started` DESC", "attributes.start_time DESC"],
                    page_token=token,
                )
            found += [
                StoredRun(info.run_id, info.status, data.tags, data.metrics, info.start_time / 1000)
                for info, data in ((run.info, run.data) for run in page)
            ]
            if most or not (token := page.token):
                return found

    def _create_run(self, tags: dict[str, str]) -> str:
        try:
            return str(self._mlflow.create_run(self.experiment_id, tags=tags).info.run_id)
        except MlflowException as error:
            if not (self.location.is_server and error.error_code == "TEMPORARILY_UNAVAILABLE"):
                raise
        # MLflow does not try again, as the server may have created it all the same.
        own = {key: tags[key] for key in ("sweep", "nnexp.fingerprint")}
        for run in self.runs(**own):
            if run.status == "RUNNING":
                return run.id
        return str(self._mlflow.create_run(self.experiment_id, tags=tags).info.run_id)

    def _fill(self, run_id: str, run: NewRun) -> None:
        if run.files:  # first, as MLflow reads the whole run to find its folder
            self.add_files(run_id, run.files)
        if digest := run.tags.get("data.digest"):
            name, profile = run.parameters["dataset"], {"num_rows": int(run.parameters["n_rows"])}
            source = json.dumps({"uri": name})
            dataset = Dataset(name, digest, "local", source, profile=json.dumps(profile))
            used = DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
            retry_once(lambda: self._mlflow.log_inputs(run_id, [used]))
        now, points = _now(), run.metrics
        if file := self.location.file:
            last = {point[0]: point for point in points}
            if sqlite.add_points(file, run_id, [p for p in points if p is not last[p[0]]], now):
                points = list(last.values())
        metrics = [Metric(key, value, now, step) for key, value, step in points]
        parameters = [Param(key, value[:LONGEST_VALUE]) for key, value in run.parameters.items()]
        self._mlflow.log_batch(run_id, metrics, parameters, synchronous=True)

    @contextmanager
    def _writing(self, run_id: str) -> Iterator[None]:
        """A run may be deleted in the UI at any moment, and then takes no more writes."""
        with explaining(self.location, "write to"):
            try:
                yield
            except MlflowException as error:
                if error.error_code != "INVALID_PARAMETER_VALUE":
                    raise
                if self._mlflow.get_run(run_id).info.lifecycle_stage != "deleted":
                    raise


def _now() -> int:
    return int(time.time() * 1000)
