"""The descriptions that MLflow's UI shows as Markdown, and the addresses that they link to.

Users' text goes into HTML paragraphs. These wrap, and Markdown does not look inside them.
"""

import html
import os
from urllib.parse import urlencode

from nnexp.tracking.records import LONGEST_VALUE, Comparison

NOTE_TAG = "mlflow.note.content"
LATEST = "Compare the latest sweep"
LEGEND = "Solid lines are training, dashed lines validation."
LONGEST_TEXT = 1500


def comparison_path(experiment_id: str, key: str) -> str:
    return _path(experiment_id, "runs", viewStateShareKey=key, compareRunsMode="CHART")


def of_experiment(experiment_id: str, comparisons: list[Comparison], earlier: str) -> str:
    """Only the first line is nnexp's, and only until the user replaces it."""
    first, newline, rest = earlier.partition("\n")
    if earlier and LATEST not in first:
        return earlier
    links = [link(LATEST, comparison_path(experiment_id, comparisons[0].key))]
    links += [
        link(each.label[-40:], comparison_path(experiment_id, each.key))
        for each in comparisons
        if each.label
    ]
    if winner := next(iter(comparisons[-1].winners), None):
        links.append(report_link(experiment_id, winner, "Open the latest report"))
    while len(line := f"<p>{' · '.join(links)} · {LEGEND}</p>") > LONGEST_VALUE / 2:
        del links[-2]  # the Views menu has them all
    return line + newline + rest


def report_link(experiment_id: str, run_id: str, label: str = "Open the report") -> str:
    """MLflow serves a file only as a download, but runs a page's scripts in its own preview."""
    return link(label, _path(experiment_id, f"runs/{run_id}/artifacts/report.html"))


def _path(experiment_id: str, page: str, **query: str) -> str:
    """Relative, since a server may sit under a prefix."""
    query = {"workflowType": "machine_learning"} | query
    if workspace := os.environ.get("MLFLOW_WORKSPACE"):
        query["workspace"] = workspace
    return f"#/experiments/{experiment_id}/{page}?{urlencode(query)}"


def link(label: str, path: str) -> str:
    return f'<a href="{html.escape(path)}">{as_html(label)}</a>'


def as_html(text: str) -> str:
    escaped = html.escape(" ".join(text.split()), quote=False)
    return escaped if len(escaped) <= LONGEST_TEXT else f"{escaped[:LONGEST_TEXT]}…"
