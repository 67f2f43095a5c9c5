"""From a sweep's entries to each value of a key against a baseline. It trains nothing."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from nnexp.checks import InputError, hint
from nnexp.config import as_shown, as_typed
from nnexp.study.fingerprints import with_names
from nnexp.study.results import Entry, Failure, Sweep, scale_of
from nnexp.verdicts.comparing import Estimate, combined, paired, tuned

POOLED = ("seed", "repeats")
SEPARATING = ("dataset", "metric", "train_size", "label_noise")  # each value is a data set
COUNTING_METRICS = ("accuracy", "balanced_accuracy", "f1")
ALL, RELATIVE = "all", "relative"


class Contrast(NamedTuple):
    """One value against the baseline, on one data set or over all."""

    value: Any
    dataset: str
    metric: str
    estimate: Estimate | None
    n_repeats: int = 0
    note: str = ""  # why there is no estimate
    one_diverged: bool = False  # and the other trained


class Comparison(NamedTuple):
    key: str
    baseline: Any
    n_others: int  # values, for which each p and interval is to be corrected
    tuned_keys: list[str]
    contrasts: list[Contrast]
    overall: list[Contrast]  # where there are several data sets

    @property
    def rows(self) -> list[Contrast]:
        return [*self.contrasts, *self.overall]


def values_of(entries: Sequence[Entry | Failure], key: str) -> dict[str, Any]:
    """By their spelling, in the sweep's order."""
    return {as_typed(it.swept[key]): it.swept[key] for it in entries if key in it.swept}


def compare(sweep: Sweep, key: str, baseline: Any = None) -> Comparison:
    _check_key(sweep, key)
    entries = [entry for entry in sweep.entries if key in entry.swept]
    failed = values_of(sweep.failures, key)
    values = values_of(entries, key) | failed
    base = next(iter(values)) if baseline is None else _find_value(key, baseline, values)
    datasets = _grouped(entries, lambda entry: _dataset_label(entry, key))
    sides = {name: _grouped(it, lambda e: as_typed(e.swept[key])) for name, it in datasets.items()}
    contrasts, overall = [], []
    for text, value in values.items():
        if text != base:
            note = "failed" if text in failed else "no runs"
            found = [
                _contrast(key, value, name, side.get(text, []), side.get(base, []))
                or Contrast(value, name, datasets[name][0].result.data.metric, None, 0, note)
                for name, side in sides.items()
            ]
            contrasts += found
            if len(found) > 1:
                overall.append(_over_all(found, [*datasets.values()]))
    tuned_keys = [it for it in sweep.keys if _is_tuned(it, key) and len(values_of(entries, it)) > 1]
    return Comparison(key, values[base], len(values) - 1, tuned_keys, contrasts, overall)


def _check_key(sweep: Sweep, key: str) -> None:
    swept = [it for it in sweep.keys if len(values_of([*sweep.entries, *sweep.failures], it)) > 1]
    if key in POOLED:
        raise InputError(f"{key} cannot be compared: its values are pooled, as further repeats.")
    if key in ("dataset", "metric") or (
        f"dataset.{key}" in swept or str(key).startswith("dataset.")
    ):
        raise InputError(
            f"{key} cannot be compared: its values are not scored alike on the same rows. Compare "
            "another key, and each value of this one gets a row."
        )
    if key not in swept:
        others = f"It varies {', '.join(swept)}." if swept else "It varies no key."
        raise InputError(f"{key} has no two values in this sweep.{hint(key, swept)} {others}")


def _find_value(key: str, baseline: Any, values: dict[str, Any]) -> str:
    """It may be the user's own object, or text from the command line."""
    spelled = as_typed(with_names({key: baseline})[key])
    if spelled in values:
        return spelled
    for text, value in values.items():
        if spelled.replace(" ", "").lower() == as_shown(value).replace(" ", "").lower():
            return text
        with suppress(ValueError):
            if float(spelled) == float(text):
                return text
    raise InputError(f"baseline must be a value of {key}: {', '.join(values)}; got {spelled}.")


