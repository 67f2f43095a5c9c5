"""A saved view that opens MLflow's UI on a sweep's comparison.

MLflow does not document the format. A browser test holds it, and nothing else depends on it.
"""

import json
import os
import time
from typing import Any
from urllib.parse import urlencode

from mlflow import MlflowClient

NOTE_TAG = "mlflow.note.content"
NOTE_START = "[Compare the latest sweep]"
MOST_RUNS_CHARTED = 100


def comparison_path(experiment_id: str, sweep_id: str) -> str:
    query = {"workflowType": "machine_learning", "viewStateShareKey": sweep_id}
    query["compareRunsMode"] = "CHART"
    if workspace := os.environ.get("MLFLOW_WORKSPACE"):
        query["workspace"] = workspace
    return f"/#/experiments/{experiment_id}/runs?{urlencode(query)}"


def save(
    client: MlflowClient, experiment: str, sweep_id: str, keys: list[str], score_names: list[str]
) -> None:
    state = json.dumps(_state(sweep_id, keys, score_names))
    view = {"name": sweep_id, "createdAt": int(time.time() * 1000), "state": state}
    client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{sweep_id}", json.dumps(view))
    if client.get_experiment(experiment).tags.get(NOTE_TAG, NOTE_START).startswith(NOTE_START):
        link = f"{NOTE_START}({comparison_path(experiment, sweep_id)})"
        client.set_experiment_tag(experiment, NOTE_TAG, link)


def _state(sweep_id: str, keys: list[str], score_names: list[str]) -> dict[str, Any]:
    columns = [
        "tags.`verdict`",
        "metrics.`summary/train_score`",
        "metrics.`summary/val_score`",
        *(f"params.`{key}`" for key in keys),
        "tags.`cause`",
        "tags.`winner`",
        "metrics.`summary/n_parameters`",
    ]
    # Beside charts, MLflow's list of runs shows only their names, so the table is a chart too.
    sections = [
        (
            "Training and validation (dashed)",
            340,
            [*map(_curves, ["loss", *score_names])],
        ),
        ("Score against network size", 300, [_against_size("train"), _against_size("val")]),
        ("Swept keys, verdicts and scores", 800, [_table()]),
    ]
    return {
        "searchFilter": f"tags.sweep = '{sweep_id}'",
        "orderByKey": "metrics.`summary/val_score`",
        "orderByAsc": False,
        "runsHiddenMode": "SHOW_ALL",
        "selectedColumns": columns,
        "columnOrder": ["attributes.`Run Name`", *columns],
        "isAccordionReordered": True,
        "compareRunSections": [
            {
                "uuid": name,
                "name": name,
                "display": True,
                "isReordered": True,
                "columns": len(charts),
                "cardHeight": height,
            }
            for name, height, charts in sections
        ],
        "compareRunCharts": [
            {
                "uuid": f"{name} {at}",
                "metricSectionId": name,
                "isGenerated": False,
                "deleted": False,
                "runsCountToCompare": MOST_RUNS_CHARTED,
                **chart,
            }
            for name, _, charts in sections
            for at, chart in enumerate(charts)
        ],
    }


def _curves(name: str) -> dict[str, Any]:
    return {
        "type": "LINE",
        "metricKey": f"{name}/train",
        "selectedMetricKeys": [f"{name}/train", f"{name}/val"],
        "xAxisKey": "step",
        "scaleType": "linear",
        "xAxisScaleType": "linear",
        "lineSmoothness": 0,
        "yAxisKey": "metric",
        "yAxisExpressions": [],
        "range": {},
        "selectedXAxisMetricKey": "",
    }


def _against_size(side: str) -> dict[str, Any]:
    return {
        "type": "SCATTER",
        "xaxis": {"key": "summary/n_parameters", "type": "METRIC"},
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
