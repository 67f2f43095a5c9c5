"""The store beside other sweeps, leftover files, another MLflow and a troubled server."""

import re
import shutil
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
from command import QUICK, client_of, free_port, mlflow_server, runs_in
from sqlalchemy import Engine, event
from studies import run

from nnexp.tracking.client import Client
from nnexp.tracking.comparisons import Comparisons
from nnexp.tracking.descriptions import NOTE_TAG
from nnexp.tracking.formats import finished_run
from nnexp.tracking.location import Location, StoreError


@pytest.mark.parametrize("row", ["mlartifacts/nnexp-", NOTE_TAG, "INTO datasets"])
def test_a_rival_adds_a_shared_row_between_the_look_and_the_insert(tmp_path, row):
    sweep = run(QUICK)
    rivals = ["rival"]

    def start_sweep(name):
        client = Client(Location.of(folder=tmp_path), create=True)
        client.save_views(Comparisons(replace(sweep, id=name), [sweep.entries[0].trial]).all())
        new = finished_run(sweep, sweep.entries[0])
        new.tags["mlflow.runName"] = name
        client.save(new)

    def overtake(_connection, _cursor, statement, parameters, *_rest):
        if rivals and statement.startswith("INSERT") and row in f"{statement} {parameters}":
            start_sweep(rivals.pop())

    event.listen(Engine, "before_cursor_execute", overtake)
    try:
        start_sweep("slower")
    finally:
        event.remove(Engine, "before_cursor_execute", overtake)
    assert [
        (run.info.run_name, run.info.status, len(run.inputs.dataset_inputs))
        for run in runs_in(tmp_path)
    ] == [("rival", "FINISHED", 1), ("slower", "FINISHED", 1)]


def test_log_of_another_database_is_not_replayed_into_a_restored_store(tmp_path):
    location, sweep = Location.of(folder=tmp_path), run(QUICK)
    Client(location, create=True).save(finished_run(sweep, sweep.entries[0]))
    (restored := tmp_path / "restored").mkdir()
    shutil.copy(tmp_path / "mlflow.db", restored)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.executescript("PRAGMA journal_mode=wal; CREATE TABLE old (text)")
        shutil.copy(tmp_path / "other.db-wal", restored / "mlflow.db-wal")
    assert len(Client(Location.of(folder=restored)).runs()) == 1


def test_curves_go_through_mlflow_where_its_table_has_a_column_that_nnexp_does_not_know(tmp_path):
    client, sweep = Client(Location.of(folder=tmp_path), create=True), run(QUICK)
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database:
        database.execute("ALTER TABLE metrics RENAME is_nan TO renamed")

    def rename(_connection, _cursor, statement, parameters, *_rest):
        return re.sub(
            r"(?<=\bmetrics\.)is_nan|(?<=INTO metrics )\(.*?\)", renamed, statement
        ), parameters

    def renamed(found):
        return found[0].replace("is_nan", "renamed")

    event.listen(Engine, "before_cursor_execute", rename, retval=True)
    try:
        run_id = client.save(finished_run(sweep, sweep.entries[0]))
        assert len(client_of(tmp_path).get_metric_history(run_id, "loss/val")) == 5
    finally:
        event.remove(Engine, "before_cursor_execute", rename)


@contextmanager
def server_that_replies(*replies):
    """Each reply is a delay and a status. It has every experiment, and no runs."""
    waiting = list(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            delay, status = waiting.pop(0) if waiting else (0, 200)
            time.sleep(delay)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"experiment": {"experiment_id": "1"}}' if status == 200 else b"no")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://ada%40lab:secret@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("reply", [(0, 503), pytest.param((6, 200), marks=pytest.mark.slow)])
def test_server_whose_first_reply_is_slow_or_an_error_is_reached(reply):
    with server_that_replies(reply) as uri:
        assert Client(Location.of(uri)).experiment_id == "1"


@pytest.mark.slow
def test_one_503_for_a_write_neither_loses_nor_doubles_the_run(tmp_path, monkeypatch):
    port, sweep, send, faults = free_port(), run(QUICK), requests.Session.send, {}

    def send_or_refuse(session, request, **options):
        if (path := request.url.rpartition("/runs/")[2]) not in faults:
            return send(session, request, **options)
        if faults.pop(path) == "after writing":
            send(session, request, **options)
        refusal = requests.Response()
        refusal.status_code, refusal._content = 503, b"no"
        return refusal

    monkeypatch.setattr(requests.Session, "send", send_or_refuse)
    with mlflow_server(tmp_path, port):
        client = Client(Location.of(uri := f"http://127.0.0.1:{port}"), create=True)
        for when in ("before writing", "after writing"):
            faults |= dict.fromkeys(["create", "log-inputs"], when)
            client.save(finished_run(sweep, sweep.entries[0]))
            assert not faults
        found = [(it.info.status, len(it.inputs.dataset_inputs)) for it in runs_in(uri)]
    assert found == [("FINISHED", 1)] * 2


def test_users_own_timeout_holds_from_the_first_request(monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with server_that_replies((3, 200)) as uri, pytest.raises(StoreError, match="timed out"):
        Client(Location.of(uri))


@pytest.mark.parametrize(
    ("status", "remedy"), [(401, "MLFLOW_TRACKING_PASSWORD"), (403, "ada@lab the permission EDIT")]
)
def test_refusal_by_a_server_names_the_remedy(status, remedy):
    with server_that_replies((0, status)) as uri, pytest.raises(StoreError, match=remedy):
        Client(Location.of(uri))
