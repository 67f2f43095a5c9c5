"""What an earlier version stored still opens whole. Add an archive for each new format.

Each archive is the folder that this command left, with its table's predictions in `predicted.csv`:

    python -m nnexp -m dataset.path=table.csv hidden=0,1 epochs=20 repeats=2 hydra.sweep.dir=out

Format 2 also has `bins=4 ensemble=2`, whose models hold more kinds of object. Format 3 has
those and `jumps=4 class_weight=balanced refit=all`.
"""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from command import nnexp

from nnexp import load_sweep


@pytest.mark.slow
@pytest.mark.parametrize("archive", [f"format-{number}.tar.xz" for number in (1, 2, 3)])
def test_old_store_gives_its_report_and_its_models_predictions(archive, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path, filter="data")
    upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", "sqlite:///mlflow.db"]
    subprocess.run(upgrade, cwd=tmp_path, check=True, capture_output=True)

    nnexp(tmp_path, "report")
    (rebuilt,) = tmp_path.glob("reports/*/results.csv")
    stored = ["name", "train_score", "val_score", "best_epoch", "test_score", "winner", "run_id"]
    stored += ["verdict", "cause", "reason"]
    pd.testing.assert_frame_equal(
        pd.read_csv(rebuilt)[stored], pd.read_csv(tmp_path / "out/results.csv")[stored]
    )

    predicted = pd.read_csv(io.StringIO(nnexp(tmp_path, "predict table.csv").stdout))
    pd.testing.assert_frame_equal(predicted, pd.read_csv(tmp_path / "predicted.csv"), atol=1e-5)

    nnexp(tmp_path, "export model")
    exported = nnexp(tmp_path, "predict table.csv --model model").stdout
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(exported)), predicted)
    sweep = load_sweep(uri=f"sqlite:///{tmp_path}/mlflow.db")
    assert len(sweep.curves) > 0
    assert sweep.model.predict(pd.read_csv(tmp_path / "table.csv")).tolist() == list(
        predicted.iloc[:, 0]
    )
