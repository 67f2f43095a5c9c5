"""Every figure, defined once as Vega-Lite panels. The page draws them, and so do the files."""

from collections.abc import Callable
from typing import NamedTuple

from nnexp.report.figures import comparisons, curves, measures, mistakes, playback
from nnexp.report.figures.parts import Spec
from nnexp.report.sections import Section


class Figure(NamedTuple):
    title: str
    caption: str
    panels: Callable[[Section], list[Spec]]  # none, where the figure does not suit the section
    n_rows: int = 0  # in a file, if the panels must stand in so many rows
    n_columns: int = 0  # in a file, if each row is about something else
    is_on_page: bool = True  # or the page draws the ticked rows in its place


FIGURES = {
    "curves": Figure(
        "Training (solid) against validation (dashed)",
        "Means over the repeats. Loss is what training lowers, and an epoch is one pass over the "
        "training rows. Some distance between the two curves is normal; it is overfitting when "
        "the validation score is clearly behind, or falls. A dot ends each run, and an "
        "extreme value runs along the edge. An ensemble's curves are its first member's.",
        curves.examples,
        n_rows=2,
        is_on_page=False,
    ),
    "curves_by_key": Figure("Curves by key", "", curves.by_key, n_columns=2, is_on_page=False),
    "boundaries": Figure(
        "Decision boundaries",
        "The first repeat's answer for every input, fainter where it is less sure, under up to 200 "
        "of its training rows.",
        playback.boundaries,
        is_on_page=False,
    ),
    "fits": Figure(
        "Fitted curves",
        "The first repeat's answer for every input, and up to 200 of its training rows.",
        playback.fits,
        is_on_page=False,
    ),
    "units": Figure(
        "What hidden units learn",
        "After training, for up to 16 units of the first and the last hidden layer: each unit's "
        "output over the inputs, or on digits its weights. In the pictures, blue is above zero "
        "and orange below.",
        playback.winners_units,
        is_on_page=False,
    ),
    "keys": Figure(
        "Against each swept key",
        "Each finished network's mean and standard deviation. The strip above gives the verdict. "
        "In a grid, the other keys are held at the winner's values. An extreme value is drawn at "
        "the edge; the pointer shows it.",
        comparisons.against_keys,
    ),
    "map": Figure(
        "Depth by width",
        "Validation scores. The winner is outlined, and any other keys are held at its values.",
        comparisons.depth_by_width,
    ),
    "gradients": Figure(
        "Gradients by layer",
        "The root mean square of each layer's weight gradient before the first step, averaged "
        "over the repeats. A layer whose gradient is tiny barely learns.",
        comparisons.gradients,
    ),
    "measures": Figure(
        "Measurements by epoch",
        "Means over the repeats. Under plain gradient descent on all rows at once, a dashed line "
        "marks the sharpness above which a step overshoots: 2 over the learning rate.",
        measures.by_epoch,
    ),
    "bias_variance": Figure(
        "Bias and variance",
        "Variance is how much repeats disagree on a row that they held out. The rest of the "
        "error is bias, which all repeats share, and noise in the target.",
        comparisons.bias_and_variance,
    ),
    "mistakes": Figure(
        "The winner's mistakes",
        "On the test rows, or on the validation rows where there are no test rows.",
        mistakes.of_winner,
    ),
}
