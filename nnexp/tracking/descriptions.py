"""The descriptions that MLflow's UI shows as Markdown, and the addresses that they link to.

Users' text goes into HTML paragraphs. These wrap, and Markdown does not look inside them.
"""

import html
import os
from urllib.parse import urlencode

from nnexp.study.results import Entry, Sweep
from nnexp.tracking.records import LONGEST_VALUE, Comparison
from nnexp.verdicts.advice import next_step
from nnexp.verdicts.winner import about_winner, in_context

NOTE_TAG = "mlflow.note.content"
LATEST = "Compare the latest sweep"
LEGEND = "Solid lines are training, dashed lines validation."
LONGEST_TEXT = 1500


def comparison_path(experiment_id: str, key: str) -> str:
    return _path(experiment_id, "runs", viewStateShareKey=key, compareRunsMode="CHART")


def of_run(
    sweep: Sweep, entry: Entry, experiment_id: str, view_key: str, report_run_id: str | None
) -> str:
    links = [_link("Compare the sweep", comparison_path(experiment_id, view_key))]
    if report_run_id:
        links.insert(0, _report_link(experiment_id, report_run_id))
    verdict = entry.verdict
    parts = []
    if entry.winner:
        parts.append(f"<b>Why it won:</b> {_text(about_winner(entry, sweep))}")
    parts += [_text(line) for line in (verdict.reason, verdict.remark) if line]
    parts.append(f"Next: <code>{_text(next_step(entry, sweep))}</code>")
    if entry.winner:
        parts += map(_text, in_context(entry))
    # MLflow folds all but the first few lines.
    description = " · ".join([f"**{verdict}**" + " ★ winner" * bool(entry.winner), *links])
    for part in parts:  # a paragraph that was cut open would be Markdown again
        if len(longer := f"{description}\n\n<p>{part}</p>") <= LONGEST_VALUE:
            description = longer
    return description


def of_experiment(experiment_id: str, comparisons: list[Comparison], earlier: str) -> str:
    """Only the first line is nnexp's, and only until the user replaces it."""
    first, newline, rest = earlier.partition("\n")
    if earlier and LATEST not in first:
        return earlier
    links = [_link(LATEST, comparison_path(experiment_id, comparisons[0].key))]
    links += [
        _link(each.label[-40:], comparison_path(experiment_id, each.key))
        for each in comparisons
        if each.label
    ]
    if winner := next(iter(comparisons[-1].winners), None):
        links.append(_report_link(experiment_id, winner))
    while len(line := f"<p>{' · '.join(links)} · {LEGEND}</p>") > LONGEST_VALUE / 2:
        del links[-2]  # the Views menu has them all
    return line + newline + rest


def _report_link(experiment_id: str, run_id: str) -> str:
    """MLflow serves a file only as a download, but runs a page's scripts in its own preview."""
    return _link("Open the report", _path(experiment_id, f"runs/{run_id}/artifacts/report.html"))


def _path(experiment_id: str, page: str, **query: str) -> str:
    """Relative, since a server may sit under a prefix."""
    query = {"workflowType": "machine_learning"} | query
    if workspace := os.environ.get("MLFLOW_WORKSPACE"):
        query["workspace"] = workspace
    return f"#/experiments/{experiment_id}/{page}?{urlencode(query)}"


def _link(label: str, path: str) -> str:
    return f'<a href="{html.escape(path)}">{_text(label)}</a>'


def _text(text: str) -> str:
    escaped = html.escape(" ".join(text.split()), quote=False)
    return escaped if len(escaped) <= LONGEST_TEXT else f"{escaped[:LONGEST_TEXT]}…"
