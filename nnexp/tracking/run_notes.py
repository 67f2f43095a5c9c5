"""A run's description in MLflow's UI: its verdict, the reason, and what to try next."""

from nnexp.study.results import Entry, Sweep
from nnexp.tracking.descriptions import as_html, comparison_path, link, report_link
from nnexp.tracking.records import LONGEST_VALUE
from nnexp.verdicts.advice import next_step
from nnexp.verdicts.winner import about_winner, in_context


def note_of(
    sweep: Sweep, entry: Entry, experiment_id: str, view_key: str, report_run_id: str | None
) -> str:
    links = [link("Compare the sweep", comparison_path(experiment_id, view_key))]
    if report_run_id:
        links.insert(0, report_link(experiment_id, report_run_id))
    verdict = entry.verdict
    parts = []
    if entry.winner:
        parts.append(f"<b>Why it won:</b> {as_html(about_winner(entry, sweep))}")
    parts += [as_html(line) for line in (verdict.reason, verdict.remark) if line]
    parts.append(f"Next: <code>{as_html(next_step(entry, sweep))}</code>")
    if entry.winner:
        parts += map(as_html, in_context(entry))
    # MLflow folds all but the first few lines.
    description = " · ".join([f"**{verdict}**" + " ★ winner" * bool(entry.winner), *links])
    for part in parts:  # a paragraph that was cut open would be Markdown again
        if len(longer := f"{description}\n\n<p>{part}</p>") <= LONGEST_VALUE:
            description = longer
    return description
