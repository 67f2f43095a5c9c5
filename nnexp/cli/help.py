"""`--help`. It imports nothing heavy, so that it answers at once."""

import re
import textwrap
from collections.abc import Iterable

from nnexp.config import CONF, DATASETS, EXPERIMENTS

WIDTH = 80

# Each one's arguments and purpose, and then the rest of its own help.
COMMANDS = {
    "ui": (
        "[SWEEP]",
        "compare runs in MLflow's UI",
        """\
  --port N           by default 5000, or any free one
  --no-browser       only print the address""",
    ),
    "list": ("", "list the sweeps, the latest first", ""),
    "report": ("[SWEEP]", "rebuild a sweep's report and figures", ""),
    "compare": (
        "KEY [SWEEP]",
        "is one value of a swept key better?",
        """\
  --baseline VALUE   the value that the others are compared with
  --format FORMAT    text, csv, markdown or latex""",
    ),
    "predict": (
        "FILE [SWEEP]",
        "print a winner's predictions as CSV",
        """\
  --model FOLDER     use an exported model, and no store
  --threshold 0.9    of two classes, the probability that the rarer one needs
  --interval 0.9     add intervals that should hold this share of the targets
  dataset.KEY=VALUE  how to read FILE, such as dataset.separator=semicolon""",
    ),
    "export": (
        "FOLDER [SWEEP]",
        "write the winner, ready to hand over",
        "  --onnx             also write model.onnx",
    ),
}
STORE_KEYS = """\
  tracking.uri=URI, tracking.experiment=NAME
                     another MLflow store, or another experiment in it"""
ABOUT_SWEEP = "SWEEP is an id from `python -m nnexp list`; by default, your latest sweep."

OVERVIEW = """\
nnexp shows what makes a neural network underfit or overfit.

  python -m nnexp [key=value ...]        train one configuration
  python -m nnexp -m key=a,b,c ...       sweep: train every combination
  python -m nnexp experiment=NAME        run a study, or your own YAML file
{commands}

Examples
  python -m nnexp -m hidden=1,2,3
  python -m nnexp -m dataset=moons width=2,8,64 activation=relu,tanh
  python -m nnexp -m dataset.path=penguins.csv dataset.target=species width=8,64

{keys}

More
  python -m nnexp --help keys            each key's default and meaning
  python -m nnexp COMMAND --help         a command's options
  python -m nnexp --hydra-help           Hydra's own flags, which work too
  eval "$(nnexp -sc install=bash)"       complete keys after `nnexp` with Tab"""
OTHER_DATA = """\
# Generated data
dataset.n_samples: 1000    # rows
dataset.noise: ...         # its default depends on the set
dataset.modulus: 31        # for dataset=modular"""


def help_text(words: list[str]) -> str:
    """About the first of the words, if that is a command or `keys`."""
    topic = next((word for word in words if word not in ("-h", "--help", "help")), None)
    if topic in COMMANDS:
        return _about_command(topic)
    return _keys_with_defaults() if topic == "keys" else _overview()


def _about_command(name: str) -> str:
    arguments, purpose, options = COMMANDS[name]
    parts = [
        f"python -m nnexp {name} {arguments}".strip(),
        purpose[0].upper() + purpose[1:] + ("" if purpose.endswith("?") else "."),
        f"{options}\n{STORE_KEYS}".lstrip("\n"),
    ]
    if "SWEEP" in arguments:
        parts.append(ABOUT_SWEEP)
    return "\n\n".join(parts)


def _overview() -> str:
    commands = [
        f"  python -m nnexp {f'{name} {arguments}':23}{purpose}"
        for name, (arguments, purpose, _) in COMMANDS.items()
    ]
    keys = [
        _listed("experiment=", sorted(path.stem for path in EXPERIMENTS.glob("*.yaml"))),
        _listed("dataset=", [*DATASETS, "or your function as module.name"]),
    ]
    for section in _keys_with_defaults().split("\n\n"):
        title = section.partition("\n")[0].removeprefix("# ")
        keys.append(_listed(title, re.findall(r"^([\w.]+):", section, re.MULTILINE)))
    return OVERVIEW.format(commands="\n".join(commands), keys="\n".join(keys))


def _listed(title: str, names: Iterable[str]) -> str:
    return textwrap.fill(
        ", ".join(names), WIDTH, initial_indent=f"{title:16}", subsequent_indent=" " * 16
    )


def _keys_with_defaults() -> str:
    """As the YAML files have them, but by the names that one types."""
    keys = (CONF / "config.yaml").read_text("utf-8").partition("\n\n")[2]
    keys, _, tracking = keys.partition("tracking:\n")
    keys += re.sub(r"(?m)^  (?=\w)", "tracking.", tracking)
    file_keys = (CONF / "dataset" / "file.yaml").read_text("utf-8").splitlines()[2:]
    return "\n".join(
        [keys, OTHER_DATA, "\n# Your table", *(f"dataset.{line}" for line in file_keys)]
    )
