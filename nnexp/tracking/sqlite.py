"""The SQLite store: one file that holds every finished run, wherever its folder is moved.

It uses SQLite's rollback journal. With the write-ahead log, finished runs can be in a second file
that users do not know to copy, and network file systems do not work.
"""

import json
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname
from uuid import uuid4

import mlflow
from sqlalchemy import Engine, event

from nnexp.cache import cached_text
from nnexp.tracking.location import ARTIFACTS, sqlite_uri
from nnexp.tracking.records import Point

PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def get_ready(file: Path, *, will_write: bool) -> None:
    if not (file.exists() and file.stat().st_size):
        _create(file)
    _set_foreign_log_aside(file)
    with closing(sqlite3.connect(file, timeout=20)) as database:
        query = "SELECT artifact_location FROM experiments WHERE artifact_location LIKE ?"
        locations = database.execute(query, [f"file:%/{ARTIFACTS}/nnexp-%"]).fetchall()
        if locations:  # the store is nnexp's, and format 1 used the write-ahead log
            with suppress(sqlite3.OperationalError):  # it is open elsewhere: another time
                database.executescript("PRAGMA busy_timeout=0; PRAGMA journal_mode=DELETE")
            database.execute("PRAGMA busy_timeout=20000")
        for (location,) in locations:
            _follow_move(database, location, file.parent / ARTIFACTS, will_write)


def new_artifact_folder(file: Path) -> str:
    return (file.parent / ARTIFACTS / f"nnexp-{uuid4().hex[:8]}").as_uri()


def add_points(file: Path, run_id: str, points: list[Point], timestamp: int) -> bool:
    """Finite points of curves whose last points go through MLflow, which keeps the latest values.

    MLflow makes an object of each point, which takes as long as all else in saving a run.
    Returns whether they were added: another MLflow's table may have other columns.
    """
    columns = "key, value, step, run_uuid, timestamp, is_nan"
    try:
        with closing(sqlite3.connect(_existing(file), timeout=20, uri=True)) as database, database:
            database.executemany(
                f"INSERT INTO metrics ({columns}) VALUES (?, ?, ?, ?, ?, 0)",
                [(*point, run_id, timestamp) for point in points],
            )
    except sqlite3.Error as error:
        if error.sqlite_errorname not in ("SQLITE_ERROR", "SQLITE_CONSTRAINT_NOTNULL"):
            raise
        return False
    return True


def _set_foreign_log_aside(file: Path) -> None:
    """SQLite replays any write-ahead log that it finds, even into a database that keeps none."""
    if (log := Path(f"{file}-wal")).exists():
        with file.open("rb") as database:
            keeps_log = database.read(19)[18:] == b"\x02"  # the header's write version
        if not keeps_log:
            log.replace(f"{log}.old")


def _existing(file: Path) -> str:
    """An address that does not create the file anew, if it was deleted."""
    return f"{file.as_uri()}?mode=rw"


def _create(file: Path) -> None:
    """In one transaction, since processes that migrate one file at once break it.

    Beside an empty file, SQLite discards the journal that a deleted store left behind.
    """
    statements = json.loads(cached_text(f"empty-mlflow-{mlflow.__version__}.json", _empty_store))
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file, timeout=20)) as database, database:
        database.execute("BEGIN EXCLUSIVE")
        if not database.execute("SELECT name FROM sqlite_master").fetchall():
            for statement in statements:
                database.execute(statement)


def _empty_store() -> str:
    """The SQL statements that make one, as JSON. MLflow's migrations take a second."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _migrate(draft := Path(folder, "store.db"))
        with closing(sqlite3.connect(draft)) as database:
            # The default experiment names this folder. MLflow makes it anew where the store opens.
            database.execute("DELETE FROM experiments")
            return json.dumps(list(database.iterdump())[1:-1])  # without BEGIN and COMMIT


def _migrate(file: Path) -> None:
    def skip_syncing(connection: Any, _record: Any) -> None:
        connection.execute("PRAGMA synchronous=OFF")

    event.listen(Engine, "connect", skip_syncing)
    try:
        mlflow.MlflowClient(sqlite_uri(file)).search_experiments()
    finally:
        event.remove(Engine, "connect", skip_syncing)


def _follow_move(database: sqlite3.Connection, old: str, artifacts: Path, will_write: bool) -> None:
    """MLflow stores absolute paths and has no call to change them, so this edits its tables."""
    there = Path(url2pathname(urlparse(old).path))
    here = artifacts / there.name
    if here.as_uri() == old:
        return
    if there.is_dir() and not here.is_dir():  # the database was copied without its files
        if not will_write:
            return
        artifacts.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=artifacts) as aside:
            Path(shutil.copytree(there, Path(aside, there.name))).rename(here)
    with database:
        for table, column in PATH_COLUMNS:
            change = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            database.execute(change, [old, here.as_uri()])
