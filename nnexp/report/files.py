"""Figures as PNG and SVG, drawn in another process: the renderer is slow to start."""

import os
from concurrent.futures import Future
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from nnexp.workers import Workers

if TYPE_CHECKING:
    from nnexp.study.trial import Trial

PNG_SCALE = 1.5
LARGE_TABLE = 200_000  # rows


class FigureWorker(Workers):
    def __init__(self, after: Workers | None = None) -> None:
        super().__init__("draws the figures", after=after)

    def warm_up(self, trials: "list[Trial]") -> None:
        """Start the renderer during training, unless a large table needs the memory."""
        if len(trials[0].dataset.y) < LARGE_TABLE:
            self.call(f"{__name__}:_warm_up")

    def draw(self, spec: dict[str, Any], svg: Path) -> Future[None]:
        return self.call(f"{__name__}:_draw", spec, svg.absolute())

    def script(self) -> Future[str]:
        """Vega, Vega-Lite and Vega-Embed, for the page."""
        return self.call(f"{__name__}:_script")


def _warm_up() -> None:
    import vl_convert

    vl_convert.svg_to_png(vl_convert.vegalite_to_svg({"data": {"values": [{}]}, "mark": "text"}))


def _draw(spec: dict[str, Any], svg: Path) -> None:
    import vl_convert

    text = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    svg.write_text(text, "utf-8")
    svg.with_suffix(".png").write_bytes(vl_convert.svg_to_png(text, PNG_SCALE))


def _script() -> str:
    """Cached, as bundling takes over a second."""
    import vl_convert

    cached = user_cache_path("nnexp") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return cached.read_text("utf-8")
    script = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        (draft := cached.with_suffix(f".{os.getpid()}")).write_text(script, "utf-8")
        draft.replace(cached)
    return script
