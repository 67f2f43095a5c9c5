"""MLflow's UI as a light child process that only this machine can reach."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from nnexp.tracking.location import Location, StoreError

HOST, USUAL_PORT = "127.0.0.1", 5000
APP = Path(__file__).parent / "ui" / "app.py"


class Server:
    def __init__(self, location: Location, port: int | None) -> None:
        self._port = _free_port(port)
        self.address = f"http://{HOST}:{self._port}"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the server
        # Through the environment, a database's password stays out of the list of processes.
        settings = {
            "MLFLOW_BACKEND_STORE_URI": location.uri,
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(APP), HOST, str(self._port)],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )

    def wait_until_ready(self) -> None:
        while self._process.poll() is None:
            if _answers(self._port):
                return
            time.sleep(0.1)
        raise StoreError(f"MLflow's UI did not start: {self.wait()}")

    def wait(self) -> str:
        """Its last words."""
        self._process.wait()
        self._log.seek(0)
        return self._log.read().decode(errors="replace").strip().rpartition("\n")[2]

    def stop(self) -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(self._process.pid)
            family = [*parent.children(recursive=True), parent]
            for process in family:
                with suppress(psutil.Error):
                    process.terminate()
            for process in psutil.wait_procs(family, timeout=0.8)[1]:
                process.kill()


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=0.3):
        return True
    return False


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        # Macs and Windows let one bind a port that another program, such as AirPlay, listens on.
        if port and _answers(port):
            continue
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise StoreError(f"Port {wanted} is in use. Choose another with --port.")
