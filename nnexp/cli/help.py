"""`--help`. It imports nothing heavy, so that it answers at once."""

import textwrap

from nnexp.config import CONF, DATASETS, EXPERIMENTS

USAGE = """\
nnexp shows how depth, width, activation and epochs make a network underfit or overfit.

  python -m nnexp [key=value ...]       train one configuration
  python -m nnexp -m key=a,b,c ...      sweep: train every combination
  python -m nnexp experiment=NAME       run a ready-made study, or a YAML file of your own
  python -m nnexp ui [SWEEP]            compare runs in MLflow's UI (--port N, --no-browser)
  python -m nnexp list                  the store's sweeps, the latest first
  python -m nnexp report [SWEEP]        rebuild a sweep's table and report from MLflow
  python -m nnexp compare KEY [SWEEP]   is one value of a swept key better than another?
                                        (--baseline VALUE, --format text|csv|markdown|latex)
  python -m nnexp predict FILE [SWEEP]  write a winner's predictions as CSV
                                        (--model FOLDER, --threshold 0.9, --interval 0.9)
  python -m nnexp export FOLDER [SWEEP] the winner, ready to hand over (--onnx adds model.onnx)

Examples
  python -m nnexp -m hidden=1,2,3
  python -m nnexp -m dataset=moons width=2,8,64 activation=relu,tanh
  python -m nnexp -m dataset=file dataset.path=penguins.csv dataset.target=species hidden=1,2,3
  python -m nnexp -m hidden=1,2,3,4 resume=true
"""


def help_text() -> str:
    def choices(key: str, names: list[str]) -> str:
        return textwrap.fill(f"{key}: {', '.join(sorted(names))}", 100, subsequent_indent="  ")

    keys = (CONF / "config.yaml").read_text("utf-8").partition("\n\n")[2]
    file_keys = (CONF / "dataset" / "file.yaml").read_text("utf-8").splitlines()[2:]
    return "\n".join(
        [
            USAGE,
            choices("experiment", [path.stem for path in EXPERIMENTS.glob("*.yaml")]),
            choices("dataset", DATASETS),
            "  Generated sets take dataset.n_samples and dataset.noise.",
            "  dataset=module.name calls your function, which returns (X, y).\n",
            keys,
            "# With dataset=file",
            *(f"dataset.{line}" for line in file_keys),
            "\nHydra's own flags work too; see --hydra-help.",
            'To complete keys after `nnexp` with Tab: eval "$(nnexp -sc install=bash)"',
        ]
    )
