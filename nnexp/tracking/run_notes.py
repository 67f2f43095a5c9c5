"""A run's description in MLflow's UI: its verdict, the reason, and what to try next."""

from nnexp.report.advice import next_step
from nnexp.report.winner import about_winner, in_context
from nnexp.study.results import Entry, Sweep
from nnexp.tracking.descriptions import as_html, comparison_path, link, report_link
from nnexp.tracking.records import LONGEST_VALUE


def note_of(
    sweep: Sweep, entry: Entry, experiment_id: str, view_key: str, report_run_id: str | None
) -> str:
    links = [link("Compare the sweep", comparison_path(experiment_id, view_key))]
    if report_run_id:
        links.insert(0, report_link(experiment_id, report_run_id))
    verdict = entry.verdict
    parts = []
    if entry.winner:
        parts.append(f"<b>Why it won:</b> {as_html(about_winner(entry, sweep.beside(entry)))}")
    parts += [as_html(line) for line in (verdict.reason, verdict.remark) if line]
    if step := next_step(entry, sweep):
        parts.append(f"Next: <code>{as_html(step)}</code>")
    if entry.winner:
        parts += map(as_html, in_context(entry, sweep))
    # MLflow folds all but the first few lines.
    title = f"**{verdict}** ★ winner" if entry.winner else f"**{verdict}**"
    description = " · ".join([title, *links])
    for part in parts:  # a paragraph that was cut open would be Markdown again
        if len(longer := f"{description}\n\n<p>{part}</p>") <= LONGEST_VALUE:
            description = longer
    return description
