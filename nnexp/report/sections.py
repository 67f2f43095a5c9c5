"""Which results go into which figure."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

from nnexp.checks import is_number
from nnexp.study.results import Entry, Sweep

MOST_SECTIONS = 6


@dataclass(frozen=True, slots=True)
class Section:
    """The results on one data set."""

    name: str
    entries: list[Entry]
    most_panels: int

    @property
    def trained(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.result.diverged_at]

    @property
    def anchor(self) -> Entry:
        """The best winner. A figure about some keys holds the others at its values."""
        if not self.trained:
            return self.entries[0]
        return max(self.trained, key=lambda e: (e.winner is not None, e.result.merit))

    @property
    def keys(self) -> list[str]:
        swept = self.entries[0].swept
        return [key for key in swept if any(e.swept.get(key) != swept[key] for e in self.entries)]

    def label(self, entry: Entry) -> str:
        return entry.name.replace(f"dataset={self.name} ", "") if self.keys else entry.name

    def along(self, *keys: str) -> list[Entry]:
        """The entries that differ from the anchor in these keys alone."""
        anchor, others = self.anchor, [key for key in self.keys if key not in keys]
        return [e for e in self.entries if all(e.swept[key] == anchor.swept[key] for key in others)]

    def examples(self, among: list[Entry]) -> list[Entry]:
        """All of `among` if they fit; else the anchor, one of each finding, and an even spread."""
        if len(among) <= self.most_panels:
            return among
        anchor, step = self.anchor, (len(among) - 1) / (self.most_panels - 1)
        by_finding = {str(entry.verdict): at for at, entry in enumerate(among)}
        wishes = [at for at, entry in enumerate(among) if entry is anchor]
        wishes += [
            *by_finding.values(),
            0,
            len(among) - 1,
            *(round(n * step) for n in range(self.most_panels)),
        ]
        return [among[at] for at in sorted(list(dict.fromkeys(wishes))[: self.most_panels])]

    def with_curves(self) -> list[Entry]:
        return self.examples([entry for entry in self.entries if entry.result.epochs])

    def with_measure(self, name: str) -> list[Entry]:
        return self.examples([entry for entry in self.entries if name in entry.result.measures])

    def lightened(self) -> "Section":
        """Without the curves and boundaries that get no panel, which are most of its size."""
        curves, boundaries = (
            set(shown) for shown in (self.with_curves(), self.with_measure("boundary"))
        )

        def light(entry: Entry) -> Entry:
            result = entry.result
            if entry not in curves:
                result = replace(result, epochs=[], mean={}, deviation={})
            if entry not in boundaries:
                others = {name: it for name, it in result.measures.items() if name != "boundary"}
                result = replace(result, measures=others)
            named: Any = SimpleNamespace(name=entry.name, swept=entry.swept)
            return replace(entry, trial=named, result=result, curves_csv="", pipeline=None)

        return replace(self, entries=[light(entry) for entry in self.entries])


def sections_of(sweep: Sweep) -> list[Section]:
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in sweep.entries:
        groups.setdefault((entry.result.data.name, entry.result.data.metric), []).append(entry)
    most_panels = 8 if len(groups) == 1 else 3
    return [Section(name, entries, most_panels) for (name, _), entries in groups.items()]


def position(entry: Entry, key: str) -> Any:
    """The entry's place on an axis for `key`."""
    return entry.result.data.n_train if key == "train_size" else entry.swept[key]


def is_quantity(entries: list[Entry], key: str) -> bool:
    return key != "seed" and all(is_number(position(entry, key)) for entry in entries)
