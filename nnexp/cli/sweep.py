"""The main command: one configuration, or a sweep."""

import os

from nnexp.cli import interruption
from nnexp.report.painters import Painters
from nnexp.tracking.clerk import Clerk
from nnexp.workers import ONE_BLAS_THREAD


def run(typed: list[str]) -> int:
    os.environ |= ONE_BLAS_THREAD | os.environ  # a fit uses one; the others would spin
    # First, so that they import MLflow and matplotlib while this process imports the rest.
    with Clerk() as clerk, Painters(after=clerk) as painters:
        from nnexp.cli.arguments import parse
        from nnexp.cli.launching import ask_hydra
        from nnexp.cli.planning import make_plan

        arguments = parse(typed)
        if arguments.hydra_flags:
            return ask_hydra(arguments)
        interruption.before_stopping(arguments.how_to_resume())
        plan = make_plan(arguments)
        from nnexp.cli.session import Session  # seconds of imports, which a typo does not wait for

        return Session(arguments, plan, clerk).run(painters)
