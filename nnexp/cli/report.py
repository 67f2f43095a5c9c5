"""`nnexp report`: a sweep's table and report, from MLflow alone."""

import re
from pathlib import Path

from nnexp.checks import InputError
from nnexp.cli.stored import open_store
from nnexp.report import terminal
from nnexp.report.page import write_report
from nnexp.study.verdict import judge_sweep


def run(words: list[str]) -> int:
    store, names, _ = open_store(words, 1)
    sweep = store.sweep(store.find_sweep(*names))
    if not sweep.entries:
        raise InputError(f"Sweep {sweep.id} has no finished runs.")
    verdicts = judge_sweep(sweep)
    folder = Path("reports", re.sub(r"[^\w-]", "_", sweep.id))
    folder.mkdir(parents=True, exist_ok=True)
    terminal.show_sweep(sweep, verdicts, write_report(sweep, verdicts, folder))
    return 0
