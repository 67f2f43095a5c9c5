"""The real command in a subprocess, and its store read back with MLflow's own client."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import psutil
from mlflow import MlflowClient

QUICK = "dataset=iris epochs=5 repeats=2"


def words(command):
    return [sys.executable, "-m", "nnexp", *shlex.split(command)]


def nnexp(folder, command, *, exit_code=0, **environment):
    done = subprocess.run(
        words(command),
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == exit_code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def modules_loaded_by(statement):
    program = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


@contextmanager
def started(folder, arguments, stdout=subprocess.PIPE, **options):
    """A process that is gone, with its children, when the block ends."""
    process = subprocess.Popen(
        arguments,
        cwd=folder,
        stdout=stdout,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    try:
        yield process
    finally:
        kill_family(process)
        process.communicate()


def kill_family(process):
    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    process.kill()


def are_gone(processes):
    """Where nothing adopts an orphan, it stays a zombie."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def client_of(where):
    return MlflowClient(where if isinstance(where, str) else f"sqlite:///{where}/mlflow.db")


def runs_in(where, status=None):
    """nnexp's runs in a folder's store, or at an address, sorted by name."""
    if not isinstance(where, str) and not (where / "mlflow.db").exists():
        return []
    client = client_of(where)
    experiment = client.get_experiment_by_name("nnexp")
    runs = client.search_runs([experiment.experiment_id]) if experiment else []
    runs = [run for run in runs if status in (None, run.info.status)]
    return sorted(runs, key=lambda run: (run.info.run_name, run.info.start_time))


def findings(runs):
    """All that two equal sweeps must share."""
    tags = ("verdict", "cause", "winner")
    return [(run.info.run_name, run.data.metrics, *map(run.data.tags.get, tags)) for run in runs]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def served(folder, command, port):
    """One of MLflow's servers. It logs to a file, since a pipe that nobody reads would stop it."""
    arguments = [sys.executable, "-m", "mlflow", *command.split(), "--port", str(port)]
    with tempfile.TemporaryFile() as log, started(folder, arguments, stdout=log) as process:
        wait_for(lambda: is_listening(port))
        yield process


@contextmanager
def mlflow_server(folder, port):
    command = "server --workers 1 --backend-store-uri sqlite:///server.db"
    with served(folder, command, port) as process:
        client_of(f"http://127.0.0.1:{port}").search_experiments()
        yield process
