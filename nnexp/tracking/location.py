"""Where the store is, and how to say so without giving its password away."""

import getpass
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

from nnexp.checks import InputError, require
from nnexp.secrets import redact

DEFAULT_URI = "sqlite:///mlflow.db"
SQLITE = "sqlite:///"
ARTIFACTS = "mlartifacts"  # the folder beside a SQLite file


class StoreError(InputError):
    """The store cannot be read or written."""


class NothingStoredError(StoreError):
    """The store, or the experiment, does not exist yet."""


@dataclass(frozen=True, slots=True, repr=False)
class Location:
    uri: str
    experiment: str

    @classmethod
    def of(cls, uri: Any = None, experiment: Any = "nnexp", folder: Path = Path()) -> Self:
        """A SQLite file's path becomes absolute, so that no change of folder loses it."""
        uri = str(uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI)
        if not re.match(r"(?!file:)[\w+-]{2,}://|databricks", uri) or uri in (
            "sqlite://",
            SQLITE,
            f"{SQLITE}:memory:",
        ):
            raise InputError(
                f"tracking.uri must be a database such as {DEFAULT_URI} or a server such as "
                f"http://127.0.0.1:5000; got {redact(uri)!r}."
            )
        is_named = isinstance(experiment, str | int) and bool(str(experiment).strip())
        require(is_named, "tracking.experiment", experiment, "a name")
        if uri.startswith(SQLITE):
            path, mark, options = uri.removeprefix(SQLITE).partition("?")
            uri = sqlite_uri(_absolute(folder / Path(unquote(path)).expanduser())) + mark + options
        return cls(uri, str(experiment))

    @property
    def file(self) -> Path | None:
        if not self.uri.startswith(SQLITE):
            return None
        return Path(unquote(self.uri.removeprefix(SQLITE).partition("?")[0]))

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def is_database_server(self) -> bool:
        return self.uri.startswith(("postgres", "mysql", "mssql"))

    @property
    def user(self) -> str:
        """Whose runs are "mine": the name that the server knows, or else the account's."""
        login = unquote(urlsplit(self.uri).username or "") if self.is_server else None
        with suppress(OSError, KeyError):  # a container's user may have no name
            return os.environ.get("MLFLOW_TRACKING_USERNAME") or login or getpass.getuser()
        return "unknown"

    def __str__(self) -> str:
        return str(self.file or redact(self.uri))


def _absolute(path: Path) -> Path:
    """On Windows a mapped drive resolves to its server's name, which MLflow refuses."""
    resolved = path.resolve()
    return path.absolute() if resolved.drive.startswith("\\\\") else resolved


def sqlite_uri(path: Path) -> str:
    return SQLITE + re.sub(r"[%?]", lambda found: quote(found[0]), path.as_posix())
