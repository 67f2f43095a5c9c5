"""Features that each work alone, used together."""

import shlex

import numpy as np
import pandas as pd
import pytest
from command import nnexp as command
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from studies import run, trials_of

import nnexp
from nnexp import ideas
from nnexp.data.splitting import final_split
from nnexp.report.advice import next_step

DAYS = np.arange(400)


def sweep(*data, **keys):
    return nnexp.sweep(*data, **{"tracking": False, "references": "none", "repeats": 2} | keys)


def dated(trend):
    x = np.random.default_rng(0).normal(size=len(DAYS))
    day = pd.date_range("2021-06-01", periods=len(DAYS))
    return pd.DataFrame({"day": day, "x": x, "y": np.round(trend + 5 * x)})


def followed(found):
    """The score that the winner's reason promises last, and the one that its advice gives."""
    reason = found.results.query("winner").reason.item()
    again = found.rerun(**found.advice).results.query("winner").val_score.item()
    return reason.rpartition("reaches ")[2].rstrip("."), f"{again:.3f}"


def test_a_date_without_a_cycle_goes_beside_many_categories():
    table = dated(100 + DAYS)
    table.insert(0, "region", [f"r{it}" for it in np.random.default_rng(1).integers(15, size=400)])
    assert sweep(table, estimator="linear").results.test_score.item() > 0.9


@pytest.mark.parametrize("kind", [int, str, "string"])
def test_dates_without_hyphens_are_the_same_dates(kind):
    table = dated(100 + DAYS)
    compact = table.assign(day=table.day.dt.strftime("%Y%m%d").astype(kind))
    models = [sweep(each, estimator="linear").model for each in (table, compact)]
    np.testing.assert_array_equal(models[1].predict(compact), models[0].predict(table))


def test_a_mark_among_dates_without_hyphens_is_a_gap():
    table = dated(100 + DAYS)
    table["day"] = table.day.dt.strftime("%Y%m%d").astype(int).mask(DAYS % 150 == 9, 99999999)
    assert sweep(table, estimator="linear").model["clean"].dates == ["day"]


def test_a_default_that_is_written_otherwise_multiplies_no_other_estimator():
    assert len(trials_of("-m dataset=wine estimator=network,linear l2=0,0.1 dropout=0,0.5")) == 5


def test_the_command_sweeps_a_list_of_columns_beside_none(here):
    pd.DataFrame({"a": DAYS % 7, "b": DAYS % 5, "y": DAYS % 2}).assign(x=DAYS**0.5).to_csv(
        "t.csv", index=False
    )
    trials = trials_of("-m dataset.path=t.csv dataset.target=y dataset.group=none,[a,b],a")
    assert [trial.dataset.group_name for trial in trials] == ["", "a and b", "a"]


@pytest.mark.slow
def test_advice_leaves_an_experiments_params_behind(here):
    (here / "stumps.yaml").write_text(
        "defaults: [override /dataset: spirals]\n"
        "estimator: sklearn.tree.DecisionTreeClassifier\n"
        "hydra: {mode: MULTIRUN, sweeper: {params: {params.max_depth: '1,2'}}}"
    )
    promised, reached = followed(sweep(experiment="stumps.yaml", references=["forest"]))
    assert promised == reached
    answer = command(here, "experiment=stumps.yaml repeats=2 references=[forest]").stdout
    step = answer.replace("\\\n", "").partition("Next:")[2].splitlines()[0]
    (entry,) = run(step.partition("-m nnexp")[2]).entries
    assert f"{entry.result.average('val_score'):.3f}" == promised


def test_amounts_of_that_size_stay_numbers():
    table = dated(DAYS).assign(day=np.random.default_rng(0).integers(20.2e6, 20.3e6, 400))
    assert "day" in sweep(table, estimator="linear").model["clean"].numbers


def test_whole_numbers_are_no_count_once_the_model_has_seen_one_below_zero():
    table = dated(350 - DAYS)
    assert sweep(table, estimator="linear", refit="all").model.predict(table).min() < -30


def test_only_the_count_among_several_targets_has_a_floor():
    X = np.random.default_rng(0).normal(size=(300, 1))
    y = np.c_[np.exp(X).round(), X]
    assert (sweep(X, y, estimator="linear").model.predict([[-3]]) < 0).tolist() == [[False, True]]


def test_an_arrays_classes_come_back_as_the_numbers_that_they_were(iris):
    y = np.array([10.5, 2.5, -1.25])[iris[1]]
    assert np.mean(sweep(iris[0], y, task="classification").model.predict(iris[0]) == y) > 0.9


def test_roc_auc_takes_a_decision_function():
    found = sweep("breast_cancer", estimator=RidgeClassifier(), metric="roc_auc")
    trial, (row,) = found._sweep.entries[0].trial, found.results.itertuples()
    rows = final_split(trial.dataset, trial.data).val
    values = found.model.decision_function(trial.dataset.X[rows])
    assert row.test_score == pytest.approx(roc_auc_score(trial.dataset.y[rows], values))
    assert row.test_low < row.test_score <= row.test_high


def test_a_list_of_columns_is_one_group_unless_it_holds_none():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(6, size=(300, 2)), columns=["farm", "cow"])
    table = table.assign(x=rng.normal(size=300), y=rng.normal(size=300))
    assert len(sweep(table, group=["farm", "cow"], epochs=1).results) == 1
    assert len(sweep(table, group=["farm", "none"], epochs=1).results) == 2


