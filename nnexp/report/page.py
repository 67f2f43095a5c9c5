"""The report: one HTML page that needs nothing beside it, its figures, and `results.csv`."""

import base64
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from nnexp.report import colours, wording
from nnexp.report.figures import DOTS_PER_INCH, draw_section
from nnexp.report.results import results_table
from nnexp.report.sections import MOST_SECTIONS, sections_of
from nnexp.report.spreadsheet import write_csv
from nnexp.study.results import Sweep, Verdict

ROWS_OPEN = 12  # of a longer table, the rest is folded away


def write_report(sweep: Sweep, verdicts: dict[str, Verdict], folder: Path) -> Path:
    write_csv(results_table(sweep, verdicts), folder / "results.csv")
    (folder / "figures").mkdir(exist_ok=True)
    sections = sections_of(sweep, verdicts)
    drawn = [
        (
            section,
            draw_section(
                section, folder / "figures", f"{at + 1}-{section.name[:40]}-" * (len(sections) > 1)
            ),
        )
        for at, section in enumerate(sections[:MOST_SECTIONS])
    ]
    template = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True
    ).from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    html = template.render(
        sweep=sweep,
        verdicts=verdicts,
        rows=sweep.entries if len(sweep.entries) <= ROWS_OPEN else wording.ranked(sweep),
        rows_open=ROWS_OPEN,
        sections=sections,
        drawn=drawn,
        image=_image,
        wording=wording,
        colours=colours.VERDICTS,
    )
    page = folder / "report.html"
    page.write_text(html, "utf-8")
    return page


def _image(png: Path) -> dict[str, str | int]:
    content = png.read_bytes()
    pixels_wide = int.from_bytes(content[16:20])
    return {
        "src": f"data:image/png;base64,{base64.b64encode(content).decode()}",
        "width": pixels_wide * 100 // DOTS_PER_INCH,
    }
