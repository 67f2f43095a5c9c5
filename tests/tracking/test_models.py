import mlflow.sklearn
import yaml
from mlflow.models import Model
from studies import run, trials_of

from nnexp.study import winner
from nnexp.tracking import models
from nnexp.tracking.packing import TRUSTED_TYPES, pack


def test_saved_model_is_laid_out_as_mlflow_itself_would(tmp_path):
    command = "dataset=iris epochs=1 repeats=1"
    pipeline, _ = winner.refit(trials_of(command)[0], run(command).entries[0].result)
    (ours := tmp_path / "ours").mkdir()
    models.save(pack(pipeline), ours, Model())
    mlflow.sklearn.save_model(
        pipeline,
        theirs := tmp_path / "theirs",
        serialization_format="skops",
        skops_trusted_types=TRUSTED_TYPES,
        pip_requirements=(ours / "requirements.txt").read_text().split(),
    )

    def described(folder):
        conda, virtual = (
            yaml.safe_load((folder / name).read_text())
            for name in ("conda.yaml", "python_env.yaml")
        )
        del conda["dependencies"][1]  # these two say which version of pip installs the rest
        del virtual["build_dependencies"]
        return Model.load(folder).flavors, conda, virtual, {path.name for path in folder.iterdir()}

    assert described(ours) == described(theirs)
