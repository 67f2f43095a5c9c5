"""Saved views that open MLflow's UI on a sweep's comparisons.

MLflow does not document the format. Browser tests hold it, and nothing else depends on it.
"""

import json
import time
from typing import Any

from nnexp.tracking.records import Comparison

MOST_RUNS_CHARTED = 100
MOST_KEYS_CHARTED = 6
LONGEST_NAME = 70


def tag_of(comparison: Comparison) -> tuple[str, str]:
    """The experiment's tag that holds the view."""
    name = ": ".join(filter(None, [comparison.label[-30:], comparison.command]))
    view = {
        "name": _shortened(name),
        "createdAt": int(time.time() * 1000),
        "state": json.dumps(_state(comparison)),
    }
    return f"mlflow.sharedViewState.{comparison.key}", json.dumps(view)


def _state(comparison: Comparison) -> dict[str, Any]:
    swept = {
        f"metrics.`swept/{key}`" if is_number else f"params.`{key}`": 95 + 7 * len(key)
        for key, is_number in comparison.keys.items()
    }
    widths = {
        "tags.`answer`": 200,
        **swept,
        "metrics.`summary/val_score`": 165,
        "metrics.`summary/train_score`": 175,
        "tags.`verdict`": 110,
        "tags.`cause`": 110,
        "metrics.`summary/n_parameters`": 195,
    }
    order = "rank" if comparison.winners else "val_score"  # a rank comes with the winners
    sections = _sections(comparison)
    return {
        "searchFilter": " and ".join(f"tags.{k} = '{v}'" for k, v in comparison.tags.items()),
        "orderByKey": f"metrics.`summary/{order}`",
        "orderByAsc": bool(comparison.winners) or comparison.is_lower_better,
        "runsHiddenMode": "SHOW_ALL",
        "selectedColumns": list(widths),
        "columnOrder": ["attributes.`Run Name`", *widths],
        "columnWidths": widths | {"attributes.`Run Name`": min(190 + 70 * len(swept), 400)},
        "isAccordionReordered": True,
        "compareRunSections": [
            {
                "uuid": str(section),
                "name": name,
                "display": True,
                "isReordered": True,
                "columns": min(len(charts), 2),
                "cardHeight": height,
            }
            for section, (name, height, charts) in enumerate(sections)
        ],
        "compareRunCharts": [
            {
                "uuid": f"{section}-{at}",
                "metricSectionId": str(section),
                "isGenerated": False,
                "deleted": False,
                "runsCountToCompare": MOST_RUNS_CHARTED,
                **chart,
            }
            for section, (_, _, charts) in enumerate(sections)
            for at, chart in enumerate(charts)
        ],
    }


def _sections(comparison: Comparison) -> list[tuple[str, int, list[dict[str, Any]]]]:
    """Each one's title, height and charts.

    Beside charts MLflow lists only names, so a title names the winner, and the table is a chart.
    """
    winners, title = list(comparison.winners.values()), "Curves by epoch"
    if winners:
        title = f"★ Winner: {_shortened(winners[0])}"
    if winners[1:]:
        title = f"★ {len(winners)} winners, at the top of the list"
    if winners:  # MLflow keeps the title when one leaves the view for other sweeps' runs
        title += f" · sweep {comparison.tags['sweep']}"
    if comparison.label:
        title = f"{comparison.label[-30:]} · {title}"
    score = " or ".join(comparison.metrics)
    if comparison.is_lower_better:
        score += ", lower is better"
    numbers = [key for key, is_number in comparison.keys.items() if is_number]
    scatters = [_scatter("summary/n_parameters", side) for side in ("train", "val")]
    scatters += [_scatter(f"swept/{key}", "val") for key in numbers[:MOST_KEYS_CHARTED]]
    return [
        (title, 400, [*map(_curves, ["loss", *comparison.curves])]),
        (f"Score: {_shortened(score)}", 300, scatters),
        ("Swept keys, verdicts and scores", 800, [_table()]),
    ]


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def _curves(name: str) -> dict[str, Any]:
    return {
        "type": "LINE",
        "metricKey": f"{name}/train",
        "selectedMetricKeys": [f"{name}/train", f"{name}/val"],
        "displayPoints": False,  # under 60 epochs, markers would hide the dashes
        "xAxisKey": "step",
        "scaleType": "linear",
        "xAxisScaleType": "linear",
        "lineSmoothness": 0,
        "yAxisKey": "metric",
        "yAxisExpressions": [],
        "range": {},
        "selectedXAxisMetricKey": "",
    }


def _scatter(metric: str, side: str) -> dict[str, Any]:
    return {
        "type": "SCATTER",
        "xaxis": {"key": metric, "type": "METRIC"},
        "yaxis": {"key": f"summary/{side}_score", "type": "METRIC"},
    }


def _table() -> dict[str, Any]:
    return {
        "type": "DIFFERENCE",
        "chartName": "Runs",
        "compareGroups": ["Parameters", "Tags", "Model metrics"],
        "showDifferencesOnly": True,
        "showChangeFromBaseline": False,
        "baselineColumnUuid": "",
    }
