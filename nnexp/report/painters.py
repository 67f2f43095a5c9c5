"""Processes that draw the figures."""

from concurrent.futures import Future
from typing import Any

from nnexp.workers import Workers


class Painters(Workers):
    def __init__(self, after: Workers | None = None) -> None:
        super().__init__("draws the figures", "nnexp.report.figures", n_processes=2, after=after)

    def draw(self, *arguments: Any) -> Future[bool]:
        """`figures.draw(*arguments)`, in a painter."""
        return self.call("nnexp.report.figures:draw", *arguments)
