"""What to try after a verdict."""

import shlex
from typing import Any

from nnexp.study.results import Result, as_typed


def next_command(result: Result, finding: str) -> str:
    """The command that tests the finding, or mends it."""
    config, widths = result.config, result.widths
    rate, epochs = config["learning_rate"], config["epochs"]
    widest = max(widths, default=config["width"])
    tries: dict[str, list[Any]]
    if finding == "capacity" and (config["l2"] or config["dropout"]):
        tries = {key: [0, config[key] / 10] for key in ("l2", "dropout") if config[key]}
    elif finding == "capacity" and widths and config["activation"] == "identity":
        tries = {"activation": ["relu", "tanh"]}
    elif finding == "capacity":
        depth = max(len(widths), 1)
        tries = {
            "hidden": [depth, depth + 1],
            "width": [widest * 4, widest * 16] if widths and widest < 32 else [widest, widest * 4],
        }
    elif finding in ("stalled", "diverged") and config["scale"] == "none":
        tries = {"scale": ["standard"], "learning_rate": [rate / 10, rate]}
    elif finding == "stalled":
        tries = {
            "activation": list(dict.fromkeys([config["activation"], "relu"])),
            "optimizer": ["adam"],
            "learning_rate": [0.001, 0.01],
        }
    elif finding == "data" and config["train_size"] is not None:
        tries = {"train_size": [config["train_size"], None]}
    else:
        tries = {
            "diverged": {"learning_rate": [rate / 100, rate / 10]},
            "epochs": {"epochs": [epochs * 5, epochs * 25]},
            "overtrained": {"patience": [10], "l2": [0, 0.01]},
            "data": {"l2": [0.001, 0.01, 0.1]},
            "inconclusive": {"repeats": [min(config["repeats"] * 4, 1000)]},
            "good": {
                "hidden": list(range(len(widths) + 1)),
                "width": sorted({max(widest // 4, 1), widest}),
            },
        }[finding]  # type: ignore[assignment]
    changes = {
        key: ",".join(
            f"{value:g}" if isinstance(value, float) else as_typed(value) for value in values
        )
        for key, values in tries.items()
    }
    words = [f"{key}={text}" for key, text in (result.overrides | changes).items()]
    return "python -m nnexp -m " + shlex.join(words)
