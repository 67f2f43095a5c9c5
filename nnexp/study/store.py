"""Where a sweep is kept."""

from pathlib import Path

from nnexp.study.results import Entry, Failure, Sweep
from nnexp.study.trial import Trial


class Store:
    """The calls that a sweep makes, in their order. This one keeps nothing outside the `Sweep`."""

    keeps_curves = True  # whether the sweep's entries hold on to their full curves

    def begin(self, sweep: Sweep, trials: list[Trial], *, resume: bool) -> Sweep:
        """To resume: the sweep with the id and the entries of an earlier attempt."""
        return sweep

    def save(self, sweep: Sweep, entry: Entry) -> None:
        """It may return before the entry is stored."""

    def save_failure(self, sweep: Sweep, trial: Trial, failure: Failure) -> None:
        pass

    def keep_up(self) -> None:
        """Wait while too much is unsaved. Raises if the store has failed."""

    def deleted(self, sweep: Sweep) -> list[Entry]:
        """The entries that someone has removed from the store meanwhile."""
        return []

    def count_tests(self, sweep: Sweep) -> int:
        """How many other sweeps have scored a winner on this one's test rows."""
        return 0

    def with_run_ids(self, sweep: Sweep) -> Sweep:
        """Of a concluded sweep. From here on they stay as they are."""
        return sweep

    def conclude(self, sweep: Sweep) -> None:
        """Store the verdicts and the winners."""

    def attach_report(self, sweep: Sweep, page: Path) -> None:
        pass
