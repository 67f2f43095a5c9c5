from concurrent.futures import CancelledError, Future

import pytest
from command import modules_loaded_by

from nnexp.workers import Workers, result_of


def test_answers_and_errors_come_back_whatever_the_worker_prints():
    with Workers("counts", "math") as workers:
        assert workers.call("os:write", 1, b"noise").result() == 5
        with pytest.raises(ValueError, match="negative") as raised:
            workers.call("math:factorial", -1).result()
        assert "Traceback" in raised.value.__notes__[0]
        assert workers.call("math:factorial", 5).result() == 120


def test_worker_that_dies_is_named():
    with Workers("counts") as workers, pytest.raises(ChildProcessError, match="that counts"):
        workers.call("os:_exit", 1).result()


def test_commands_leave_mlflow_and_matplotlib_to_their_workers():
    loaded = modules_loaded_by("import nnexp.cli.stored, nnexp.cli.launching; nnexp.sweep")
    assert {"mlflow", "matplotlib", "sklearn"} & loaded == {"sklearn"}


def test_waiting_for_a_cancelled_call_ends():
    (future := Future()).cancel()
    with pytest.raises(CancelledError):
        result_of(future)
