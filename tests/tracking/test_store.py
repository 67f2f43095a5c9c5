"""One store, shared by sweeps that run at the same time."""

from dataclasses import replace

import pytest
from command import QUICK, runs_in
from sqlalchemy import Engine, event
from studies import run

from nnexp.tracking.client import Client
from nnexp.tracking.comparisons import Comparisons
from nnexp.tracking.descriptions import NOTE_TAG
from nnexp.tracking.formats import finished_run
from nnexp.tracking.location import Location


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
