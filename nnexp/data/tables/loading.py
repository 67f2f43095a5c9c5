"""Turn a user's table into a `Dataset`, and say what was understood."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from nnexp.checks import InputError
from nnexp.data.dataset import Dataset
from nnexp.data.memory import release_memory
from nnexp.data.settings import CLASSIFICATION, TableSource
from nnexp.data.tables import audit, comparing, outliers, times
from nnexp.data.tables.columns import (
    TableCleaner,
    about_odd_cells,
    choose_column,
    find_conventions,
    listing,
    odd_cells,
)
from nnexp.data.tables.dates import SHORT_DATE, are_compact_dates
from nnexp.data.tables.delimited import Expected
from nnexp.data.tables.dependence import Dependence, find_dependence
from nnexp.data.tables.files import read_table
from nnexp.data.tables.kinds import CATEGORY, DATE, NUMBER, kind_of, unit_of, with_plain_numbers
from nnexp.data.tables.layout import Table
from nnexp.data.tables.new_rows import read_like, typed_like
from nnexp.data.tables.separating import separated
from nnexp.data.tables.target import describe_classes, merged_spellings, read_target, task_hint
from nnexp.data.tables.threads import by_column
from nnexp.data.tables.values import MISSING_CATEGORY, Conventions, as_text, case_twins, is_code

FEWEST_ROWS = 10
WIDE = 200  # columns
MOST_GAP_WORDS = 20  # that a model remembers of a column
RARE = 6  # rows of a class


def load_table(source: TableSource) -> Dataset:
    named = (source.target, *source.drop, *source.categorical)
    expected = Expected([name for name in named if isinstance(name, str)])
    dataset = to_dataset(read_table(Path(source.path), source.format, expected), source)
    release_memory()  # reading took several times the table's size
    return dataset


def to_dataset(table: Table, source: TableSource, validation: Table | None = None) -> Dataset:
    """`source.path` is only a name here. `files.table_of` makes a table of a DataFrame."""
    cells, has_header, notes, implied, separator = table
    del table  # so that the cells can be freed below
    names = list(cells.columns)
    dropped = {choose_column("dataset.drop", name, names): "as asked" for name in source.drop}
    others = [name for name in names if name not in dropped] or names
    target = (
        others[-1]
        if source.target is None
        else choose_column("dataset.target", source.target, names)
    )
    if target in dropped:
        raise InputError(f"dataset.drop names the target, {target}.")
    usual = Conventions(implied, year_first=None, last_year="auto")
    conventions = find_conventions(cells, source.format, usual)
    cleaner = TableCleaner(
        **conventions._asdict(),
        named_format=source.format.named,
        separator=separator,
        has_header=has_header,
        file_columns=names,
        target=target,
    )
    cleaner, columns = _choose_features(source, cells, cleaner, dropped, notes)
    X = columns[cleaner.columns]

    labels, n_own = cells[target], len(cells)
    del cells
    if source.val_path is not None:
        trained = cleaner.trained_on(X)
        if validation is None:
            more = read_like(Path(source.val_path), source.format, trained, with_target=True)
        else:
            more = typed_like(validation, source.format, trained, with_target=True)
        try:
            # Rows from other places or people may well have only new categories.
            remarks = more.notes + replace(trained, seen={}, ranges=None, complete=()).compare(
                more.cells, more.X, more.conventions
            )
        except InputError as error:
            raise InputError(f"{source.val_path}: {error}") from error
        X = pd.concat([X, more.X]).astype(dict.fromkeys(cleaner.categories, "category"))
        labels = pd.concat([labels, more.labels])
        notes += [f"In {Path(source.val_path).name}: {note}" for note in remarks]
    labels = labels.reset_index(drop=True)
    task, y = read_target(labels, source.task, conventions, source.na_is_class)
    if len(y) < len(X):
        notes.append(f"Left out: {len(X) - len(y):,} rows without a target.")
        if y.dtype == "str" and source.na_is_class == "auto" and (labels == "NA").any():
            notes.append("If NA is a class, set dataset.na_is_class=true.")
        X = X.iloc[y.index]
    dependence = Dependence()
    if source.val_path is None and len(y) >= FEWEST_ROWS:
        columns = columns.iloc[y.index] if len(y) < n_own else columns
        compared = y.astype("category") if task == CLASSIFICATION else y
        dependence = find_dependence(source, columns, cleaner, compared)
    del columns
    n_given_val = int((y.index >= n_own).sum())
    check_enough(source, y[: len(y) - n_given_val], n_given_val)

    typed_classes = None
    if task == CLASSIFICATION:
        class_names, typed_classes = describe_classes(labels, y, conventions)
        if source.name != "file" and isinstance(labels[y.index[0]], str):
            typed_classes = np.array(class_names)  # in Python, "1" and "true" are meant as text
        cleaner = replace(cleaner, class_names=class_names)
        if merged := merged_spellings(labels, y):
            notes.append(f"Taken as other spellings of a class: {listing(merged)}.")
    y = y.to_numpy(str) if y.dtype == "str" else y.to_numpy()
    for name in cleaner.numbers:
        notes += outliers.about_outliers(name, X[name].to_numpy(), X.index, "line")
    if task != CLASSIFICATION:
        notes += outliers.about_outliers(target, y, X.index, "line")
    if source.task == "auto":
        notes += task_hint(y, task)
    name, X = Path(source.path).name, X.reset_index(drop=True)
    if X.shape[1] > WIDE:  # a copy joins the columns, so that taking rows is one step
        X = X.copy()
    dataset = Dataset(name, task, X, y, target, cleaner, None, n_given_val, (), typed_classes)
    dataset = separated(dataset, dependence, source.group != "none", notes)
    return replace(dataset, notes=(*_summary(dataset), *notes, *_warnings(dataset)))


def _choose_features(
    source: TableSource,
    cells: pd.DataFrame,
    blank: TableCleaner,
    dropped: dict[str, str],
    notes: list[str],
) -> tuple[TableCleaner, pd.DataFrame]:
    """`blank` knows how the table is written, and gets its columns here.

    Also gives the typed columns, even those left out: they may tell who or when.
    """
    target, conventions = blank.target, blank.conventions
    asked = {choose_column("dataset.categorical", name, list(cells)) for name in source.categorical}
    if target in asked:
        raise InputError("dataset.categorical names the target. Set dataset.task=classification.")
    unwanted = list(dropped)
    inputs = cells.drop(columns=[target, *unwanted])
    codes = [n for n in inputs if n in asked or (inputs[n].dtype == "str" and is_code(inputs[n]))]
    inputs = inputs.astype(dict.fromkeys(codes, "category")) if codes else inputs
    typed = with_plain_numbers(inputs, conventions.decimal)
    kinds = by_column(lambda name: kind_of(typed[name]), typed, len(typed))
    kinds |= dict.fromkeys(codes, CATEGORY)
    kinds |= {n: DATE for n in kinds if kinds[n] == NUMBER and are_compact_dates(typed[n])}
    units = {n: unit for n in kinds if kinds[n] == NUMBER and (unit := unit_of(typed[n]))}

    def cleaner_of(names: Iterable[str]) -> TableCleaner:
        numbers, dates, categories = (
            [n for n in names if kinds[n] == kind] for kind in (NUMBER, DATE, CATEGORY)
        )
        return replace(blank, numbers=numbers, dates=dates, categories=categories, units=units)

    X = cleaner_of(kinds).convert(typed, conventions)
    for name in filter(lambda name: audit.holds_labels(X[name]), kinds):
        kinds[name] = CATEGORY
        X[name] = cleaner_of([name]).convert(cells, conventions)[name]
    kept = asked | {choose_column("dataset.keep", name, list(cells)) for name in source.keep}
    clocks: dict[str, int] = {}
    for name in kinds:
        is_unnamed = blank.has_header and name == "column_0" and "column_1" not in cells
        if kinds[name] == DATE:
            clocks[name] = 1
        elif not audit.is_named_as_identifier(name) and (ticks := times.ticks_per_day(X[name])):
            clocks[name] = ticks
        is_time = name in clocks or (kinds[name] == NUMBER and bool(times.STEP_NAME.search(name)))
        reason = audit.reason_to_drop(X[name], is_time, is_unnamed)
        is_the_x_axis = reason == audit.IDENTIFIER and len(kinds) == 1
        if reason and name not in kept and not is_the_x_axis:
            dropped[name] = reason
    notations = {  # $100 beside €100 only seems constant
        name: comparing.usual_notation(typed[name], X[name], conventions.short_times)
        for name in kinds
        if kinds[name] == NUMBER and dropped.get(name) in (None, "constant")
    }
    if dropped:
        notes.append(f"Left out: {listing([f'{name} ({why})' for name, why in dropped.items()])}.")
    if any(why.startswith(audit.IDENTIFIER) for why in dropped.values()):
        notes[-1] += " To use one, name it in dataset.keep."
    cleaner = cleaner_of([name for name in kinds if name not in dropped])
    if not cleaner.columns:
        raise InputError(
            f"{source.path} has no column to learn {target} from. {' '.join(notes)} "
            "dataset.separator names the separator."
        )
    odd = odd_cells(cells, X[cleaner.columns])
    notes += about_odd_cells(odd)
    words = {name: list(text.value_counts().index[:MOST_GAP_WORDS]) for name, text in odd.items()}
    cleaner = replace(cleaner, gap_words=words)
    placeholders = _mask_placeholders(X, [n for n in cleaner.numbers if n not in kept], notes)
    for name in unwanted:
        kinds[name] = kind_of(cells[name])
        with suppress(InputError):  # which may be why it was dropped
            X[name] = cleaner_of([name]).convert(cells, conventions)[name]
            if kinds[name] == DATE:
                clocks[name] = 1
    if any(as_text(cells[name].iloc[:1000]).str.match(SHORT_DATE).any() for name in cleaner.dates):
        cleaner = replace(cleaner, year_first=bool(conventions.year_first))  # settled from now on
    return replace(cleaner, notations=notations, placeholders=placeholders, clocks=clocks), X


def _mask_placeholders(
    X: pd.DataFrame, names: list[str], notes: list[str]
) -> dict[str, list[float]]:
    """They become gaps in `X`. Returns those of each column that has any."""
    found = {name: marks for name in names if (marks := outliers.placeholders(X[name].to_numpy()))}
    for name, marks in found.items():
        is_marked = X[name].isin(marks)
        X[name] = X[name].mask(is_marked)
        notes.append(
            f"Column {name}: {listing([f'{mark:.12g}' for mark in marks])} is a placeholder, taken "
            f"as missing in {is_marked.sum():,} of the rows (first in line {is_marked.idxmax()}) "
            "and in new ones. dataset.keep takes the column as it is."
        )
    return found


def rare_classes(dataset: Dataset) -> Iterator[str]:
    if dataset.classes is not None and (rare := dataset.classes[dataset.class_sizes < RARE]).size:
        yield (
            f"Fewer than {RARE} rows in class {listing(rare.tolist())}: some splits hold none of "
            "them out, and their scores leave the class out."
        )


def _warnings(dataset: Dataset) -> Iterator[str]:
    yield from rare_classes(dataset)
    for name in audit.give_aways(dataset.X, dataset.y, dataset.task == CLASSIFICATION):
        if name not in dataset.time_columns:  # later rows are held out, so it gives nothing away
            yield f"Column {name} gives the target away. If it should not, add it to dataset.drop."
    labels = {name: dataset.X[name].unique() for name in dataset.cleaner.categories}
    for name, distinct in (labels | {dataset.target: dataset.classes}).items():
        if distinct is not None and (twins := case_twins(list(map(str, distinct)))):
            yield f"Column {name}: {listing(twins)} are taken as different. Mend the file if not."


def check_enough(source: TableSource, y: pd.Series, n_given_val: int) -> None:
    if len(y) < FEWEST_ROWS:
        raise InputError(
            f"{source.path} has too few rows: {len(y)} with a value for {y.name}, "
            f"of {FEWEST_ROWS} needed."
        )
    if source.val_path is not None and not n_given_val:
        raise InputError(f"{source.val_path} has no rows with a target.")
    if y.nunique() < 2:
        raise InputError(
            f"The target {y.name} is {y.iloc[0]} in all {len(y):,} rows of {source.path}."
        )


def _summary(dataset: Dataset) -> list[str]:
    name, X, y, target, task = dataset.name, dataset.X, dataset.y, dataset.target, dataset.task
    cleaner, n_val = dataset.cleaner, dataset.n_given_val
    if dataset.classes is not None:
        classes = dataset.classes.tolist()
        task += f" of {len(classes)} classes ({listing(classes)})"
    rows = f"{len(y) - n_val:,} rows"
    if n_val:
        rows += f" and {n_val:,} for validation"
    n_missing = X.isna().sum(axis=None) + sum(
        (X[n] == MISSING_CATEGORY).sum() for n in cleaner.categories
    )
    kinds = {"Numbers": cleaner.numbers, "Dates": cleaner.dates, "Categories": cleaner.categories}
    return [
        f"{name}: {rows}, {n_missing:,} missing cells. Target {target}: {task}.",
        *(f"{kind} ({len(names)}): {listing(names)}." for kind, names in kinds.items() if names),
    ]
