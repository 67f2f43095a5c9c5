"""From the words that a user typed to overrides that Hydra accepts."""

import argparse
import os
import re
import shlex
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from nnexp import shell
from nnexp.checks import InputError
from nnexp.config import EXPERIMENTS, in_quotes, is_function_name
from nnexp.secrets import redact

PATH_KEYS = ("dataset.path", "dataset.val_path")
LIST_KEYS = ("dataset.drop", "dataset.keep", "dataset.categorical")
COLUMN_KEYS = ("dataset.target", "dataset.sheet", "dataset.group", "dataset.order", *LIST_KEYS)
TEXT_KEYS = (
    "tracking.uri",
    "tracking.experiment",
    "hydra.run.dir",
    "hydra.sweep.dir",
    "dataset.separator",
)
TABLE_ENDING = re.compile(r"(?i)\.([ct]sv|txt|data?|arff|parquet|xlsx?|gz|zip)$")
HIDDEN_URI = "NNEXP_TRACKING_URI_"
EXPERIMENT_FILE = "from_file"  # Hydra's name for an experiment that is given by its path


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See --help.")


@dataclass(frozen=True, slots=True)
class Arguments:
    typed: list[str]
    overrides: list[str]
    is_multirun: bool
    config_name: str
    config_dir: Path | None
    experiment_file: Path | None
    hydra_flags: list[str]  # questions for Hydra itself, such as `--cfg job`

    def command(self, *more: str) -> str:
        """The command as one would type it again, without `resume` and without secrets."""
        words = [redact(word) for word in self.typed if not word.startswith("resume=")]
        return shell.join(["python", "-m", "nnexp", *words, *more])

    def how_to_resume(self) -> str:
        return f"Finished runs are kept. To go on:\n  {self.command('resume=true')}"


def parse(typed: list[str]) -> Arguments:
    parser = Parser(add_help=False, allow_abbrev=False)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("-m", "--multirun", action="store_true")
    mode.add_argument("-r", "--run", action="store_true")
    mode.add_argument("-sc", "--shell-completion", action="store_true")
    parser.add_argument("-cn", "--config-name", default="config")
    parser.add_argument("-cd", "--config-dir", "-cp", "--config-path", type=Path)
    parser.add_argument("-c", "--cfg")
    parser.add_argument("-p", "--package")
    parser.add_argument("-i", "--info", nargs="?", const="all")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("--hydra-help", action="store_true")
    parser.add_argument("words", nargs="*")
    given, strays = parser.parse_known_intermixed_args(typed)
    strays += [word for word in given.words if "=" not in word and not word.startswith("~")]
    if strays:
        from nnexp.cli.mistakes import stray_word  # it imports Hydra

        raise InputError(stray_word(strays[0], typed))

    flags = [
        f"--{name}={value}"
        for name in ("cfg", "package", "info")
        if (value := getattr(given, name))
    ]
    flags += [flag for flag in ("--resolve", "--hydra-help") if flag in typed]
    if given.shell_completion:
        if not re.fullmatch("(install|uninstall|query)=(bash|zsh|fish)", " ".join(given.words)):
            raise InputError("-sc takes install=SHELL or uninstall=SHELL, for bash, zsh or fish.")
        flags = ["--shell-completion"]
    overrides, experiment_file = {}, None
    for word in given.words:
        key, equals, value = word.partition("=")
        if key == "dataset" and _is_table(value):
            meant = shell.join([f"dataset.path={value}"])
            raise InputError(f"dataset takes a name, not a file. Did you mean {meant}?")
        if key.lstrip("+") == "experiment":
            key = "experiment"
            if value.endswith((".yaml", ".yml")):
                experiment_file, value = Path(value).expanduser(), EXPERIMENT_FILE
        overrides[key] = key + equals + _for_hydra(key.lstrip("+"), value, given.multirun)
    # A user's own experiment may have chosen a data set whose other keys must stay.
    ready_made = [None, *(f"experiment={path.stem}" for path in EXPERIMENTS.glob("*.yaml"))]
    is_open = "dataset" not in overrides and overrides.get("experiment") in ready_made
    if "dataset.path" in overrides and is_open:
        overrides["dataset"] = "dataset=file"
    return Arguments(
        typed,
        list(overrides.values()),
        given.multirun,
        given.config_name.removesuffix(".yaml"),
        given.config_dir,
        experiment_file,
        flags,
    )


