"""The report: one HTML page that needs nothing beside it, its figures, and `results.csv`."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nnexp import colours
from nnexp.config import as_shown
from nnexp.report import wording
from nnexp.report.figures import FIGURES, Figure, curves, playback
from nnexp.report.figures.parts import CONFIG, Spec
from nnexp.report.figures.text import as_plain_text
from nnexp.report.files import FigureWorker, add_pngs
from nnexp.report.results import results_table
from nnexp.report.sections import MOST_SECTIONS, Section, sections_of
from nnexp.report.spreadsheet import write_csv
from nnexp.study.results import Sweep, examples_of
from nnexp.verdicts.advice import next_step
from nnexp.verdicts.winner import about_winner, in_context
from nnexp.workers import result_of

MOST_CURVE_POINTS = 100_000  # epochs over all of a page's networks
MOST_CHOSEN = 4  # rows that are chosen at first
FILE_COLUMNS = 4


class Report:
    """The figures' files begin when it is made, and `write` waits for them."""

    def __init__(
        self, sweep: Sweep, folder: Path, worker: FigureWorker, *, with_files: bool = True
    ) -> None:
        self._sweep, self._folder, self._sections = sweep, folder, sections_of(sweep)
        self._script, self._drawings, self._with_files = worker.script(), [], with_files
        self._panels: list[dict[str, list[Spec]]] = []
        (folder / "figures" if with_files else folder).mkdir(parents=True, exist_ok=True)
        for number, section in enumerate(self._sections[:MOST_SECTIONS], 1):
            name = re.sub(r"[^\w-]", "_", section.name[:40], flags=re.ASCII)
            prefix = f"{number}-{name}-" if len(self._sections) > 1 else ""
            drawn = {kind: it for kind, figure in FIGURES.items() if (it := figure.panels(section))}
            self._panels.append(drawn)
            for kind, panels in drawn.items() if with_files else ():
                svg = folder / "figures" / f"{prefix}{kind}.svg"
                self._drawings.append(worker.draw(as_plain_text(_as_file(kind, panels)), svg))

    def write(self) -> Path:
        """Returns the page."""
        if self._with_files:
            write_csv(results_table(self._sweep), self._folder / "results.csv")
        shown = [
            {kind: panels for kind, panels in drawn.items() if not FIGURES[kind].is_explored}
            for drawn in self._panels
        ]
        html = render(
            "page.html",
            self._sweep,
            sections=self._sections,
            section_names={entry: it.name for it in self._sections for entry in it.entries},
            shown=shown,
            figures=FIGURES,
            fit_figure=_fit_figure(self._sweep),
            chosen=_first_chosen(self._sections),
            data=as_plain_text(_page_data(self._sweep) | {"figures": shown}),
            vega=result_of(self._script),
        )
        (page := self._folder / "report.html").write_text(html, "utf-8")
        if self._drawings:
            add_pngs(self._drawings)
        return page


def render(template: str, sweep: Sweep, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    jinja.filters["count"] = "{:,}".format
    jinja.globals |= {"wording": wording, "colours": colours.VERDICTS, "as_shown": as_shown}
    jinja.globals |= {it.__name__: it for it in (next_step, about_winner, in_context)}
    jinja.globals["source"] = lambda name: loader.get_source(jinja, name)[0]
    return jinja.get_template(template).render(sweep=sweep, **values)


def _as_file(kind: str, panels: list[Spec]) -> Spec:
    n_rows = FIGURES[kind].n_rows if len(panels) > 2 else 1
    n_columns = -(-len(panels) // (n_rows or -(-len(panels) // FILE_COLUMNS)))
    parameters = panels[0].get("params", [])  # they belong to the outermost spec
    return {
        "concat": [{key: it for key, it in panel.items() if key != "params"} for panel in panels],
        "columns": n_columns,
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
    rows = [
        {
            "name": entry.name,
            "curves": curves.record(entry, most_points) if entry.result.epochs else None,
            "epochs": entry.playback.epochs if entry.playback else [],
            "fit": [playback.fit(entry, entry.name)]
            if entry.playback and entry.playback.frames
            else [],
            "units": playback.units(entry, entry.name),
        }
        for entry in sweep.entries
    ]
    charts = curves.explored(sweep.entries, " or ".join(labels))
    return {"rows": rows, "charts": charts, "config": CONFIG, "palette": colours.DISTINCT[:-1]}
