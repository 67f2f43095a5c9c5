"""What to try after a verdict."""

from typing import Any

from nnexp import shell
from nnexp.study.results import Result, as_shown


def next_command(result: Result, finding: str) -> str:
    """The command that tests the finding, or mends it. `finding` is a cause, or else a verdict."""
    changes = {
        key: ",".join(map(as_shown, values)) for key, values in _tries(result, finding).items()
    }
    words = [f"{key}={text}" for key, text in (result.overrides | changes).items()]
    return shell.join(["python", "-m", "nnexp", "-m", *words])


def _tries(result: Result, finding: str) -> dict[str, list[Any]]:
    config, depth = result.config, len(result.widths)
    rate, activation = config["learning_rate"], config["activation"]
    width = max(result.widths, default=config["width"])
    match finding:
        case "capacity" if result.is_constrained:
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
