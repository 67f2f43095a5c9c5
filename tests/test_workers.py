from concurrent.futures import CancelledError, Future

import pytest
from command import modules_loaded_by

from nnexp.workers import Worker, result_of


def test_answers_and_errors_come_back_whatever_the_worker_prints():
    with Worker("counts", "math") as worker:
        assert worker.call("os:write", 1, b"noise").result() == 5
        with pytest.raises(ValueError, match="negative") as raised:
            worker.call("math:factorial", -1).result()
        assert "Traceback" in raised.value.__notes__[0]
        assert worker.call("math:factorial", 5).result() == 120


def test_worker_that_dies_is_named():
    with Worker("counts") as worker, pytest.raises(ChildProcessError, match="that counts"):
        worker.call("os:_exit", 1).result()


def test_commands_leave_mlflow_and_matplotlib_to_their_workers():
    loaded = modules_loaded_by("import nnexp.cli.stored, nnexp.cli.launching; nnexp.sweep")
    assert {"mlflow", "matplotlib", "sklearn"} & loaded == {"sklearn"}


def test_waiting_for_a_cancelled_call_ends():
    (future := Future()).cancel()
    with pytest.raises(CancelledError):
        result_of(future)
