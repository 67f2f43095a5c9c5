"""The store in a process of its own.

MLflow takes seconds to import and a tenth of one for each run, all of it in Python. The clerk
spends that time beside nnexp's own imports and its training, instead of between them.
"""

import logging
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from nnexp.tracking.location import Location, StoreError
from nnexp.workers import Workers, result_of

if TYPE_CHECKING:
    from nnexp.tracking.store import Store

# MLflow itself would import these only once something waits for them.
LATE_IMPORTS = ("mlflow.store.tracking.sqlalchemy_store", "mlflow.pyfunc")
PATIENCE_SECONDS = 15
_stores: dict[Location, "Store"] = {}  # in the clerk's process


class Clerk(Workers):
    def __init__(self) -> None:
        super().__init__("talks to MLflow", "nnexp.tracking.store", *LATE_IMPORTS)

    def open(self, location: Location, *, create: bool = False) -> "Store":
        """A stand-in with a `Store`'s methods, not its attributes. Each waits for the answer."""
        self._wait_for("_open", location, create)
        return cast("Store", _StandIn(partial(self._wait_for, "_perform", location)))

    def _wait_for(self, function: str, location: Location, *arguments: Any) -> Any:
        due = time.monotonic() + PATIENCE_SECONDS

        def mention_delay() -> None:
            nonlocal due
            if time.monotonic() > due:
                due = math.inf
                logging.getLogger("nnexp").warning(f"Waiting for the MLflow store at {location}.")

        try:
            return result_of(
                self.call(f"{__name__}:{function}", location, *arguments), mention_delay
            )
        except ChildProcessError as error:
            raise StoreError(str(error)) from error


class _StandIn:
    def __init__(self, perform: Callable[..., Any]) -> None:
        self._perform = perform

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: self._perform(method, arguments, keywords)


def _open(location: Location, create: bool) -> None:
    from nnexp.tracking.store import Store

    _stores[location] = Store(location, create=create)


def _perform(location: Location, method: str, arguments: Any, keywords: Any) -> Any:
    answer = getattr(_stores[location], method)(*arguments, **keywords)
    return list(answer) if isinstance(answer, Iterator) else answer
