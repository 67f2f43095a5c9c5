"""Figures as SVG and PNG, drawn in other processes: the renderer is slow and holds the GIL."""

from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnexp.cache import cached_text
from nnexp.workers import Worker, result_of

if TYPE_CHECKING:
    from nnexp.study.trial import Trial

PNG_SCALE = 1.5
LARGE_TABLE = 200_000  # rows


class FigureWorker(Worker):
    def __init__(self, after: Worker | None = None) -> None:
        super().__init__("draws the figures", after=after)

    def warm_up(self, trials: "list[Trial]") -> None:
        """Start the renderer during training, unless a large table needs the memory."""
        if len(trials[0].dataset.y) < LARGE_TABLE:
            self.call(f"{__name__}:_warm_up")

    def draw(self, spec: dict[str, Any], svg: Path) -> Future[Path]:
        return self.call(f"{__name__}:_draw", spec, svg.absolute())

    def script(self) -> Future[str]:
        """Vega, Vega-Lite and Vega-Embed, for the page."""
        return self.call(f"{__name__}:_script")


def add_pngs(drawings: list[Future[Path]]) -> None:
    """Each on the second core, while the next SVG is drawn."""
    with Worker("draws the PNG files") as worker:
        for png in [worker.call(f"{__name__}:_add_png", result_of(svg)) for svg in drawings]:
            result_of(png)


def _warm_up() -> None:
    import vl_convert

    vl_convert.vegalite_to_svg({"data": {"values": [{}]}, "mark": "text"})
    _script()  # on a first run, this fills its cache while the engine compiles


def _draw(spec: dict[str, Any], svg: Path) -> Path:
    import vl_convert

    svg.write_text(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]), "utf-8")
    return svg


def _add_png(svg: Path) -> None:
    import vl_convert

    svg.with_suffix(".png").write_bytes(vl_convert.svg_to_png(svg.read_text("utf-8"), PNG_SCALE))


def _script() -> str:
    """Cached, as bundling takes over a second."""
    import vl_convert

    bundle = partial(vl_convert.javascript_bundle, "window.vegaEmbed = vegaEmbed;")
    return cached_text(f"vega-{version('vl-convert-python')}.js", bundle)
