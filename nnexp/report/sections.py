"""Which results go into which figure."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nnexp.checks import is_number
from nnexp.config import as_shown
from nnexp.study.examples import examples_of
from nnexp.study.results import Entry, Sweep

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
        """The best winner."""
        return _best(self.entries)

    @cached_property
    def keys(self) -> list[str]:
        keys = dict.fromkeys(key for entry in self.entries for key in entry.swept)
        return [key for key in keys if len(self.split_by(key)) > 1]

    def label(self, entry: Entry) -> str:
        return entry.name.replace(f"dataset={self.name} ", "") if self.keys else entry.name

    def along(self, *keys: str) -> list[Entry]:
        """The entries that differ from the best with these keys in them alone.

        Of another estimator, which has other keys, there is only the best.
        """
        having = [entry for entry in self.entries if entry.swept.keys() >= {*keys} & {*self.keys}]
        if not having:
            return []
        held = {key: it for key, it in _best(having).swept.items() if key not in keys}
        places: dict[str, list[Entry]] = {}
        for entry in having:
            if all(entry.swept.get(key, value) == value for key, value in held.items()):
                places.setdefault(repr([entry.swept.get(key) for key in keys]), []).append(entry)
        return [*map(_best, places.values())]

    def split_by(self, key: str) -> list[Section]:
        parts: dict[str, list[Entry]] = {}
        for entry in self.entries:
            if key in entry.swept:
                parts.setdefault(f"{key}={as_shown(entry.swept[key])}", []).append(entry)
        return [Section(name, entries, self.most_panels) for name, entries in parts.items()]

    def examples(self, among: list[Entry]) -> list[Entry]:
        return examples_of(among, self.most_panels)


def _best(entries: list[Entry]) -> Entry:
    return max(entries, key=lambda entry: (bool(entry.winner), entry.result.merit))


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
    having = [entry for entry in entries if key in entry.swept]
    return key != "seed" and all(is_number(position(entry, key)) for entry in having)
