"""The entry point: choose the command, and turn what a user can mend into a short message."""

import atexit
import gc
import logging
import os
import sys
import traceback
import warnings
from pkgutil import resolve_name

from nnexp import __version__
from nnexp.checks import InputError
from nnexp.cli import interruption, streams
from nnexp.cli.help import help_text
from nnexp.secrets import redact
from nnexp.tracking.process import MLFLOW_SETTINGS

COMMANDS = {
    "ui": "ui:run",
    "list": "stored:list_",
    "report": "stored:report",
    "compare": "stored:compare",
    "predict": "stored:predict",
    "export": "stored:export",
}
FAILED, BAD_INPUT = 1, 2


def main() -> None:
    streams.protect()
    try:
        sys.exit(run(sys.argv[1:]))
    except interruption.Stopped as stop:
        interruption.leave(stop.exit_code)
    except (InputError, OSError, MemoryError) as error:
        lines = [str(error) or "out of memory.", *getattr(error, "__notes__", [])[::-1]]
        print("nnexp:", redact("\n".join(lines)), file=sys.stderr)
        interruption.leave(BAD_INPUT if type(error) is InputError else FAILED)
    except Exception:
        print(redact(traceback.format_exc()), file=sys.stderr)
        interruption.leave(FAILED)


def run(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments) or arguments[:1] == ["help"]:
        print(help_text(arguments))
        return 0
    if arguments == ["--version"]:
        print(f"nnexp {__version__}")
        return 0
    gc.set_threshold(100_000)  # the imports make a million objects that all stay
    atexit.register(gc.freeze)
    interruption.listen()
    quiet_libraries()
    sys.path.append("")  # for `activation=module.name`, under the script as under `python -m`
    command = COMMANDS.get(arguments[0]) if arguments else None
    function = resolve_name(f"nnexp.cli.{command or 'sweep:run'}")  # imports only what it needs
    return int(function(arguments[1:] if command else arguments))


def quiet_libraries() -> None:
    """What they have to say reaches the user as nnexp's own messages, or does not concern them."""
    os.environ |= MLFLOW_SETTINGS | os.environ
    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    own = logging.getLogger("nnexp")
    own.handlers, own.propagate = [logging.StreamHandler()], False  # one that the bar can redirect
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        warnings.showwarning = lambda *_: None  # scikit-learn resets the filters from its threads
