"""From an awkward file to a score, against scikit-learn's own pipeline on the clean table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_digits, make_friedman1
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from studies import run

from nnexp.data.splitting import draw_split


def padded_numbers():
    table = load_digits(as_frame=True).frame.astype(int)[:900]
    return table, "\n".join(",".join(f"{cell:3}" for cell in row) for row in table.to_numpy())


def sorted_text():
    levels = [["2", "3", "4", "5more"], *[["low", "med", "high"]] * 5]
    table = pd.DataFrame(product(*levels))
    is_fine = (table == "high").sum(axis=1) > (table == "low").sum(axis=1) + (table[0] == "2")
    table[6] = np.where(is_fine, "fine", "poor")
    return table, table.to_csv(index=False, header=False)


def semicolons():
    X, y = make_friedman1(600, noise=1, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(y=(y - y.mean()) / y.std())
    return table, table.to_csv(index=False, sep=";", decimal=",")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("make", [padded_numbers, sorted_text, semicolons])
def test_score_reaches_scikit_learns(here, make):
    table, text = make()
    (here / "t.csv").write_text(text)
    (entry,) = run("dataset.path=t.csv repeats=2 epochs=40").entries
    X, y = table.iloc[:, :-1].rename(columns=str), table.iloc[:, -1]
    prepare = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="str")), remainder=StandardScaler()
    )
    kind = MLPRegressor if y.dtype == float else MLPClassifier
    mlp = kind(batch_size=32, learning_rate_init=0.003, max_iter=40, random_state=0)
    mlp.hidden_layer_sizes = [32]
    splits = [draw_split(entry.trial.dataset, entry.trial.data, repeat) for repeat in range(2)]
    theirs = [
        make_pipeline(prepare, mlp).fit(X.iloc[s.train], y[s.train]).score(X.iloc[s.val], y[s.val])
        for s in splits
    ]
    assert entry.result.data.n_rows == len(table)
    assert entry.result.average("val_score") == pytest.approx(np.mean(theirs), abs=0.05)
