"""The main command: one configuration, or a sweep."""

from nnexp.cli import interruption
from nnexp.cli.arguments import parse
from nnexp.cli.launching import ask_hydra
from nnexp.cli.planning import make_plan
from nnexp.report.painters import Painters


def run(typed: list[str]) -> int:
    arguments = parse(typed)
    if arguments.hydra_flags:
        return ask_hydra(arguments)
    interruption.before_stopping(arguments.how_to_resume())
    plan = make_plan(arguments)
    with Painters(0 if plan.base.dry_run else 2) as painters:
        from nnexp.cli.session import Session  # seconds of imports, which a typo does not wait for

        return Session(arguments, plan).run(painters)
