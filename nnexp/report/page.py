"""The report: one HTML page that needs nothing beside it, its figures, and `results.csv`."""

import math
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nnexp import colours
from nnexp.config import as_shown
from nnexp.report import files, wording
from nnexp.report.advice import next_step
from nnexp.report.comparison import comparisons_of, which_keys_matter
from nnexp.report.figures import FIGURES, Figure, curves, playback
from nnexp.report.figures.bars import bars_of
from nnexp.report.figures.forest import forest_plots
from nnexp.report.figures.parts import CONFIG, Spec
from nnexp.report.figures.text import as_plain_text
from nnexp.report.results import results_table
from nnexp.report.sections import MOST_SECTIONS, Section, sections_of
from nnexp.report.spreadsheet import write_csv
from nnexp.report.winner import about_winner, context, headline, in_context, may_be_guessing
from nnexp.study.examples import examples_of
from nnexp.study.results import Entry, Sweep

MOST_CURVE_POINTS = 100_000  # epochs over all of a page's networks
MOST_CHOSEN = 4  # rows that are chosen at first
FILE_COLUMNS = 4
RIGHT_TO_LEFT = re.compile(r"{0}+(?: {0}+)*".format(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"))


def write_report(sweep: Sweep, folder: Path, *, figures: bool) -> Path:
    """Returns the page."""
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(results_table(sweep), folder / "results.csv")
    (page := folder / "report.html").write_text(as_html(sweep), "utf-8")
    if figures:
        _write_figures(sweep, folder / "figures")
    return page


def folder_for(sweep: Sweep) -> Path:
    """Where a report goes when Hydra names no folder."""
    return Path("reports", re.sub(r"[^\w-]", "_", sweep.id))


def as_html(sweep: Sweep) -> str:
    sections = sections_of(sweep)
    fixed = {kind: figure for kind, figure in FIGURES.items() if figure.is_on_page}
    shown = [_panels(section, fixed) for section in sections[:MOST_SECTIONS]]
    comparisons = comparisons_of(sweep)
    forests = {"compare": forest_plots(comparisons)}
    return render(
        "page.html",
        sweep,
        sections=sections,
        section_names={entry: it.name for it in sections for entry in it.entries},
        shown=shown,
        keys_that_matter=which_keys_matter(comparisons, sweep) if comparisons else "",
        figures=FIGURES,
        fit_figure=_fit_figure(sweep),
        chosen=_first_chosen(sections),
        data=as_plain_text(_page_data(sweep) | {"figures": [*shown, forests]}),
        vega=files.script(),
    )


def render(template: str, sweep: Sweep, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    jinja.filters["count"] = "{:,}".format
    jinja.filters["isolated"] = _isolated
    jinja.globals |= {"wording": wording, "colours": colours.VERDICTS, "as_shown": as_shown}
    functions = (next_step, about_winner, in_context, headline, context, may_be_guessing, bars_of)
    jinja.globals |= {it.__name__: it for it in functions}
    jinja.globals["source"] = lambda name: loader.get_source(jinja, name)[0]
    return jinja.get_template(template).render(sweep=sweep, **values)


def _isolated(text: str) -> str:
    """Or a name in Arabic or Hebrew would change places with the numbers around it."""
    return RIGHT_TO_LEFT.sub("\N{FIRST STRONG ISOLATE}\\g<0>\N{POP DIRECTIONAL ISOLATE}", text)


def _panels(section: Section, figures: dict[str, Figure]) -> dict[str, list[Spec]]:
    """Of the figures that suit the section."""
    return {kind: panels for kind, it in figures.items() if (panels := it.panels(section))}


def _write_figures(sweep: Sweep, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    sections, specs = sections_of(sweep), {}
    if forests := forest_plots(comparisons_of(sweep)):
        specs[folder / "compare.svg"] = _as_file(forests)
    for number, section in enumerate(sections[:MOST_SECTIONS], 1):
        name = re.sub(r"[^\w-]", "_", section.name[:40], flags=re.ASCII)
        prefix = f"{number}-{name}-" if len(sections) > 1 else ""
        for kind, panels in _panels(section, FIGURES).items():
            figure = FIGURES[kind]
            specs[folder / f"{prefix}{kind}.svg"] = _as_file(
                panels, figure.n_rows, figure.n_columns
            )
    files.draw(as_plain_text(specs))


def _as_file(panels: list[Spec], n_rows: int = 0, n_columns: int = 0) -> Spec:
    legends = "independent" if n_columns else "shared"
    n_rows = n_rows if len(panels) > 2 else 1
    n_rows = n_rows or math.ceil(len(panels) / FILE_COLUMNS)
    parameters = panels[0].get("params", [])  # they belong to the outermost spec
    return {
        "concat": [{key: it for key, it in panel.items() if key != "params"} for panel in panels],
        "columns": n_columns or math.ceil(len(panels) / n_rows),
        "resolve": {"scale": {"color": legends, "strokeDash": legends}},
        "params": parameters,
        "config": CONFIG,
    }


def _fit_figure(sweep: Sweep) -> Figure:
    """The page shows boundaries and fitted curves under one heading."""
    kinds = {entry.playback.kind for entry in sweep.entries if entry.playback}
    boundaries, fits = FIGURES["boundaries"], FIGURES["fits"]
    if {"line", "plane"} <= kinds:
        return fits._replace(title=f"{boundaries.title} and {fits.title.lower()}")
    return fits if "line" in kinds else boundaries


def _first_chosen(sections: list[Section]) -> set[Any]:
    entries = sections[0].entries
    return set(examples_of([entry for entry in entries if entry.playback] or entries, MOST_CHOSEN))


def _page_data(sweep: Sweep) -> dict[str, Any]:
    """What the page's script draws for any of the table's rows, in the order of the entries."""
    most_points = max(8, MOST_CURVE_POINTS // len(sweep.entries))
    labels = {entry.result.data.curve_label: None for entry in sweep.entries}
    shown = {it.result.data.setting: it.playback.kind for it in sweep.entries if it.playback}
    rows = [
        {
            "name": entry.name,
            "verdict": str(entry.verdict),
            "colour": colours.VERDICTS[entry.verdict.label],
            "winner": bool(entry.winner),
            "curves": curves.record(entry, most_points) if entry.result.epochs else None,
            "missing": _why_missing(entry, shown),
            "epochs": [it for it in entry.playback.epochs if it] if entry.playback else [],
            "fit": [playback.fit(entry, entry.name)]
            if entry.playback and entry.playback.frames
            else [],
            "units": playback.units(entry, entry.name),
        }
        for entry in sweep.entries
    ]
    charts = curves.explored(sweep.entries, " or ".join(labels))
    return {"rows": rows, "charts": charts, "config": CONFIG, "palette": colours.SERIES}


def _why_missing(entry: Entry, shown: dict[str, str]) -> str:
    """What cannot be drawn of a row. `shown` is the kind of playback, by data setting."""
    if not entry.result.epochs:
        if entry.result.diverged_at:
            return "Nothing to draw, as it diverged in the first epoch"
        return "No curves, as it is not trained by epoch or by stage"
    if entry.playback or not shown:
        return ""
    if entry.result.diverged_at:
        return "Curves only, as it diverged"
    kind = shown.get(entry.result.data.setting)
    if kind is None or (kind == "images" and not entry.trial.is_network):
        return "No boundary or fit, which need one or two columns of numbers and few classes"
    return "Curves only, as fits and units are kept for just some of a sweep's networks"