def _grouped(entries: Iterable[Entry], label: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(label(entry), []).append(entry)
    return groups


def _is_tuned(other: str, key: str) -> bool:
    return other != key and other.partition(".")[0] not in (*POOLED, *SEPARATING)


def _dataset_label(entry: Entry, key: str) -> str:
    settings = [
        f"{other}={as_typed(value)}"
        for other, value in entry.swept.items()
        if other not in (key, "dataset") and other.partition(".")[0] in SEPARATING
    ]
    return " ".join([str(entry.swept.get("dataset", entry.result.data.name)), *settings])


def _contrast(
    key: str, value: Any, dataset: str, entries: list[Entry], bases: list[Entry]
) -> Contrast | None:
    """None if the two have no split in common, as in a sweep that is not finished."""
    seeds = sorted({it.trial.data.seed for it in entries} & {it.trial.data.seed for it in bases})
    sides = [_candidates(side, key, seeds) for side in (entries, bases)]
    if not all(sides):
        return None
    data = entries[0].result.data
    trained = [[it for it in side if not any(e.result.diverged_at for e in it)] for side in sides]
    if not all(trained):
        note = "the baseline diverged" if trained[0] else "diverged"
        return Contrast(value, dataset, data.metric, None, 0, note, any(trained))
    candidates = [*trained[0], *trained[1]]
    counts = np.min([[entry.trial.data.repeats for entry in it] for it in candidates], axis=0)
    splits = [(place, repeat) for place, count in enumerate(counts) for repeat in range(count)]
    if len(candidates) == 2:
        scores = [[it[at].result.final["val_score"][n] for at, n in splits] for it in candidates]
        merits = (data.sign * np.array(scores)).tolist()
    else:
        if not all(entry.result.halves for it in candidates for entry in it):
            raise InputError(
                f"To compare {key}, the other keys are tuned on halves of the validation rows, and "
                "an older nnexp stored no scores for those. Run the sweep again."
            )
        splits = [(at, n) for at, n in splits if all(it[at].result.halves[n] for it in candidates)]
        if not splits:
            return Contrast(value, dataset, data.metric, None, 0, "too few rows to tune on")
        halves = [
            [[it[at].result.halves[n] for at, n in splits] for it in side] for side in trained
        ]
        merits = [tuned(data.sign * np.array(side)) for side in halves]
    estimate = paired(
        merits[0],
        merits[1],
        scale_of([it[0] for it in candidates]),
        n_samples=len({candidates[0][at].result.data.digest for at, _ in splits}),
        counts_rows=data.metric in COUNTING_METRICS,
        is_tuned=len(candidates) > 2,
    )
    return Contrast(value, dataset, data.metric, estimate, len(splits))


def _candidates(entries: list[Entry], key: str, seeds: list[int]) -> list[list[Entry]]:
    """For each setting of the tuned keys, an entry for each seed: that with the most repeats."""

    def setting(entry: Entry) -> str:
        return repr(sorted(pair for pair in entry.swept.items() if _is_tuned(pair[0], key)))

    candidates = []
    for alike in _grouped(entries, setting).values():
        in_order = sorted(alike, key=lambda entry: entry.trial.data.repeats)
        by_seed = {entry.trial.data.seed: entry for entry in in_order}
        if seeds and by_seed.keys() >= {*seeds}:
            candidates.append([by_seed[seed] for seed in seeds])
    return candidates


def _over_all(contrasts: list[Contrast], datasets: list[list[Entry]]) -> Contrast:
    """A mean over only the data sets where a value trained would flatter it."""
    facts = [entries[0].result.data for entries in datasets]
    units = [_unit(entries) for entries in datasets]
    metric = " and ".join(dict.fromkeys(data.metric for data in facts))
    if len({(data.metric, data.n_classes or (data.name, data.target)) for data in facts}) == 1:
        units = [1.0] * len(units)
    elif any(unit != 1 for unit in units):
        metric = f"{RELATIVE} {metric}"
    value, n_repeats = contrasts[0].value, sum(it.n_repeats for it in contrasts)
    estimates = []
    for contrast, unit in zip(contrasts, units, strict=True):
        if contrast.estimate is None:
            note = f"{contrast.note} on {contrast.dataset}"
            return contrast._replace(dataset=ALL, metric=metric, note=note)
        estimates.append(contrast.estimate.divided_by(unit))
    return Contrast(value, ALL, metric, combined(estimates, [it.name for it in facts]), n_repeats)


def _unit(entries: list[Entry]) -> float:
    """An error is counted in that of always giving the same answer, much as R² is."""
    data = entries[0].result.data
    if data.perfect == 1:
        return 1.0
    return data.chance if data.sign < 0 and data.chance else scale_of(entries).unit
