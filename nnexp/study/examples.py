"""Which of many configurations a figure shows."""

from collections.abc import Sequence

from nnexp.study.results import Entry


def examples_of(entries: Sequence[Entry], most: int) -> list[Entry]:
    """All of them if they fit; else a winner, one of each finding, and an even spread."""
    if len(entries) <= most:
        return list(entries)
    best = max(
        range(len(entries)), key=lambda at: (bool(entries[at].winner), entries[at].result.merit)
    )
    by_label = {entry.verdict.label: at for at, entry in enumerate(entries)}
    by_label.pop(entries[best].verdict.label)
    by_finding = {str(entry.verdict): at for at, entry in enumerate(entries)}
    spread = [round(n * (len(entries) - 1) / max(most - 1, 1)) for n in range(most)]
    examples = [best, *by_label.values(), *by_finding.values()]
    wishes = dict.fromkeys([*examples, 0, len(entries) - 1, *spread])
    return [entries[at] for at in sorted(list(wishes)[:most])]
