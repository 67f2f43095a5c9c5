"""What needs Vega's renderer. It runs in a child, as it holds the GIL and its threads never end."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from nnexp.cache import cached_text
from nnexp.workers import Worker, result_of

PNG_SCALE = 1.5


def draw(specs: dict[Path, dict[str, Any]]) -> None:
    """Each as the SVG file at its path, and as PNG and PDF files beside it."""
    _in_child("_draw", specs)


def script() -> str:
    """Vega, Vega-Lite and Vega-Embed, for the page. Cached, as bundling takes over a second."""
    return cached_text(f"vega-{version('vl-convert-python')}.js", lambda: _in_child("_bundle"))


def _in_child(function: str, *arguments: Any) -> Any:
    with Worker("draws the figures") as renderer:
        return result_of(renderer.call(f"{__name__}:{function}", *arguments))


def _draw(specs: dict[Path, dict[str, Any]]) -> None:
    import vl_convert

    for path, spec in specs.items():
        path.write_text(svg := vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]), "utf-8")
        path.with_suffix(".png").write_bytes(vl_convert.svg_to_png(svg, PNG_SCALE))
        path.with_suffix(".pdf").write_bytes(vl_convert.svg_to_pdf(svg))


def _bundle() -> str:
    import vl_convert

    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
