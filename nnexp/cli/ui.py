"""`nnexp ui`: MLflow's UI on the right store, opened at a sweep's comparison."""

import webbrowser

from nnexp.checks import InputError, require
from nnexp.cli import interruption
from nnexp.cli.arguments import Parser
from nnexp.cli.stored import find_store
from nnexp.secrets import USER_INFO
from nnexp.tracking.client import Client
from nnexp.tracking.descriptions import comparison_path
from nnexp.tracking.finding import find_sweep
from nnexp.tracking.server import Server


def run(words: list[str]) -> int:
    parser = Parser(add_help=False)
    parser.add_argument("--port", type=int)
    parser.add_argument("--no-browser", action="store_true")
    options, rest = parser.parse_known_args(words)
    require(options.port is None or 0 < options.port < 2**16, "--port", options.port, "a port")
    location, names, _ = find_store(rest, 1)
    client = Client(location)
    path = "/" + comparison_path(client.experiment_id, find_sweep(client, *names))

    def show(address: str) -> None:
        print(address + path)
        if not options.no_browser:
            webbrowser.open(address + path)

    if location.is_server:
        show(USER_INFO.sub("", location.uri).partition("?")[0].rstrip("/"))
        return 0
    print("Starting MLflow's UI. Ctrl-C stops it.")
    server = Server(location, options.port)
    interruption.set_farewell("", exit_code=0)
    try:
        server.wait_until_ready()
        show(server.address)
        raise InputError(f"MLflow's UI stopped: {server.wait()}")
    finally:
        server.stop()