def test_an_ensemble_scores_known_groups_as_it_would_with_none_held_out():
    rng, shops = np.random.default_rng(0), np.arange(600) % 30
    table = pd.DataFrame({"shop": [f"s{it}" for it in shops], "x": rng.normal(size=600)})
    table["y"] = table.x + 3 * rng.normal(size=30)[shops]
    keys = {"ensemble": 3, "patience": 3}
    known = sweep(table, group="shop", **keys)._sweep.winners[0].winner.known_groups_score
    assert known == pytest.approx(sweep(table, group="none", **keys).results.val_score[0], abs=0.02)


def test_advice_that_replaces_an_own_optimizer_leaves_its_keywords_behind():
    def stuck(weights, gradients, memory, rate, step, size=0.0):
        weights -= 1e-9 * size * gradients

    promised, reached = followed(sweep("wine", optimizer=stuck, params={"size": 1.0}))
    assert promised == reached


@pytest.mark.parametrize(
    "keys",
    [
        {"optimizer": ["adam", ideas.lion], "params": {"beta": [5.0, 9.0]}},
        {"estimator": ["network", "linear"], "width": 16},
        {"estimator": ["network", "forest"], "optimizer": "nnexp.ideas.lion"}
        | {"params": {"beta": 0.1, "n_estimators": 1, "max_depth": 1}},
    ],
)
def test_advice_gives_what_it_promised_among_estimators_and_own_parts(keys):
    promised, reached = followed(sweep("spirals", epochs=20, **keys))
    assert promised == reached
    assert float(reached) > 0.75


def test_advice_from_an_own_optimizer_to_another_networks_remedy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    y = rng.poisson(np.exp(1 + X.sum(axis=1))).astype(float)
    keys = {"epochs": [3, 30], "activation": "identity", "params": {"beta": 0.5}}
    promised, reached = followed(sweep(X, y, optimizer=["adam", "nnexp.ideas.lion"], **keys))
    assert promised == reached


def test_following_advice_brings_no_complaint_about_the_networks_keys(capsys):
    sweep("iris", epochs=5).rerun(estimator="linear")
    assert "Only the network" not in capsys.readouterr().err


def test_compare_names_a_value_that_failed():
    def tiring(weights, gradients, memory, rate, step):
        if step > 50:
            raise ArithmeticError
        weights[0, 0] -= rate

    found = sweep("iris", optimizer=[tiring, "adam"])
    assert found.results.optimizer.notna().all()
    assert found.compare("optimizer").note.tolist() == ["failed"]


def test_a_model_without_skill_on_validation_rows_names_no_columns():
    rng = np.random.default_rng(0)
    for _ in range(6):
        assert "Inputs:" not in str(sweep(rng.normal(size=(200, 5)), rng.integers(2, size=200)))


def test_a_reduction_that_numba_lacks_is_named(iris):
    def usual_softmax(outputs, targets):
        errors = outputs - outputs.max(axis=1, keepdims=True) - targets
        return errors.sum(axis=1), errors

    with pytest.raises(ValueError, match=r"usual_softmax.*no keepdims"):
        nnexp.NeuralNetworkClassifier(loss=usual_softmax).fit(*iris)


@pytest.mark.slow
def test_the_example_of_a_softmax_is_cross_entropy_without_smoothing(iris):
    keys = {"epochs": 5, "random_state": 0}
    own = nnexp.NeuralNetworkClassifier(loss=ideas.smoothed, params={"smoothing": 0}, **keys)
    built_in = nnexp.NeuralNetworkClassifier(**keys)
    assert own.fit(*iris).loss_curve_ == pytest.approx(built_in.fit(*iris).loss_curve_)


def test_a_gain_that_may_be_chance_is_not_advised():
    found = run(
        "dataset=diabetes optimizer=sgd learning_rate=0.01 epochs=20 repeats=2 references=none"
    )
    (entry,) = found.entries
    assert "may be chance" in entry.verdict.reason
    assert "export" in next_step(entry, found)


@pytest.mark.slow
def test_a_resume_stores_the_model_that_it_speaks_of(here):
    table, keys = dated(100 + DAYS), {"estimator": "linear", "tracking": True}
    tested = sweep(table, **keys)
    whole = sweep(table, refit="all", resume=True, **keys)
    stored = nnexp.load_sweep(whole.id).model.predict(table)
    np.testing.assert_array_equal(stored, whole.model.predict(table))
    assert (stored != tested.model.predict(table)).any()
    refusal = command(here, f"export out {tested.results.run_id[0]}", exit_code=1).stderr
    assert "a resume replaced it" in refusal
    assert whole.id in refusal


@pytest.mark.slow
def test_each_of_several_winners_exports_itself(here):
    answer = command(
        here, "-m dataset=iris,moons estimator=forest repeats=2 references=none"
    ).stdout
    for name, part in zip(("iris", "moons"), answer.split("Winner: ")[1:], strict=True):
        step = shlex.split(part.partition("Next:")[2].splitlines()[0])[3:]
        assert step[0] == "export"
        assert f"dataset={name}" in command(here, shlex.join(step)).stderr
