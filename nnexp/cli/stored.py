"""The commands that read a store: `list`, `report`, `compare`, `predict` and `export`.

Each starts MLflow's process first, so that it imports MLflow while this one imports the rest.
"""

import sys
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nnexp.checks import InputError
from nnexp.cli.arguments import Parser, parse
from nnexp.tracking.finding import find_sweep, find_winners, list_sweeps
from nnexp.tracking.location import Location
from nnexp.tracking.process import StoreProcess

MOST_REFUSALS = 8


def find_store(words: list[str], most_names: int, *more: str) -> tuple[Location, list[str], Any]:
    """Where the store is, the words that are not overrides, and the config."""
    from nnexp.cli.planning import compose_one

    starts = ("tracking.", "dataset.", "experiment=")
    overrides = [word for word in words if word.startswith(starts) and "=" in word]
    names = [word for word in words if word not in overrides]
    if len(names) > most_names:
        raise InputError(f"Cannot use {names[-1]!r} here. See --help.")
    config = compose_one(parse([*overrides, *more]))
    return Location.of(config.tracking.uri, config.tracking.experiment), names, config


def list_(words: list[str]) -> int:
    with StoreProcess() as mlflow:
        from nnexp.cli.listing import show_sweeps

        show_sweeps(list_sweeps(mlflow.connect(find_store(words, 0)[0])))
    return 0


def report(words: list[str]) -> int:
    with StoreProcess() as mlflow:
        location, names, _ = find_store(words, 1)
        from nnexp.report import terminal
        from nnexp.report.page import folder_for, write_report
        from nnexp.sweeps import as_judged
        from nnexp.tracking.reading import read_sweep

        client = mlflow.connect(location)
        sweep = as_judged(read_sweep(client, find_sweep(client, *names)))
        if not sweep.entries:
            raise InputError(f"Sweep {sweep.id} has no finished runs.")
        terminal.show_answer(sweep)
        terminal.show_places(sweep, write_report(sweep, folder_for(sweep), figures=True))
    return 0


def compare(words: list[str]) -> int:
    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--baseline")
    parser.add_argument("--format", choices=["text", "csv", "markdown", "latex"], default="text")
    options, rest = parser.parse_known_args(words)
    with StoreProcess() as mlflow:
        location, names, _ = find_store(rest, 2)
        if not names:
            raise InputError("compare needs a swept key: python -m nnexp compare KEY")
        from nnexp.report.comparison import FORMATS, as_frame
        from nnexp.report.spreadsheet import write_csv
        from nnexp.study import comparing
        from nnexp.tracking.reading import read_sweep

        client = mlflow.connect(location)
        sweep = read_sweep(client, find_sweep(client, *names[1:]))
    comparison = comparing.compare(sweep, names[0], options.baseline)
    if len(sweep.entries) + len(sweep.failures) < sweep.n_planned:
        _warn(f"Only {len(sweep.entries):,} of {sweep.n_planned:,} configurations have finished.")
    if options.format == "csv":
        write_csv(as_frame(comparison), sys.stdout.buffer)
    else:
        print(FORMATS[options.format](comparison))
    return 0


def predict(words: list[str]) -> int:
    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--interval", type=float)
    options, rest = parser.parse_known_args(words)
    if options.model:
        _, names, config = find_store(rest, 1, "dataset=file")
        _write_predictions(options.model, names, config.dataset, options, trust=True)
        return 0
    with StoreProcess() as mlflow:
        location, names, config = find_store(rest, 2, "dataset=file")
        from nnexp.tracking.reading import model_folder, read_entry

        client, refusals = mlflow.connect(location), []
        for run in find_winners(client, next(iter(names[1:]), None)):
            entry = read_entry(client, run)
            try:
                with model_folder(client, entry) as folder:
                    _write_predictions(folder, names, config.dataset, options, trust=False)
            except InputError as refusal:  # another data set's winner may suit the file
                refusals.append((entry.name, refusal))
            else:
                _warn(f"Predicted by {entry.full_name} (run {run.id}).")
                return 0
    if len({str(refusal) for _, refusal in refusals}) == 1:
        raise refusals[0][1]
    lines = (f"{name}: {refusal}" for name, refusal in refusals[:MOST_REFUSALS])
    raise InputError("\n  ".join(["No winner of the sweep can do that.", *lines]))


def export(words: list[str]) -> int:
    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--onnx", action="store_true")
    options, rest = parser.parse_known_args(words)
    with StoreProcess() as mlflow:
        location, names, _ = find_store(rest, 2)
        if not names:
            raise InputError("export needs a folder: python -m nnexp export FOLDER")
        folder = Path(names[0])
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise InputError(f"{folder} is there already. Export into a new or an empty folder.")
        from nnexp.tracking import exporting
        from nnexp.tracking.reading import download_model, read_entry

        if options.onnx:
            exporting.require_onnx()
        client = mlflow.connect(location)
        entry = read_entry(client, find_winners(client, next(iter(names[1:]), None))[0])
        with TemporaryDirectory() as draft:
            download_model(client, entry, Path(draft))
            exporting.complete(Path(draft), entry, folder, with_onnx=options.onnx)
    _warn(f"Exported {entry.full_name}. See {folder / 'README.md'}.")
    return 0


def _write_predictions(
    folder: Path, names: list[str], keys: Any, options: Any, *, trust: bool
) -> None:
    from nnexp.data.predicting import Asked, predict_file
    from nnexp.data.settings import FileFormat
    from nnexp.data.sources import expand_home
    from nnexp.report.spreadsheet import write_csv
    from nnexp.tracking.packing import NeedsTrustError, load_model

    if not names:
        raise InputError("predict needs a table: python -m nnexp predict FILE")
    form = FileFormat(**{field.name: keys[field.name] for field in fields(FileFormat)})
    try:
        pipeline = load_model(folder, trust=trust, may_import=True)
    except NeedsTrustError:
        raise InputError(
            "This model needs code from the store. If you trust whoever can write there, export it "
            "and use --model."
        ) from None
    asked = Asked(options.threshold, options.interval)
    predictions, notes = predict_file(pipeline, expand_home(names[0]), form, asked)
    _warn(*notes)
    write_csv(predictions, sys.stdout.buffer)


def _warn(*lines: str) -> None:
    from nnexp.report.progress import Progress

    Progress().warn(*lines)
