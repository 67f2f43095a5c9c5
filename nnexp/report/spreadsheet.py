"""CSV that a spreadsheet opens without running anything."""

import re
from typing import Any

import pandas as pd

FORMULA = re.compile(r"\s*[=@]|\s*[-+](?!\d*\.?\d*$)|[\t\r]")


def write_csv(table: pd.DataFrame, destination: Any) -> None:
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(["str", "object"]):
        safe[name] = safe[name].map(_as_text)
    safe.to_csv(destination, index=False, encoding="utf-8", lineterminator="\n")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
