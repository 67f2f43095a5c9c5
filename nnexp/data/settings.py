"""Which rows a trial sees, and how they are split and scaled."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from nnexp import checks
from nnexp.checks import InputError
from nnexp.config import DATASETS, Config, as_list

CLASSIFICATION, REGRESSION = "classification", "regression"
UNNAMED = ("auto", "none")  # of a group or an order


@dataclass(frozen=True, slots=True)
class BuiltIn:
    """One of scikit-learn's toy sets, or a generated one."""

    name: str
    n_samples: int | None = None
    noise: float | None = None
    modulus: int | None = None

    def __post_init__(self) -> None:
        is_valid = self.modulus is None or (
            checks.is_whole(self.modulus) and 5 <= self.modulus <= 200
        )
        checks.require(is_valid, "dataset.modulus", self.modulus, "a whole number from 5 to 200")
        if self.n_samples is not None:
            checks.check_whole("dataset.n_samples", self.n_samples, 10)
            checks.require(
                self.n_samples <= 10**7, "dataset.n_samples", self.n_samples, "10,000,000 at most"
            )
        is_valid = self.noise is None or (checks.is_number(self.noise) and self.noise >= 0)
        checks.require(is_valid, "dataset.noise", self.noise, "a number, 0 or more")


@dataclass(frozen=True, slots=True)
class FileFormat:
    """How a file is written. `auto` takes each from the file, and refuses to guess."""

    header: bool | str = "auto"
    separator: str = "auto"
    decimal: str = "auto"
    day_first: bool | str = "auto"
    encoding: str = "auto"
    sheet: str | int | None = None
    year_first: bool | str = "auto"
    last_year: int | str = "auto"
    short_times: str = "auto"

    def __post_init__(self) -> None:
        for key in ("header", "day_first", "year_first"):
            _check_switch(key, getattr(self, key))
        year = self.last_year
        is_valid = year == "auto" or (isinstance(year, int) and 1100 <= year <= 9999)
        checks.require(is_valid, "dataset.last_year", year, "auto or a year of four digits")
        checks.check_choice("dataset.short_times", self.short_times, ["auto", "hours", "minutes"])
        checks.check_choice("dataset.separator", self.separator, ["auto", *SEPARATORS])
        checks.check_choice("dataset.decimal", self.decimal, ["auto", "point", "comma"])
        checks.require(isinstance(self.encoding, str), "dataset.encoding", self.encoding, "a name")

    @property
    def named(self) -> dict[str, Any]:
        """The keys that are not left to the file."""
        return {key: value for key, value in asdict(self).items() if value not in ("auto", None)}


def _check_switch(key: str, value: object) -> None:
    is_valid = value == "auto" or isinstance(value, bool)
    checks.require(is_valid, f"dataset.{key}", value, "auto, true or false")


# In order of preference, where a file would split equally well on two.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


@dataclass(frozen=True, slots=True)
class TableSource:
    """A user's table. Columns are named, or counted from 0."""

    path: str
    target: str | int | None = None
    val_path: str | None = None
    task: str = "auto"
    drop: tuple[str | int, ...] = ()
    keep: tuple[str | int, ...] = ()
    format: FileFormat = FileFormat()
    categorical: tuple[str | int, ...] = ()
    na_is_class: bool | str = "auto"
    name: str = "file"  # or the function that gives the data, or `config.IN_MEMORY`
    group: str | int | tuple[str | int, ...] = "auto"
    order: str | int = "auto"

    @property
    def names_columns(self) -> bool:
        return (
            self.group not in UNNAMED
            or self.order not in (*UNNAMED, "rows")
            or bool(self.drop or self.keep or self.categorical or self.val_path)
        )

    def __post_init__(self) -> None:
        _check_switch("na_is_class", self.na_is_class)
        checks.check_choice("dataset.task", self.task, ("auto", CLASSIFICATION, REGRESSION))
        is_one = isinstance(self.target, str | int | float | None)
        checks.require(is_one, "dataset.target", self.target, "one column's name or position")
        columns = self.group if isinstance(self.group, tuple) else (self.group,)
        is_valid = bool(columns) and all(type(each) in (str, int) for each in columns)
        checks.require(is_valid, "dataset.group", self.group, "auto, none, a column or a list")
        is_valid = type(self.order) in (str, int)
        checks.require(is_valid, "dataset.order", self.order, "auto, none, rows or one column")
        for key, value in (("dataset.group", self.group), ("dataset.order", self.order)):
            if self.val_path is not None and value not in UNNAMED:
                raise InputError(
                    f"{key} says how to split, and dataset.val_path is a split already."
                )


@dataclass(frozen=True, slots=True)
class DataSettings:
    """Trials that share these, but for the last three, share their splits and one winner."""

    source: BuiltIn | TableSource
    scale: str = "standard"
    repeats: int = 5
    seed: int = 0
    train_size: int | float | None = None
    label_noise: float = 0.0
    bins: int = 0
    jumps: int = 0
    clip: bool = False

    def __post_init__(self) -> None:
        checks.check_choice("scale", self.scale, ("standard", "minmax", "none"))
        for key, count in {"bins": self.bins, "jumps": self.jumps}.items():
            checks.check_whole(key, count, 0)
            checks.require(count <= 256, key, count, "256 at most")
        checks.check_flag("clip", self.clip)
        checks.check_whole("repeats", self.repeats, 1)
        checks.require(self.repeats <= 1000, "repeats", self.repeats, "1,000 at most")
        checks.check_whole("seed", self.seed, 0)
        checks.require(self.seed < 2**32, "seed", self.seed, "below 2**32")
        checks.check_share("label_noise", self.label_noise)
        size = self.train_size
        is_valid = size is None or (
            size >= 2 if checks.is_whole(size) else checks.is_number(size) and 0 < size <= 1
        )
        checks.require(is_valid, "train_size", size, "2 rows or more, a share up to 1.0, or null")


def source_of(block: Config) -> BuiltIn | TableSource:
    """From a config's `dataset` block."""
    is_built_in = block["name"] in DATASETS and block["name"] != "file"
    kinds: list[Any] = [BuiltIn] if is_built_in else [TableSource, FileFormat]
    known = [field.name for kind in kinds for field in fields(kind) if field.name != "format"]
    for key in block.keys() - known:
        known.remove("name")
        guess = checks.hint(key, known)
        raise InputError(f"dataset.{key} is not a key.{guess} It has {', '.join(known)}.")
    if is_built_in:
        return BuiltIn(**block)
    if block["name"] == "file" and block.get("path") is None:
        raise InputError("dataset=file needs dataset.path, for instance dataset.path=table.csv.")
    given: Config = block | {key: str(block[key]) for key in ("path", "val_path") if block.get(key)}
    given |= {key: tuple(as_list(block.get(key))) for key in ("drop", "keep", "categorical")}
    given |= {key: "none" for key in ("group", "order") if block.get(key, "") in (None, "None")}
    if isinstance(given.get("group"), list):
        given["group"] = tuple(given["group"])
    form = FileFormat(**{f.name: given.pop(f.name) for f in fields(FileFormat) if f.name in given})
    return TableSource(**given, format=form)
