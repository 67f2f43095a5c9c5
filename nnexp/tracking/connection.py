"""Reach a store and its experiment, or say quickly why not."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from nnexp.tracking import sqlite
from nnexp.tracking.location import Location, NothingStoredError, StoreError, redact

FAULTS = (MlflowException, OSError, sqlite3.Error, sqlalchemy.exc.SQLAlchemyError)
FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "4", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}


@contextmanager
def explaining(location: Location, doing: str, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        detail = redact(str(cause).strip().partition("\n")[0])[:300]
        raise StoreError(
            f"Cannot {doing} the MLflow store at {location}: {detail}. {remedy}".strip()
        ) from None


def connect(location: Location, *, create: bool) -> tuple[MlflowClient, str]:
    """The client and the experiment's id."""
    file = location.file
    if file and not create and not file.exists():
        raise NothingStoredError(
            f"There is no MLflow store at {file}. Run a sweep first, or set tracking.uri."
        )
    remedy = "Check tracking.uri" + (
        " and the disk." if file else ", and that the server is running."
    )
    with explaining(location, "open", remedy), patch.dict(os.environ, FIRST_CONTACT):
        if file:
            sqlite.get_ready(file)
        elif location.uri.startswith(("postgres", "mysql", "mssql")):
            _knock(location.uri)
        client = MlflowClient(location.uri)
        experiment = client.get_experiment_by_name(location.experiment)
    if experiment is None and create:
        with explaining(location, "write to"):
            try:
                folder = sqlite.new_artifact_folder(file) if file else None
                client.create_experiment(location.experiment, folder)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another sweep was first
                    raise
            experiment = client.get_experiment_by_name(location.experiment)
    if experiment is None:
        raise NothingStoredError(
            f"There is no experiment {location.experiment!r} at {location}. Run a sweep first, or "
            "set tracking.experiment."
        )
    if experiment.lifecycle_stage == "deleted":
        raise StoreError(
            f"The experiment {location.experiment!r} was deleted. Use another tracking.experiment, "
            f"or restore it: MLFLOW_TRACKING_URI={redact(location.uri)} mlflow experiments restore "
            f"-x {experiment.experiment_id}"
        )
    return client, experiment.experiment_id


def _knock(uri: str) -> None:
    """MLflow itself would go on trying a database that is down for minutes."""
    timeout = {} if uri.startswith("mssql") else {"connect_timeout": 4}
    try:
        sqlalchemy.create_engine(
            uri, connect_args=timeout, poolclass=sqlalchemy.NullPool
        ).connect().close()
    except ImportError as error:
        raise StoreError(
            f"tracking.uri needs a database driver: {error}. Install it with pip."
        ) from None
