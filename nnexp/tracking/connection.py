"""Reach a store and its experiment, or say quickly why not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from nnexp.secrets import redact
from nnexp.tracking import sqlite
from nnexp.tracking.location import Location, NothingStoredError, StoreError

# MLflow's for a row that is there, and for a 503, after which it repeats no write that adds one.
PASSING_CODES = ("RESOURCE_ALREADY_EXISTS", "BAD_REQUEST", "TEMPORARILY_UNAVAILABLE")


@contextmanager
def explaining(location: Location, doing: str, remedy: str = "") -> Iterator[None]:
    """Any error counts, as each kind of database and artifact store has its own."""
    try:
        yield
    except StoreError:
        raise
    except Exception as error:
        remedy = _remedy_for(error, location) or remedy
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        detail = redact(str(cause).strip().partition("\n")[0])[:300]
        raise StoreError(
            f"Cannot {doing} the MLflow store at {location}: {detail}. {remedy}".strip()
        ) from None


def _remedy_for(error: Exception, location: Location) -> str:
    if isinstance(error, ImportError) and "psycopg" in str(error):
        driver = "psycopg2-binary" if "psycopg2" in str(error) else '"psycopg[binary]"'
        return f"It needs PostgreSQL's driver: pip install {driver}"
    if isinstance(error, ImportError):
        return "It needs that package: install it with pip."
    status = error.get_http_status_code() if isinstance(error, MlflowException) else None
    if status == HTTPStatus.UNAUTHORIZED:
        return "Log in: set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    if status == HTTPStatus.FORBIDDEN:
        return (
            f"Ask the owner of the experiment {location.experiment!r} to give {location.user} the "
            "permission EDIT, or use one of your own: tracking.experiment=NAME."
        )
    return ""


def retry_once[Answer](write: Callable[[], Answer]) -> Answer:
    """For a write that looks for its row, and inserts it only if it is missing.

    Another sweep may add the row in between, or a server may be unavailable for a moment.
    """
    try:
        return write()
    except MlflowException as error:
        if error.error_code not in PASSING_CODES:
            raise
    return write()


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
    with explaining(location, "open", remedy):
        if file:
            sqlite.get_ready(file, will_write=create)
        elif location.is_database_server:
            _check_server(location.uri)
        client = MlflowClient(location.uri)
        experiment = client.get_experiment_by_name(location.experiment)
    if experiment is None and create:
        with explaining(location, "write to"):
            experiment = retry_once(lambda: _find_or_create(client, location))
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


def _find_or_create(client: MlflowClient, location: Location) -> Experiment:
    name, file = location.experiment, location.file
    folder = sqlite.new_artifact_folder(file) if file else None
    found = client.get_experiment_by_name(name)
    return found or client.get_experiment(client.create_experiment(name, folder))


def _check_server(uri: str) -> None:
    """MLflow itself would go on trying a database that is down for minutes."""
    timeout = {} if uri.startswith("mssql") else {"connect_timeout": 4}
    engine = sqlalchemy.create_engine(uri, connect_args=timeout, poolclass=sqlalchemy.NullPool)
    engine.connect().close()
