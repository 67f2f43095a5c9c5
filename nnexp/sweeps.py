"""The one way in which a sweep runs, whether Python or the command line starts it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from joblib import cpu_count

from nnexp.checks import InputError, check_whole
from nnexp.report import reasons
from nnexp.report.progress import Progress
from nnexp.study import playback
from nnexp.study.fitting import Fitter
from nnexp.study.gathering import Tried, gather_evidence
from nnexp.study.references import fit_references
from nnexp.study.refitting import choose_winner, refit
from nnexp.study.results import UNJUDGED, Entry, Failure, Sweep
from nnexp.study.running import Runner
from nnexp.study.store import Store
from nnexp.study.trial import Trial
from nnexp.study.trying import try_remedies
from nnexp.verdicts.rules import judge
from nnexp.workers import result_of

Train = Callable[[Sweep, list[Trial], Store, Fitter, Progress], Sweep]


class ReportError(InputError):
    """The report failed. `sweep` is whole, and in its store."""

    def __init__(self, message: str, sweep: Sweep) -> None:
        super().__init__(message)
        self.sweep = sweep


def run(
    sweep: Sweep,
    trials: list[Trial],
    store: Store,
    progress: Progress,
    *,
    n_jobs: int | None = None,
    resume: bool = False,
    train: Train | None = None,
    write_report: Callable[[Sweep], Path] | None = None,
) -> Sweep:
    """Resume, train, conclude and store. A launcher brings its own way to `train`."""
    check_whole("n_jobs", n_jobs, 1, optional=True)
    sweep = store.begin(sweep, trials, resume=resume)
    done = {entry.trial for entry in sweep.entries}
    if resume:
        progress.say(f"Resuming: {len(done):,} of {len(trials):,} configurations are done.")
    with Fitter(min(n_jobs or int(cpu_count()), 256)) as fitter:
        missing = [trial for trial in trials if trial not in done]
        trained = (train or train_and_save)(sweep, missing, store, fitter, progress)
        order = {trial: at for at, trial in enumerate(trials)}
        entries = sorted(trained.entries, key=lambda entry: order.get(entry.trial, len(order)))
        sweep = conclude(replace(trained, entries=entries), fitter)
        while deleted := [entry.trial for entry in store.deleted(sweep)]:
            names = ", ".join(trial.name for trial in deleted)
            progress.warn(f"Left out, as their runs were deleted in MLflow: {names}.")
            entries = [entry for entry in entries if entry.trial not in deleted]
            sweep = conclude(replace(trained, entries=entries), fitter)
    sweep = store.with_run_ids(replace(sweep, n_earlier_tests=store.count_tests(sweep)))
    progress.answer(sweep)
    store.conclude(sweep)
    if write_report and sweep.entries:
        try:
            page = write_report(sweep)
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".")
            stored = f"Sweep {sweep.id} is stored, with its verdicts and winner."
            raise ReportError(f"The report failed: {cause}. {stored}", sweep) from error
        store.attach_report(sweep, page)
    return sweep


def train_and_save(
    sweep: Sweep, trials: list[Trial], store: Store, fitter: Fitter, progress: Progress
) -> Sweep:
    entries, failures = list(sweep.entries), list(sweep.failures)

    def save(outcome: Entry | tuple[Trial, Failure]) -> None:
        if isinstance(outcome, Entry):
            store.save(sweep, outcome)
            entries.append(outcome if store.keeps_curves else replace(outcome, curves=None))
        else:
            trial, failure = outcome
            progress.warn(f"Failed: {failure.name}: {failure.error}")
            store.save_failure(sweep, trial, failure)
            failures.append(failure)

    def while_waiting() -> None:
        show_done(runner.n_fits_done)
        store.keep_up()

    runner = Runner(trials, fitter)
    with progress.bar(runner.n_fits) as show_done:
        try:
            for outcome in runner.outcomes(while_waiting):
                save(outcome)
        finally:  # after an interrupt or the store's failure, what has finished is kept
            for outcome in runner.finished():
                save(outcome)
    return replace(sweep, entries=entries, failures=failures)


def conclude(sweep: Sweep, fitter: Fitter) -> Sweep:
    """Verdicts and winners come from validation rows. Only the refit sees the test rows."""
    concluded: dict[Trial, Entry] = {}
    references, failures, tried = {}, list(sweep.failures), Tried()
    for entries in sweep.by_setting():
        chosen = choose_winner(entries)
        refitted = refit(chosen, fitter) if chosen else None
        others = references[entries[0].result.data.setting] = fit_references(entries, fitter)
        tried |= try_remedies(entries, others, chosen, fitter, len(sweep.entries))
        concluded |= {entry.trial: entry for entry in entries}
        if chosen and refitted:
            try:
                pipeline, winner = result_of(refitted)
                concluded[chosen.trial] = replace(chosen, pipeline=pipeline, winner=winner)
            except Exception as error:  # the verdicts still stand
                failures.append(Failure(f"{chosen.name} (the winner's refit)", str(error)))
    entries = [concluded[entry.trial] for entry in sweep.entries]
    sweep = replace(sweep, entries=entries, failures=failures, references=references)
    return _with_playback(with_verdicts(sweep, tried), fitter)


def with_verdicts(sweep: Sweep, tried: Tried) -> Sweep:
    """Beyond `tried`, the only remedies are the sweep's own configurations."""
    verdicts = {}
    for entries in sweep.by_setting():
        found = gather_evidence(entries, sweep.references_for(entries[0]), tried)
        for entry, evidence in found.items():
            verdicts[entry] = reasons.verdict_of(entry, evidence, judge(evidence))
    return replace(sweep, entries=[replace(it, verdict=verdicts[it]) for it in sweep.entries])


def as_judged(stored: Sweep) -> Sweep:
    """A stored sweep, with verdicts where it has none. Format 1 kept no count of repeats."""
    if all(entry.verdict.n_compared for entry in stored.entries):
        return stored
    entries = []
    for entry, judged in zip(stored.entries, with_verdicts(stored, {}).entries, strict=True):
        verdict = new = judged.verdict
        if entry.verdict is not UNJUDGED:
            verdict = replace(entry.verdict, agreeing=new.agreeing, n_compared=new.n_compared)
        entries.append(replace(entry, verdict=verdict))
    return replace(stored, entries=entries)


def _with_playback(sweep: Sweep, fitter: Fitter) -> Sweep:
    recordings = {}
    for entry in playback.worth_showing(sweep.entries):
        rows = fitter.rows(entry.trial, 0)
        fit = fitter.fit(entry.trial, 0, pauses=playback.pauses_for(entry.trial))
        recordings[entry] = fitter.submit(playback.record, entry.trial, rows, fit)
    shown = {entry: result_of(recording) for entry, recording in recordings.items()}
    return replace(sweep, entries=[replace(it, playback=shown.get(it)) for it in sweep.entries])
