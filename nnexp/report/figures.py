"""Draw one figure and save it. A report does this in its `FigureWorkers`."""

from pathlib import Path

import matplotlib
from matplotlib.backends import backend_agg, backend_svg  # noqa: F401 - loaded while idle
from matplotlib.figure import Figure

from nnexp.report import comparisons, networks
from nnexp.report.sections import Section
from nnexp.report.style import STYLE

DOTS_PER_INCH = 150
DRAWINGS = {
    "curves": networks.curves,
    "keys": comparisons.against_keys,
    "map": comparisons.depth_by_width,
    "gradients": comparisons.gradients,
    "bias_variance": comparisons.bias_and_variance,
    "boundaries": networks.boundaries,
    "mistakes": networks.mistakes,
}


def figure_of(kind: str, section: Section) -> Figure | None:
    with matplotlib.rc_context(STYLE):
        return DRAWINGS[kind](section)


def draw(kind: str, section: Section, png: Path) -> bool:
    """Whether the figure suits the section. It is saved as PNG for the page, and as SVG."""
    with matplotlib.rc_context(STYLE):
        if (figure := DRAWINGS[kind](section)) is None:
            return False
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if not axis.get_label_text():  # or every pass measures the ticks to place a blank
                axis.set_label_coords(0.5, 0.5)
        # Laid out once: `savefig` would do it for each format, and draw twice each time.
        backend_agg.FigureCanvasAgg(figure)
        figure.set_dpi(DOTS_PER_INCH)
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        figure.savefig(png, dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
        figure.savefig(png.with_suffix(".svg"))
    return True
