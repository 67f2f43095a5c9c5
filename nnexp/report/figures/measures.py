"""What the key `measure` found, by epoch."""

from nnexp import colours
from nnexp.config import Config
from nnexp.report.figures.parts import (
    Spec,
    coloured,
    distinct_labels,
    layer,
    number,
    panel,
    short,
    tips,
)
from nnexp.report.sections import Section
from nnexp.study.examples import examples_of


def by_epoch(section: Section) -> list[Spec]:
    """A panel for each measure."""
    measured = [entry for entry in section.entries if "by_epoch" in entry.result.measures]
    entries = examples_of(measured, len(colours.SERIES))
    names = distinct_labels([section.label(entry) for entry in entries], 36) if entries else []
    rows: dict[str, list[Spec]] = {}
    limits = []
    for name, entry in zip(names, entries, strict=True):
        for measure, (epochs, means) in entry.result.measures["by_epoch"].items():
            rows.setdefault(measure, []).extend(
                {"name": name, "epoch": epoch, "value": short(mean)}
                for epoch, mean in zip(epochs, means, strict=True)
            )
        if _is_plain_descent(config := entry.result.config):
            limits.append({"name": name, "value": 2 / config["learning_rate"]})
    return [_panel(it, rows[it], names, limits if it == "sharpness" else []) for it in rows]


def _panel(measure: str, rows: list[Spec], names: list[str], limits: list[Spec]) -> Spec:
    shared = {"y": number("value", measure, zero=True), "color": coloured("name", names)}
    lines = layer(
        {"type": "line", "point": {"size": 14}},
        x=number("epoch", "epoch", nice=False),
        tooltip=tips("name", "epoch", "value"),
        **shared,
    )
    highest = max((row["value"] for row in rows), default=0)
    in_view = [limit for limit in limits if limit["value"] < 2 * highest]
    rules = layer({"type": "rule", "strokeDash": [6, 3]}, rows=in_view, **shared)
    return panel(rows, lines, rules, width=480, height=260)


def _is_plain_descent(config: Config) -> bool:
    plain = {"optimizer": "sgd", "momentum": 0, "batch_size": None, "schedule": "constant"}
    return all(config[key] == value for key, value in plain.items())
