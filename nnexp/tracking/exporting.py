"""Make a saved model's folder complete, for someone who has neither nnexp nor the store."""

import re
import shutil
import textwrap
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import yaml
from wheel.wheelfile import WheelFile

import nnexp
from nnexp.checks import InputError
from nnexp.config import CONF, EXPERIMENTS
from nnexp.report.winner import about_winner
from nnexp.study.results import Entry

# No index serves a local version, so pip cannot take a stranger's package of the same name.
VERSION = f"{nnexp.__version__}+export"
README = """\
# A model trained by nnexp

{name}

{description}

It takes these columns:

{columns}

## With nnexp

Install it with Python {python}, from this folder:

    pip install -r requirements.txt

Predict for a table, or serve it:

    python -m nnexp predict new.csv --model .
    mlflow models serve -m . --env-manager local

Load the scikit-learn pipeline with `mlflow.sklearn.load_model(".")`.

## Without nnexp

{without}
"""
WITH_ONNX = """\
`model.onnx` holds the whole pipeline. After `pip install onnxruntime`, run this in this folder:

{program}
{names}"""
WITHOUT_ONNX = "`python -m nnexp export FOLDER --onnx` adds a model that needs only onnxruntime."
ONNX_EXTRA = ("onnx", "onnxruntime", "skl2onnx")


def require_onnx() -> None:
    if missing := [name for name in ONNX_EXTRA if not find_spec(name)]:
        raise InputError(
            "--onnx needs the extra nnexp[onnx], and a Python that onnxruntime has a build for, "
            f"such as 3.14. Install it: pip install {' '.join(missing)}"
        )


def complete(folder: Path, entry: Entry, destination: Path, *, with_onnx: bool = False) -> None:
    """`folder` holds the model. It is copied to `destination` once it is whole."""
    winner = entry.winner
    assert winner is not None
    without = _add_onnx(folder, entry) if with_onnx else WITHOUT_ONNX
    _write_wheel(folder / "wheels")
    own = ["--find-links wheels", f"nnexp=={VERSION}"]
    requirements = folder / "requirements.txt"
    requirements.write_text("\n".join([*own, *requirements.read_text().splitlines(), ""]))
    conda = yaml.safe_load((folder / "conda.yaml").read_text())
    conda["dependencies"][-1]["pip"] += own
    (folder / "conda.yaml").write_text(yaml.safe_dump(conda))
    python = yaml.safe_load((folder / "python_env.yaml").read_text())["python"].rpartition(".")[0]
    about = f"Predicts {winner.target}. {about_winner(entry)}"
    name, columns = entry.full_name, ", ".join(winner.columns)
    text = README.format(
        name=_verbatim(name),
        description=_verbatim(about),
        python=python,
        columns=_verbatim(columns),
        without=without,
    )
    (folder / "README.md").write_text(text, "utf-8")
    destination.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        shutil.move(path, destination)


def _add_onnx(folder: Path, entry: Entry) -> str:
    """Returns the README's text on it."""
    from nnexp.tracking.converting import instructions
    from nnexp.tracking.converting.model import refusal, to_onnx
    from nnexp.tracking.packing import NeedsTrustError, load_model

    try:
        pipeline = load_model(folder, trust=False, may_import=True)
    except NeedsTrustError:
        config = entry.result.config
        key = "activation" if config["estimator"] == "network" else "estimator"
        raise refusal(f"its {key} {config[key]} needs code from the store") from None
    model = to_onnx(pipeline)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    names = "\n\n".join(map(_verbatim, instructions.inputs_and_outputs(pipeline, model)))
    return WITH_ONNX.format(program=instructions.program(pipeline), names=names)


def _verbatim(text: str) -> str:
    """An indented block, in which Markdown leaves users' names as they are."""
    return textwrap.indent(textwrap.fill(text, 96, break_on_hyphens=False), "    ")


def _write_wheel(folder: Path) -> None:
    """This very installation, with the YAML files that a checkout has beside the package."""
    package, installed = Path(nnexp.__file__).parent, distribution("nnexp")
    metadata = re.sub(
        r"(?m)^Version: .*", f"Version: {VERSION}", str(installed.read_text("METADATA"))
    )
    folder.mkdir()
    with WheelFile(folder / f"nnexp-{VERSION}-py3-none-any.whl", "w") as wheel:
        parts = {package: "nnexp"}
        parts |= {it: f"nnexp/{it.name}" for it in (CONF, EXPERIMENTS) if it.parent != package}
        for part, place in parts.items():
            for path in sorted(part.rglob("*")):
                if path.is_file() and "__pycache__" not in path.parts:
                    wheel.write(path, f"{place}/{path.relative_to(part).as_posix()}")
        wheel.writestr(f"{wheel.dist_info_path}/METADATA", metadata)
        for name in ("WHEEL", "entry_points.txt"):
            wheel.writestr(f"{wheel.dist_info_path}/{name}", str(installed.read_text(name)))
