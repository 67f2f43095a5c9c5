"""`experiment=best`, and the keys that it rests on."""

import re

import numpy as np
import pandas as pd
import pytest
from command import nnexp as command
from studies import run, trials_of

import nnexp
from nnexp.checks import InputError


def stripes(n_rows, seed):
    """The class changes at every eighth of one column's range."""
    rng = np.random.default_rng(seed)
    size, colour = rng.random(n_rows), rng.choice(["red", "blue"], n_rows)
    kind = np.where(size * 8 % 2 < 1, "odd", "even")
    return pd.DataFrame({"size": size, "colour": colour, "kind": kind})


@pytest.mark.slow
def test_from_a_file_to_an_exported_model(here):
    stripes(400, 0).to_csv("t.csv", index=False)
    (new := stripes(200, 1)).drop(columns="kind").to_csv("new.csv", index=False)
    answer = command(here, "experiment=best dataset.path=t.csv epochs=30 n_jobs=1").stdout
    assert answer.count("Winner: ") == len(re.findall("Winner: hidden=. jumps=32", answer)) == 1
    command(here, "export winner")
    lines = command(here, "predict new.csv --model winner").stdout.splitlines()[1:]
    assert np.mean([line.split(",")[0] for line in lines] == new.kind) > 0.85


def test_bins_compete_for_one_winner_and_count_in_its_size():
    found = nnexp.sweep(
        stripes(300, 0), hidden=0, bins=[0, 8], learning_rate=0.1, repeats=2, tracking=False
    )
    assert list(found.models) == ["bins=8"]
    assert found.results.n_parameters.tolist() == [3 + 1, 3 + 8 + 1]


@pytest.mark.parametrize("kind", [str, float])
def test_jumps_put_a_narrow_bin_around_a_threshold_on_a_skewed_column(kind):
    X = np.random.default_rng(0).lognormal(0, 2, (1000, 2))
    y = (X[:, 1] > 0.3).astype(kind)
    untouched, (_, low, high, _) = nnexp.PiecewiseLinearEncoder(1, jumps=8).fit(X, y).edges_
    assert len(untouched) == 1
    assert low < 0.3 < high
    assert np.mean((low <= X[:, 1]) & (X[:, 1] <= high)) == pytest.approx(0.02)


def test_boosting_that_would_outlast_the_sweep_is_left_out_unless_it_is_asked_for():
    X, y = np.random.default_rng(0).normal(size=(120, 600)), np.arange(120) % 10
    found = nnexp.sweep(X, y, epochs=1, repeats=1, tracking=False)
    assert "boosting" not in set(found.references.model)
    assert "references=['boosting'] runs them" in " ".join(str(found).split())
    asked = found.rerun(references=["boosting"])
    assert "boosting" in set(asked.references.model)
    assert "left out" not in str(asked)


def test_references_get_the_values_as_they_are():
    plain, binned = (
        run(f"dataset=moons epochs=1 repeats=1 {keys}").references
        for keys in ("", "bins=8 jumps=4 clip=true")
    )
    assert plain == binned


def test_rare_classes_are_found():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.05
    X = rng.normal(size=(4000, 2)) + y[:, None]
    model = nnexp.sweep(X[:600], y[:600], experiment="best", repeats=1, tracking=False).model
    assert model.predict(X[600:])[y[600:]].mean() > 0.5


@pytest.mark.parametrize("dataset", ["iris", "diabetes"])
def test_other_metrics_get_no_class_weights(dataset):
    trial = trials_of(f"experiment=best dataset={dataset}")[0]
    assert getattr(trial.model.estimator(), "class_weight", None) is None


@pytest.mark.slow
def test_next_keeps_the_experiment_as_one_word(here):
    stripes(400, 0).to_csv("t.csv", index=False)
    answer = command(here, "experiment=best dataset.path=t.csv jumps=0 epochs=3").stdout
    (step,) = re.findall("Next: +python -m nnexp (.*)", answer.replace("\\\n", ""))
    assert step.startswith("-m experiment=best dataset.path=t.csv")
    assert "ensemble" not in step
    assert "Winner" in command(here, step).stdout


@pytest.mark.parametrize(
    "setting", ["bins=-1", "bins=2.5", "bins=1000", "jumps=-1", "refit=al", "pick=largest"]
)
def test_bad_values_are_named(setting):
    with pytest.raises(InputError, match=setting.partition("=")[0]):
        trials_of(setting)


def test_each_playback_is_of_its_own_inputs():
    for entry in run("-m dataset=moons epochs=3 repeats=1 bins=0,8").entries:
        (alone,) = run(f"dataset=moons epochs=3 repeats=1 {entry.name}").entries
        assert entry.playback is not None
        assert entry.playback == alone.playback


def test_an_ensemble_stops_early_though_every_group_has_a_class_of_its_own():
    groups = np.arange(200) % 5
    y = np.where(np.arange(200) < 20, groups + 2, np.arange(200) % 2)
    X = np.random.default_rng(0).normal(size=(200, 1)) + 6 * y[:, None] - 4
    net = nnexp.NeuralNetworkClassifier(ensemble=3, patience=10, random_state=0)
    assert net.fit(X, y, groups=groups).score(X[20:], y[20:]) > 0.95
