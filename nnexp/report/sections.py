"""Which results go into which figure."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nnexp.checks import is_number
from nnexp.config import as_shown
from nnexp.study.results import Entry, Sweep, examples_of

MOST_SECTIONS = 6  # that get figures


@dataclass(frozen=True)
class Section:
    """The results on one source of data, in one metric."""

    name: str
    entries: list[Entry]
    most_panels: int

    @cached_property
    def trained(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.result.diverged_at]

    @cached_property
    def anchor(self) -> Entry:
        """The best winner. A figure about some keys holds the others at its values."""
        return max(self.entries, key=lambda entry: (bool(entry.winner), entry.result.merit))

    @cached_property
    def keys(self) -> list[str]:
        swept = self.entries[0].swept
        return [key for key in swept if any(e.swept.get(key) != swept[key] for e in self.entries)]

    def label(self, entry: Entry) -> str:
        return entry.name.replace(f"dataset={self.name} ", "") if self.keys else entry.name

    def along(self, *keys: str) -> list[Entry]:
        """The entries that differ from the anchor in these keys alone."""
        anchor, others = self.anchor, [key for key in self.keys if key not in keys]
        return [e for e in self.entries if all(e.swept[key] == anchor.swept[key] for key in others)]

    def split_by(self, key: str) -> list["Section"]:
        parts: dict[str, list[Entry]] = {}
        for entry in self.entries:
            parts.setdefault(f"{key}={as_shown(entry.swept[key])}", []).append(entry)
        return [Section(name, entries, self.most_panels) for name, entries in parts.items()]

    def examples(self, among: list[Entry]) -> list[Entry]:
        return examples_of(among, self.most_panels)


def sections_of(sweep: Sweep) -> list[Section]:
    groups: dict[tuple[Any, ...], list[Entry]] = {}
    for entry in sweep.entries:
        data, source = entry.result.data, entry.result.config["dataset"]
        key = data.name, data.metric, source.get("path"), source.get("target")
        groups.setdefault(key, []).append(entry)
    most_panels = 6 if len(groups) == 1 else 3
    n_alike = Counter(name for name, *_ in groups)
    return [
        Section(key[0] if n_alike[key[0]] == 1 else _in_full(*key), entries, most_panels)
        for key, entries in groups.items()
    ]


def _in_full(name: str, metric: str, path: Any, target: Any) -> str:
    return f"{path or name} ({metric}{'' if target is None else f' of {target}'})"


def position(entry: Entry, key: str) -> Any:
    """The entry's place on an axis for `key`."""
    if key == "train_size":
        return entry.result.data.n_train
    return entry.swept[key] if key in entry.swept else entry.result.config[key]


def is_quantity(entries: list[Entry], key: str) -> bool:
    return key != "seed" and all(is_number(position(entry, key)) for entry in entries)
