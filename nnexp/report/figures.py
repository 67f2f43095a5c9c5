"""Draw the figures that suit a sweep, and save each as PNG for the page and PDF for a paper."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from nnexp.report import comparisons, networks
from nnexp.report.sections import Section
from nnexp.report.style import STYLE

DOTS_PER_INCH = 150


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    title: str
    caption: str
    draw: Callable[[Section], Figure | None]


KINDS = (
    Kind(
        "curves",
        "Training against validation",
        "The mean over the repeats, with a band of one standard deviation. Curves that stay poor together underfit; curves that part overfit.",
        networks.curves,
    ),
    Kind(
        "keys",
        "Against each swept key",
        "Each finished network's mean and standard deviation. In a grid, the other keys are held at the winner's values.",
        comparisons.against_keys,
    ),
    Kind(
        "map",
        "Depth by width",
        "The winner is outlined. Any other keys are held at its values.",
        comparisons.depth_by_width,
    ),
    Kind(
        "gradients",
        "Gradients by layer",
        "The root mean square of each layer's weight gradient before the first step, averaged over the repeats.",
        comparisons.gradients,
    ),
    Kind(
        "bias_variance",
        "Bias and variance",
        "Variance is how much repeats disagree on a row that they all held out. The rest of the error is bias, and noise in the target.",
        comparisons.bias_and_variance,
    ),
    Kind(
        "boundaries",
        "Decision boundaries",
        "The first repeat's predicted class, under up to 200 of its training points.",
        networks.boundaries,
    ),
    Kind(
        "mistakes",
        "The winner's mistakes",
        "On the test rows, or on the validation rows where there are no test rows.",
        networks.mistakes,
    ),
)


def draw_section(section: Section, folder: Path, prefix: str) -> list[tuple[str, str, Path]]:
    """The title, the caption and the PNG file of each figure that suits the section."""
    drawn = []
    with matplotlib.rc_context(STYLE):
        for kind in KINDS:
            if (figure := kind.draw(section)) is not None:
                path = folder / (re.sub(r"[^\w-]", "_", prefix + kind.name) + ".png")
                figure.savefig(path, dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
                figure.set_layout_engine(
                    "none"
                )  # laying it out again would take as long as drawing
                figure.savefig(path.with_suffix(".pdf"))
                drawn.append((kind.title, kind.caption, path))
    return drawn
