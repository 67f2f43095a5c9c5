"""Draw figures in other processes, as matplotlib is slow to import and holds the GIL."""

from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from nnexp.workers import ROOT, Workers

if TYPE_CHECKING:
    from nnexp.report.sections import Section

MODULE = "nnexp.report.figures"


class FigureWorkers(Workers):
    def __init__(self, after: Workers | None = None) -> None:
        # Away from the user's folder, whose matplotlibrc is meant for other figures.
        super().__init__("draws the figures", MODULE, n_processes=2, folder=ROOT, after=after)

    def draw(self, kind: str, section: "Section", png: Path) -> Future[bool]:
        return self.call(f"{MODULE}:draw", kind, section, png)
