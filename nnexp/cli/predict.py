"""`nnexp predict`: a winner's predictions for a table, as CSV."""

from nnexp.checks import InputError
from nnexp.tracking.clerk import Clerk


def run(words: list[str]) -> int:
    with Clerk() as clerk:  # first, so that it imports MLflow while this process imports the rest
        from nnexp.cli.stored import find_store

        location, names, config = find_store(words, 2, "dataset=file")
        if not names:
            raise InputError("predict needs a table: python -m nnexp predict FILE")
        from nnexp.cli.winners import write_predictions

        write_predictions(clerk.open(location), config.dataset, *names)
    return 0