def for_completion(line: str) -> tuple[Arguments, str]:
    """A half-typed command, and a line that Hydra can complete in its place.

    Of the finished words only the chosen data set and experiment affect which keys exist.
    """
    finished, _, last = line.rpartition(" ")
    try:
        arguments = parse(shlex.split(finished)[1:])
    except ValueError:  # an open quote, a flag without its value, or another command
        arguments, last = parse([]), "-"
    groups = [word for word in arguments.overrides if re.match("(dataset|experiment)=", word)]
    words = [word.partition(",")[0] for word in groups if "(" not in word]
    return arguments, "" if last.startswith("-") else " ".join(["nnexp", *words, last])


def _is_table(value: str) -> bool:
    """By its ending, unless it is `module.name` of a module that is there."""
    if not TABLE_ENDING.search(value):
        return False
    is_file = os.path.isfile(value)  # noqa: PTH113 - it never raises
    return is_file or not (is_function_name(value) and find_spec(value.partition(".")[0]))


def _for_hydra(key: str, value: str, is_multirun: bool) -> str:
    """Quote paths and names, so that Hydra does not read them as its own grammar."""
    if key == "tracking.uri" and redact(value) != value:
        return hide(value.strip("'\""))
    is_text = key in (*PATH_KEYS, *COLUMN_KEYS, *TEXT_KEYS)
    if not is_text or re.fullmatch(r"null|(['\"]).*\1", value):
        return value
    # Unlike pathlib's, these never raise, whatever the text.
    if key in PATH_KEYS and os.path.isfile(os.path.expanduser(value)):  # noqa: PTH111, PTH113
        return quoted(value)
    if "${" in value:
        return in_quotes(value)
    if key == "dataset.group" and is_multirun:  # each choice is a name, or a list of them
        choices = re.findall(r"""\s*(\[.*?\](?=,|$)|'[^']*'|"[^"]*"|[^,]+)""", value)
        return ",".join(_for_hydra(key, choice.strip(), is_multirun=False) for choice in choices)
    is_list = value.startswith("[") and key in (*LIST_KEYS, "dataset.group")
    if is_list or (key in LIST_KEYS and not is_multirun):
        lists = re.findall(r"\[(.*?)\](?=,\[|$)", value) or [value]
        return ",".join(f"[{_each(key, names)}]" for names in lists)
    return _each(key, value) if is_multirun and key not in TEXT_KEYS else _one(key, value)


def _each(key: str, values: str) -> str:
    parts = re.findall(r"""\s*('[^']*'|"[^"]*"|[^,]+)""", values)
    return ",".join(part if part[0] in "'\"" else _one(key, part.strip()) for part in parts)


def _one(key: str, value: str) -> str:
    is_position = key in COLUMN_KEYS and re.fullmatch(r"0|-?[1-9]\d*", value)
    return value if is_position else quoted(value)


def quoted(text: str) -> str:
    return in_quotes(text.replace("${", r"\${"))


def hide(uri: str) -> str:
    """Keep an address with credentials in the environment, and so out of the files Hydra writes."""

    def in_environment(text: str) -> str:
        name = f"{HIDDEN_URI}{len(hidden_names())}"
        os.environ[name] = text
        return f"${{oc.env:{name}}}"

    parts = re.split(r"(\$\{[^{}]*\})", uri)  # interpolations stay, for Hydra to resolve
    return "".join(part if part[:2] in ("${", "") else in_environment(part) for part in parts)


def hidden_names() -> list[str]:
    return [name for name in os.environ if name.startswith(HIDDEN_URI)]
