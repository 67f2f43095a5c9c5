import mlflow.sklearn
import pandas as pd
import pytest
import sklearn
import yaml
from mlflow.models import Model
from studies import run, trials_of

from nnexp.study import winner
from nnexp.tracking import models
from nnexp.tracking.location import StoreError
from nnexp.tracking.packing import TRUSTED_TYPES, pack, unpack


def refitted(command):
    command += " epochs=1 repeats=1"
    return winner.refit(trials_of(command)[0], run(command).entries[0].result)[0]


def test_saved_model_is_laid_out_as_mlflow_itself_would(tmp_path):
    pipeline = refitted("dataset=iris")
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


def test_model_of_categories_alone_shows_in_a_notebook(tmp_path):
    (path := tmp_path / "t.csv").write_text("colour,y\n" + "red,p\nblue,q\ngreen,p\n" * 10)
    pipeline = unpack(pack(refitted(f"dataset.path={path}")).content)
    assert "OneHotEncoder" in pipeline._repr_html_()


def test_tables_model_names_its_inputs_and_ignores_a_global_output_setting(tmp_path):
    (path := tmp_path / "t.csv").write_text("size,colour,y\n" + "1.5,red,p\n2.5,blue,q\n" * 15)
    pipeline = unpack(pack(refitted(f"dataset.path={path}")).content)
    names = ["numbers__size", "categories__colour_blue", "categories__colour_red"]
    assert list(pipeline[:-1].get_feature_names_out()) == names
    expected = pipeline.predict_proba(table := pd.read_csv(path))
    with sklearn.config_context(transform_output="pandas"):
        assert (pipeline.predict_proba(table) == expected).all()


def test_damaged_model_is_named():
    with pytest.raises(StoreError, match="damaged"):
        unpack(pack(refitted("dataset=iris")).content[:1000])
