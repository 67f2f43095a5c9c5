"""`nnexp ui`: MLflow's UI on the right store, opened at a sweep's comparison."""

import webbrowser

from nnexp.checks import InputError, require
from nnexp.cli import interruption
from nnexp.cli.arguments import Parser
from nnexp.cli.stored import find_store
from nnexp.report import terminal
from nnexp.tracking.location import USER_INFO
from nnexp.tracking.server import Server
from nnexp.tracking.store import Store
from nnexp.tracking.view import comparison_path


def run(words: list[str]) -> int:
    parser = Parser(add_help=False)
    parser.add_argument("--port", type=int)
    parser.add_argument("--no-browser", action="store_true")
    options, rest = parser.parse_known_args(words)
    require(options.port is None or 0 < options.port < 2**16, "--port", options.port, "a port")
    location, names, _ = find_store(rest, 1)
    store = Store(location)
    path = comparison_path(store.experiment_id, store.find_sweep(*names))

    def show(address: str) -> None:
        terminal.say(address + path)
        if not options.no_browser:
            webbrowser.open(address + path)

    if location.is_server:
        show(USER_INFO.sub("", location.uri).partition("?")[0].rstrip("/"))
        return 0
    terminal.say("Starting MLflow's UI. Ctrl-C stops it.")
    server = Server(location, options.port)
    interruption.before_stopping("", server.stop, exit_code=0)
    try:
        server.wait_until_ready()
        show(server.address)
        raise InputError(f"MLflow's UI stopped: {server.wait()}")
    finally:
        server.stop()
