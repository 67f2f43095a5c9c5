"""The report: one HTML page that needs nothing beside it, its figures, and `results.csv`."""

import base64
import re
from concurrent.futures import Future
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nnexp import colours
from nnexp.report import wording
from nnexp.report.processes import FigureWorkers
from nnexp.report.results import results_table
from nnexp.report.sections import MOST_SECTIONS, sections_of
from nnexp.report.spreadsheet import write_csv
from nnexp.study.results import Sweep
from nnexp.verdicts.advice import next_step
from nnexp.verdicts.winner import about_winner, in_context
from nnexp.workers import result_of

ROWS_OPEN = 12  # of a longer table, the rest is folded away
FIGURES = ("curves", "keys", "map", "gradients", "bias_variance", "boundaries", "mistakes")


class Report:
    """The figures begin when it is made, and `write` waits for them."""

    def __init__(self, sweep: Sweep, folder: Path, workers: FigureWorkers) -> None:
        self._sweep, self._folder, self._sections = sweep, folder, sections_of(sweep)
        self._figures: list[dict[str, tuple[Path, Future[bool]]]] = []
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        for number, section in enumerate(self._sections[:MOST_SECTIONS], 1):
            name = re.sub(r"[^\w-]", "_", section.name[:40], flags=re.ASCII)
            prefix = f"{number}-{name}-" if len(self._sections) > 1 else ""
            files = {
                kind: folder.absolute() / "figures" / f"{prefix}{kind}.png" for kind in FIGURES
            }
            light = section.lightened()
            self._figures.append(
                {kind: (png, workers.draw(kind, light, png)) for kind, png in files.items()}
            )

    def write(self) -> Path:
        write_csv(results_table(self._sweep), self._folder / "results.csv")
        images = [
            {kind: _image(png) for kind, (png, drawing) in figures.items() if result_of(drawing)}
            for figures in self._figures
        ]
        drawn = list(zip(self._sections, images, strict=False))
        page = self._folder / "report.html"
        page.write_text(
            _render("page.html", self._sweep, sections=self._sections, drawn=drawn), "utf-8"
        )
        return page


def summary_html(sweep: Sweep) -> str:
    """For a notebook's cell: the table, the winners and the curves."""
    from nnexp.report.figures import draw

    with TemporaryDirectory() as folder:
        png = Path(folder, "curves.png")
        sections = sections_of(sweep)[:MOST_SECTIONS]
        images = [_image(png) for section in sections if draw("curves", section, png)]
    return _render("summary.html", sweep, images=images)


def _render(template: str, sweep: Sweep, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return jinja.get_template(template).render(
        sweep=sweep,
        rows=sweep.entries if len(sweep.entries) <= ROWS_OPEN else sweep.ranked(),
        rows_open=ROWS_OPEN,
        wording=wording,
        next_step=next_step,
        about_winner=about_winner,
        in_context=in_context,
        colours=colours.VERDICTS,
        **values,
    )


def _image(png: Path) -> dict[str, Any]:
    content = png.read_bytes()
    pixels_wide = int.from_bytes(content[16:20])
    source = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    return {"src": source, "width": pixels_wide * 2 // 3}  # at its natural size, for 150 dpi
