"""MLflow in a process of its own.

It takes seconds to import, holds the GIL while it writes, and keeps global state such as the active
run. In a child it runs beside training, and leaves the user's own MLflow session alone.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from nnexp.tracking.location import Location, StoreError
from nnexp.workers import Worker, result_of

if TYPE_CHECKING:
    from nnexp.tracking.client import Client

# MLflow reads these as it is imported. A user's own values win.
MLFLOW_SETTINGS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_CONFIGURE_LOGGING": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # or it takes minutes to notice a dead server
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",  # or a frozen one
    "MLFLOW_UV_AUTO_DETECT": "false",  # the user's own project files stay out of a saved model
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
# MLflow itself would import these only once something waits for them.
IMPORTS = ("nnexp.tracking.client", "mlflow.store.tracking.sqlalchemy_store", "mlflow.pyfunc")
_clients: dict[Location, Client] = {}  # in the child


class StoreProcess(Worker):
    def __init__(self) -> None:
        super().__init__("talks to MLflow", *IMPORTS, environment=MLFLOW_SETTINGS | os.environ)

    def connect(self, location: Location, *, create: bool = False) -> Client:
        """A proxy with a `Client`'s methods. Each waits for the answer."""
        self._wait_for("_connect", location, create)
        return cast("Client", _Proxy(location, partial(self._wait_for, "_perform", location)))

    def _wait_for(self, function: str, *arguments: Any) -> Any:
        try:
            return result_of(self.call(f"{__name__}:{function}", *arguments))
        except ChildProcessError as error:
            raise StoreError(str(error)) from error


class _Proxy:
    def __init__(self, location: Location, perform: Callable[..., Any]) -> None:
        self.location, self._perform = location, perform

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: self._perform(method, arguments, keywords)


def _connect(location: Location, create: bool) -> None:
    from nnexp.tracking.client import Client

    _clients[location] = Client(location, create=create)


def _perform(location: Location, method: str, arguments: Any, keywords: Any) -> Any:
    return getattr(_clients[location], method)(*arguments, **keywords)
