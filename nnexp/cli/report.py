"""`nnexp report`: a sweep's table and report, from MLflow alone."""

import re
from pathlib import Path

from nnexp.checks import InputError
from nnexp.report.painters import Painters


def run(words: list[str]) -> int:
    with Painters() as painters:  # they start up during the slow imports
        from nnexp.cli.stored import find_store
        from nnexp.report import terminal
        from nnexp.report.page import Report
        from nnexp.study.verdict import judge_sweep
        from nnexp.tracking.store import Store

        location, names, _ = find_store(words, 1)
        store = Store(location)
        sweep = store.sweep(store.find_sweep(*names))
        if not sweep.entries:
            raise InputError(f"Sweep {sweep.id} has no finished runs.")
        verdicts = judge_sweep(sweep)
        folder = Path("reports", re.sub(r"[^\w-]", "_", sweep.id))
        terminal.show_sweep(sweep, verdicts, Report(sweep, verdicts, folder, painters).write())
    return 0
