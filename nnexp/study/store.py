"""Where a sweep is kept."""

from pathlib import Path

from nnexp.study.results import Entry, Sweep
from nnexp.study.trial import Trial


class Store:
    """The calls that a sweep makes, in their order. This one keeps nothing outside the `Sweep`."""

    def begin(self, sweep: Sweep, trials: list[Trial], *, resume: bool) -> None:
        """To resume, give the sweep the id and the entries of an earlier attempt."""

    def save(self, sweep: Sweep, entry: Entry) -> None:
        """It may return before the entry is stored."""

    def save_failure(self, sweep: Sweep, trial: Trial, error: str) -> None:
        pass

    def keep_up(self) -> None:
        """Wait while too much is unsaved. Raises if the store has failed."""

    def deleted(self, sweep: Sweep) -> list[Entry]:
        """The entries that someone has removed from the store meanwhile."""
        return []

    def conclude(self, sweep: Sweep) -> None:
        """Store the verdicts and the winners."""

    def attach_report(self, sweep: Sweep, page: Path) -> None:
        pass
