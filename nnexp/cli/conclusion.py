"""After the last fit: verdicts, winners, the report and the table."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from nnexp.cli import interruption
from nnexp.cli.recording import Recorder
from nnexp.estimators.fitting import DivergenceError
from nnexp.report import terminal, wording
from nnexp.report.colours import run_colours
from nnexp.report.page import Report
from nnexp.report.painters import Painters
from nnexp.study import winner as winners
from nnexp.study.results import Entry, Verdict
from nnexp.study.trial import Trial
from nnexp.study.verdict import judge_sweep
from nnexp.tracking import resuming
from nnexp.tracking.records import StoredRun
from nnexp.workers import result_of


def conclude(recorder: Recorder, output: Path, painters: Painters, n_jobs: int) -> None:
    store, sweep = recorder.store, recorder.sweep
    remaining = store.remaining(sweep.id)
    if deleted := [entry.name for entry in sweep.entries if entry.run_id not in remaining]:
        terminal.warn(f"Left out, as their runs were deleted in MLflow: {', '.join(deleted)}.")
        sweep.entries = [entry for entry in sweep.entries if entry.run_id in remaining]
    if not sweep.entries:
        terminal.show_sweep(sweep, {}, None)
        return
    chosen = [entry for entries in sweep.by_setting() if (entry := winners.choose(entries))]
    _dethrone_others(recorder, {entry.run_id for entry in chosen})
    verdicts = judge_sweep(sweep)

    def trial_of(entry: Entry) -> Trial:
        return Trial(entry.result.config, entry.swept, entry.result.overrides, recorder.folder)

    def refit(entry: Entry) -> Any:
        try:
            pipeline, entry.winner = winners.refit(trial_of(entry), entry.result)
        except DivergenceError as error:
            sweep.failures.append((f"{entry.name} (the winner's refit)", str(error)))
            return None
        return pipeline

    new = [entry for entry in chosen if entry.winner is None]
    with threadpool_limits(1), ThreadPoolExecutor(n_jobs) as pool:
        pipelines = [*map(result_of, [pool.submit(refit, entry) for entry in new])]
    report = Report(sweep, verdicts, output, painters)

    for position, colour in enumerate(run_colours(len(sweep.entries))):
        entry = sweep.entries[position]
        tags = {"nnexp.position": str(position), "mlflow.runColor": colour}
        store.annotate(entry.run_id, tags | _tags(entry, verdicts[entry.run_id]))
    # Slow, and it holds the GIL, which training needs and the figures do not.
    from nnexp.tracking.packing import pack

    for entry, pipeline in zip(new, pipelines, strict=True):
        if entry.winner:
            name = f"{entry.result.data.name} {entry.name}"
            about = f"Predicts {entry.winner.target}. {wording.about_winner(entry, sweep)}"
            model = pack(pipeline, trial_of(entry).dataset, name, about)
            with interruption.deferred():
                entry.winner = store.save_winner(entry.run_id, model, entry.winner)

    page = report.write()
    for entry in chosen:
        store.add_files(entry.run_id, {"report.html": page.read_text("utf-8")})
    terminal.show_sweep(sweep, verdicts, page)


def _dethrone_others(recorder: Recorder, chosen: set[str]) -> None:
    """A resumed sweep can have a new winner. MLflow cannot unlog the old one's test score."""
    for at, entry in enumerate(entries := recorder.sweep.entries):
        if entry.winner and entry.run_id not in chosen:
            with interruption.deferred():
                entries[at] = resuming.copy_run(recorder.store, entry, recorder.label(entry))
                recorder.store.retire(StoredRun(entry.run_id, "FINISHED", {}))


def _tags(entry: Entry, verdict: Verdict) -> dict[str, str]:
    # As an indented block, a user's file name in the text cannot become Markdown.
    lines = [verdict.reason, verdict.remark, f"Next: {verdict.next_command}"]
    body = "\n".join("    " + " ".join(line.split()) for line in lines if line)
    cause = {"cause": verdict.cause} if verdict.cause else {}
    # MLflow's comparison hides a tag that all runs share, as they often do their verdict.
    answer = f"{verdict.label}, {entry.result.average('val_score'):.4f}" + " ★" * bool(entry.winner)
    return {
        "answer": answer.replace(", nan", ""),
        "verdict": verdict.label,
        "mlflow.note.content": f"**{verdict}**\n\n{body}",
        **cause,
    }
