"""The one way in which a sweep runs, whether Python or the command line starts it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from joblib import cpu_count

from nnexp.checks import InputError, check_whole
from nnexp.estimators.fitting import DivergenceError
from nnexp.report.progress import Progress
from nnexp.study import playback
from nnexp.study.refitting import refit
from nnexp.study.results import Entry, Sweep
from nnexp.study.running import Outcome, Pool, Runner
from nnexp.study.store import Store
from nnexp.study.trial import Trial
from nnexp.verdicts.experiments import try_remedies
from nnexp.verdicts.rule import judge
from nnexp.verdicts.winner import choose, doubt_winner
from nnexp.workers import result_of

Train = Callable[[Sweep, list[Trial], Store, Pool, Progress], None]
StartReport = Callable[[Sweep], Callable[[], Path]]  # what it returns writes the page


class ReportError(InputError):
    """The report failed. The sweep is whole, and in its store."""


def run(
    sweep: Sweep,
    trials: list[Trial],
    store: Store,
    progress: Progress,
    *,
    n_jobs: int | None = None,
    resume: bool = False,
    train: Train | None = None,
    start_report: StartReport | None = None,
) -> Sweep:
    """Resume, train, judge, refit and store. A launcher brings its own way to `train`."""
    store.begin(sweep, trials, resume=resume)
    done = {entry.trial for entry in sweep.entries}
    if resume:
        progress.say(f"Resuming: {len(done):,} of {len(trials):,} configurations are done.")
    with Pool(count_threads(n_jobs)) as pool:
        missing = [trial for trial in trials if trial not in done]
        (train or train_and_save)(sweep, missing, store, pool, progress)
        order = {trial: at for at, trial in enumerate(trials)}
        sweep.entries.sort(key=lambda entry: order.get(entry.trial, len(order)))
        decide(sweep, pool)
        recordings = playback.record_some(sweep, pool)  # while the store catches up
        while deleted := store.deleted(sweep):
            names = ", ".join(entry.name for entry in deleted)
            progress.warn(f"Left out, as their runs were deleted in MLflow: {names}.")
            sweep.entries = [entry for entry in sweep.entries if entry not in deleted]
            decide(sweep, pool)
            recordings = playback.record_some(sweep, pool)
        progress.answer(sweep)
        for entry, recording in recordings.items():
            entry.playback = result_of(recording)
    if not (start_report and sweep.entries):
        store.conclude(sweep)
        return sweep
    try:
        with _reporting(sweep):
            write_page = start_report(sweep)  # first, so that it is drawn while the store works
    finally:
        store.conclude(sweep)
    with _reporting(sweep):
        store.attach_report(sweep, write_page())
    return sweep


@contextmanager
def _reporting(sweep: Sweep) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".")
        raise ReportError(
            f"The report failed: {cause}. Sweep {sweep.id} is stored, with its verdicts and winner."
        ) from error


def train_and_save(
    sweep: Sweep, trials: list[Trial], store: Store, pool: Pool, progress: Progress
) -> None:
    def save(outcome: Outcome) -> None:
        trial = outcome.trial
        if outcome.result is None:
            progress.warn(f"Failed: {trial.name}: {outcome.error}")
            sweep.failures.append((trial.name, outcome.error))
            store.save_failure(sweep, trial, outcome.error)
        else:
            sweep.entries.append(entry := Entry(trial, outcome.result, outcome.curves_csv))
            store.save(sweep, entry)

    def while_waiting() -> None:
        show_done(runner.n_fits_done)
        store.keep_up()

    runner = Runner(trials, pool, (entry.result.data for entry in sweep.entries))
    with progress.bar(runner.n_fits) as show_done:
        try:
            for outcome in runner.outcomes(while_waiting):
                save(outcome)
        finally:  # after an interrupt or the store's failure, what has finished is kept
            for outcome in runner.finished():
                save(outcome)


def decide(sweep: Sweep, pool: Pool) -> None:
    """Verdicts and winners come from validation rows. Only the refit sees the test rows."""
    chosen = [entry for entries in sweep.by_setting() if (entry := choose(entries))]
    for entry in sweep.entries:
        entry.pipeline = entry.winner = None
    refits = [pool.submit(refit, entry.trial, entry.result) for entry in chosen]
    judge(sweep, try_remedies(sweep, chosen, pool))
    for entry, future in zip(chosen, refits, strict=True):
        try:
            entry.pipeline, entry.winner = result_of(future)
            doubt_winner(entry)
        except DivergenceError as error:
            sweep.failures.append((f"{entry.name} (the winner's refit)", str(error)))


def count_threads(n_jobs: int | None) -> int:
    check_whole("n_jobs", n_jobs, 1, optional=True)
    return min(n_jobs or int(cpu_count()), 256)
