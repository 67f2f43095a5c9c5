"""The embedded store: made safely, written quickly, and at home wherever its folder is moved."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import mlflow
from platformdirs import user_cache_path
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
            _sync_modes[file] = "NORMAL"  # safe with the write-ahead log, which lets the UI read on
        _follow_move(database, file.parent / ARTIFACTS)


def checkpoint(file: Path) -> None:
    """Empty the log into the file, so that a copy of the file alone holds every run."""
    address = f"{file.as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, 0.2, uri=True)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def new_artifact_folder(file: Path) -> str:
    return (file.parent / ARTIFACTS / f"nnexp-{uuid4().hex[:8]}").as_uri()


def _create(file: Path) -> None:
    """Copied from an empty store that is kept for the purpose, as migrating one takes a second."""
    template = user_cache_path("nnexp") / f"empty-mlflow-{mlflow.__version__}.db"
    try:
        if not template.exists():
            _place(template, _build)
        _place(file, lambda draft: shutil.copyfile(template, draft))
    except OSError:  # no cache can be written
        _place(file, _build)


def _place(file: Path, write: Callable[[Path], object]) -> None:
    """Written aside and linked into place, since processes that migrate one file break it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".nnexp", ".", file.parent, ignore_cleanup_errors=True) as aside:
        write(draft := Path(aside, "store.db"))
        try:
            os.link(draft, file)
        except OSError:  # another process was first, or this file system has no links
            if not file.exists():
                draft.rename(file)


def _build(file: Path) -> None:
    migrated = file.resolve().with_name("migrated.db")
    _sync_modes[migrated] = "OFF"  # or each of its many migrations waits for the disk
    mlflow.MlflowClient(sqlite_uri(migrated)).search_experiments()
    with closing(sqlite3.connect(migrated)) as source, closing(sqlite3.connect(file)) as copy:
        source.backup(copy)
        # MLflow's default experiment names this folder. It is made anew wherever the copy opens.
        copy.executescript("DELETE FROM experiments; PRAGMA journal_mode=WAL")


def _follow_move(database: sqlite3.Connection, artifacts: Path) -> None:
    """MLflow stores absolute paths and has no call to change them, so this edits its tables."""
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
