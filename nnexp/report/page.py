"""The report: one HTML page that needs nothing beside it, its figures, and `results.csv`."""

import base64
import re
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from nnexp.report import colours, wording
from nnexp.report.painters import Painters
from nnexp.report.results import results_table
from nnexp.report.sections import MOST_SECTIONS, sections_of
from nnexp.report.spreadsheet import write_csv
from nnexp.study.results import Sweep, Verdict
from nnexp.workers import result_of

ROWS_OPEN = 12  # of a longer table, the rest is folded away
FIGURES = ("curves", "keys", "map", "gradients", "bias_variance", "boundaries", "mistakes")


class Report:
    """The figures begin when it is made, and `write` waits for them."""

    def __init__(
        self, sweep: Sweep, verdicts: dict[str, Verdict], folder: Path, painters: Painters
    ) -> None:
        self._sweep, self._verdicts, self._folder = sweep, verdicts, folder
        self._sections = sections_of(sweep, verdicts)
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
                {kind: (png, painters.draw(kind, light, png)) for kind, png in files.items()}
            )

    def write(self) -> Path:
        sweep = self._sweep
        write_csv(results_table(sweep, self._verdicts), self._folder / "results.csv")
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
        images = [
            {kind: _image(png) for kind, (png, drawing) in figures.items() if result_of(drawing)}
            for figures in self._figures
        ]
        html = template.render(
            sweep=sweep,
            verdicts=self._verdicts,
            rows=sweep.entries if len(sweep.entries) <= ROWS_OPEN else wording.ranked(sweep),
            rows_open=ROWS_OPEN,
            sections=self._sections,
            drawn=list(zip(self._sections, images, strict=False)),
            wording=wording,
            colours=colours.VERDICTS,
        )
        page = self._folder / "report.html"
        page.write_text(html, "utf-8")
        return page


def _image(png: Path) -> dict[str, Any]:
    content = png.read_bytes()
    pixels_wide = int.from_bytes(content[16:20])
    source = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    return {"src": source, "width": pixels_wide * 2 // 3}  # at its natural size, for 150 dpi
