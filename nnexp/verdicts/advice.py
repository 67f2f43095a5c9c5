"""What to try after a verdict, as a command or as a call."""

import re
from typing import Any

from nnexp import shell
from nnexp.config import IN_MEMORY, as_shown, in_quotes, overrides_of
from nnexp.secrets import redact
from nnexp.study.fingerprints import with_names
from nnexp.study.results import Advice, Entry, Result, Sweep


def next_step(entry: Entry, sweep: Sweep) -> str:
    """The entry's own settings with its verdict's advice, in the language that ran the sweep."""
    settings = {key: [value] for key, value in overrides_of(entry.result.config).items()}
    return (as_call if sweep.is_python else as_command)(settings | entry.verdict.advice)


def as_command(choices: Advice) -> str:
    words = [f"{key}={','.join(map(_as_word, values))}" for key, values in choices.items()]
    return shell.join(["python", "-m", "nnexp", "-m", *words])


def as_call(choices: Advice) -> str:
    shown = {key: _as_argument(key, values) for key, values in choices.items()}
    name = shown.pop("dataset", "" if "experiment" in shown else "'digits'")
    if name == repr(IN_MEMORY):
        name = "X" if "dataset.target" in shown else "X, y"
    data = filter(None, [shown.pop("dataset.path", name), shown.pop("dataset.target", "")])
    if experiment := shown.pop("tracking.experiment", None):
        shown["tracking"] = f"dict(uri={shown.pop('tracking.uri', None)}, experiment={experiment})"
    keywords = [f"{key.rpartition('.')[2]}={text}" for key, text in shown.items()]
    return redact(f"nnexp.sweep({', '.join([*data, *keywords])})")


def _as_word(value: Any) -> str:
    if not isinstance(value, str) or re.fullmatch(r"[^,'\"]*", value):
        return as_shown(value)
    return in_quotes(value.replace("${", r"\${"))


def _as_argument(key: str, values: list[Any]) -> str:
    def spelled(value: Any) -> str:
        value = with_names({key: value})[key]
        return repr(tuple(value) if key == "hidden" and isinstance(value, list) else value)

    return spelled(values[0]) if len(values) == 1 else f"[{', '.join(map(spelled, values))}]"


def advise(result: Result, finding: str) -> Advice:
    config, depth = result.config, len(result.widths)
    rate, activation = config["learning_rate"], config["activation"]
    width = max(result.widths, default=config["width"])
    match finding:
        case "capacity" if config["l2"] >= 0.003 or config["dropout"] >= 0.3:
            return {key: [0, config[key] / 10] for key in ("l2", "dropout") if config[key]}
        case "capacity" if not depth:
            return {"hidden": [1, 2], "width": [max(width, 8)]}
        case "capacity" if activation == "identity":
            return {"activation": ["relu", "tanh"]}
        case "capacity":
            return {"hidden": [depth, depth + 1], "width": [max(width * 2, 8), max(width * 4, 32)]}
        case "epochs":
            return {"epochs": [config["epochs"] * 5, config["epochs"] * 25]}
        case "stalled" | "diverged" if config["scale"] == "none":
            return {"scale": ["standard"], "learning_rate": [rate / 10, rate]}
        case "stalled":
            activations = list(dict.fromkeys([activation, "relu"]))
            return {
                "activation": activations,
                "optimizer": ["adam"],
                "learning_rate": [0.001, 0.01],
            }
        case "diverged":
            return {"learning_rate": [rate / 100, rate / 10]}
        case "overtrained":
            return {"patience": [10], "l2": [0, 0.01]}
        case "data" if config["train_size"] is not None:
            return {"train_size": [config["train_size"], None]}
        case "data":
            return {"l2": [0.001, 0.01, 0.1]}
        case "inconclusive":
            return {"repeats": [min(config["repeats"] * 4, 1000)]}
        case _ if not depth:  # good: does a hidden layer add anything?
            return {"hidden": [0, 1]}
        case _:  # good: would a smaller network do?
            return {"hidden": list(range(depth + 1)), "width": sorted({max(width // 4, 1), width})}
