"""One store, shared by sweeps that run at the same time."""

import pytest
from command import QUICK, runs_in
from sqlalchemy import Engine, event
from studies import run

from nnexp.tracking.location import Location
from nnexp.tracking.records import Label
from nnexp.tracking.store import Store
from nnexp.tracking.view import NOTE_TAG


@pytest.mark.parametrize("row", ["mlartifacts/nnexp-", NOTE_TAG, "INTO datasets"])
def test_a_rival_adds_a_shared_row_between_the_look_and_the_insert(tmp_path, row):
    (entry,) = run(QUICK).entries
    rivals = ["rival"]

    def start_sweep(name):
        store = Store(Location.of(folder=tmp_path), create=True)
        store.save_view(name, [], ["accuracy"])
        store.save(Label(name, "", name, {}), entry.result, "")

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
