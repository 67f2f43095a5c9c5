"""Published files, in the folder that NNEXP_PUBLIC_TABLES names. `docs/tables.md` lists them."""

import os
from pathlib import Path

import pytest
from studies import run

FOLDER = Path(os.environ.get("NNEXP_PUBLIC_TABLES", "public-tables")).resolve()
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="NNEXP_PUBLIC_TABLES names no folder")


@pytest.mark.parametrize(
    ("file", "overrides", "n_rows", "least"),
    [
        ("penguins.csv", "dataset.target=species", 344, 0.995 - 0.02),
        ("car.data", "", 1728, 0.978 - 0.02),
        ("winequality-red.csv", "dataset.task=regression", 1599, 0.38 - 0.05),
    ],
)
def test_scores_reach_scikit_learns(file, overrides, n_rows, least):
    (entry,) = run(f"dataset.path={FOLDER / file} learning_rate=0.001 {overrides}").entries
    assert entry.result.data.n_rows == n_rows
    assert entry.result.average("val_score") >= least


def test_textbook_recipe_matches_an_independent_implementation():
    files = f"dataset.path={FOLDER}/pendigits.tra dataset.val_path={FOLDER}/pendigits.tes"
    entries = run(f"experiment=textbook {files} width=5,10,25,40").entries
    scores = [entry.result.average("val_score") for entry in entries]
    assert scores == pytest.approx([0.860, 0.904, 0.921, 0.925], abs=0.02)
