"""The embedded store: made safely, written quickly, and at home wherever its folder is moved."""

import atexit
import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from mlflow import MlflowClient
from sqlalchemy import Engine, event

from nnexp.tracking.location import sqlite_uri

ARTIFACTS = "mlartifacts"  # the folder beside the database
_sync_modes: dict[Path, str] = {}


@event.listens_for(Engine, "connect")
def _set_sync_mode(connection: Any, _record: Any) -> None:
    if isinstance(connection, sqlite3.Connection):
        file = Path(connection.execute("PRAGMA database_list").fetchone()[2])
        if mode := _sync_modes.get(file):
            connection.execute(f"PRAGMA synchronous={mode}")


def get_ready(file: Path) -> None:
    if not file.exists():
        _create(file)
    with closing(sqlite3.connect(file, timeout=20)) as database:
        if database.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            _sync_modes[file] = "NORMAL"  # with a write-ahead log, this cannot corrupt the file
            atexit.register(_checkpoint, file)
        _follow_move(database, file.parent / ARTIFACTS)


def _checkpoint(file: Path) -> None:
    """Empty the log into the file, so that a copy of the file alone holds every run."""
    address = f"{file.as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, 0.2, uri=True)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def new_artifact_folder(file: Path) -> str:
    return (file.parent / ARTIFACTS / f"nnexp-{uuid4().hex[:8]}").as_uri()


def _create(file: Path) -> None:
    """Built aside and linked into place, since processes that migrate one file at once break it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        dir=file.parent, prefix=".nnexp-", ignore_cleanup_errors=True
    ) as aside:
        draft, whole = Path(aside, "draft.db"), Path(aside, "whole.db")
        _sync_modes[draft] = "OFF"  # or each of its many migrations waits for the disk
        MlflowClient(sqlite_uri(draft)).search_experiments()
        with closing(sqlite3.connect(draft)) as source, closing(sqlite3.connect(whole)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode=WAL")  # lets the UI read while a sweep writes
        try:
            os.link(whole, file)
        except OSError:  # another process was first, or this file system has no links
            if not file.exists():
                whole.rename(file)


def _follow_move(database: sqlite3.Connection, artifacts: Path) -> None:
    """MLflow stores absolute paths and has no call to change them, so this alone edits its tables."""
    locations = []
    with suppress(sqlite3.OperationalError):  # an empty file, which MLflow will fill
        query = "SELECT artifact_location FROM experiments WHERE artifact_location LIKE ?"
        locations = database.execute(query, [f"file:%/{ARTIFACTS}/nnexp-%"]).fetchall()
    for (old,) in locations:
        here = artifacts / old.rpartition("/")[2]
        if here.as_uri() != old and here.is_dir():
            with database:
                for table, column in (
                    ("experiments", "artifact_location"),
                    ("runs", "artifact_uri"),
                    ("logged_models", "artifact_location"),
                ):
                    change = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    database.execute(change, [old, here.as_uri()])
