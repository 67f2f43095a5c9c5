"""What a sweep says while it runs, in a terminal or a notebook."""

import logging
import re
import shutil
import sys
import textwrap
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tqdm.auto import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

if TYPE_CHECKING:
    from nnexp.study.results import Sweep
    from nnexp.study.trial import Trial

WIDTH = 100
UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


class _Bar(tqdm):  # type: ignore[misc]
    """Without tqdm's monitor thread and its lock for processes, which would outlive the sweep."""

    monitor_interval = 0
    _lock = threading.RLock()


class Progress:
    def __init__(
        self, reword: Callable[[str], str] = str, answer: Callable[[Sweep], object] = id
    ) -> None:
        """`answer` is called as soon as the winners are known, ahead of the slow writing."""
        self._reword, self.answer = reword, answer

    def say(self, *lines: str) -> None:
        for line in lines:
            _Bar.write(printable(self._reword(line)), sys.stdout)

    def warn(self, *lines: str) -> None:
        for line in lines:
            _Bar.write(printable(self._reword(line)), sys.stderr)

    def describe_data(self, trials: list[Trial], typed_keys: Collection[str]) -> None:
        for notes in dict.fromkeys(trial.dataset.notes for trial in trials):
            width = line_width()
            self.say(*(textwrap.fill(note, width, subsequent_indent="  ") for note in notes))
        self.warn(*{f"Warning: {it}": None for trial in trials for it in trial.warnings})
        unused = {key for trial in trials for key in trial.ignored if "." not in key}
        ignored = [key for key in typed_keys if key in unused]
        if ignored and not any(trial.is_network for trial in trials):
            self.warn(
                f"Only the network takes {', '.join(ignored)}. Set an estimator's own with params."
            )

    def list_trials(self, trials: list[Trial], store: object) -> None:
        n_fits = sum(trial.data.repeats for trial in trials)
        self.say(
            *(trial.name for trial in trials),
            f"Would train {len(trials):,} configurations ({n_fits:,} fits) into {store}.",
        )

    @contextmanager
    def bar(self, n_fits: int) -> Iterator[Callable[[int], object]]:
        """Yields the function that shows how many fits are done."""
        is_notebook = "ipykernel" in sys.modules and not sys.stderr.isatty()
        if sys.stderr.isatty() or is_notebook:
            file = sys.stdout if is_notebook else sys.stderr  # a notebook shows stderr in red
            options = {"unit": "fit", "leave": is_notebook, "miniters": 0, "file": file}
            with (
                _Bar(total=n_fits, desc="Training", dynamic_ncols=True, **options) as bar,
                logging_redirect_tqdm([logging.getLogger("nnexp")], _Bar),  # above the bar
            ):
                yield lambda n_done: bar.update(n_done - bar.n)
        else:
            self.warn(f"Training {n_fits:,} models.")
            yield lambda _n_done: None


def line_width() -> int:
    return min(shutil.get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else WIDTH


def printable(text: str) -> str:
    """With what would steer a terminal, or is not allowed in SVG, spelled out."""
    return UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)
