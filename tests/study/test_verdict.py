import shlex

import numpy as np
import pandas as pd
import pytest
from studies import run, trials_of, verdicts_of

import nnexp
from nnexp.report.advice import next_step
from nnexp.study import trying

MOONS = "dataset=moons activation=tanh learning_rate=0.01"
NOISY = "dataset=moons dataset.noise=0.4 dataset.n_samples=2000 learning_rate=0.01"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (f"{MOONS} dataset.noise=0.2 width=1", "underfit, capacity"),
        (f"{MOONS} dataset.noise=0.2 width=16", "good"),
        (f"{NOISY} width=16 activation=tanh epochs=50", "good"),
        (f"{NOISY} train_size=60 hidden=3 width=64 epochs=500", "overfit, overtrained"),
        ("epochs=2 learning_rate=0.001", "underfit, epochs"),
        ("epochs=50 learning_rate=0.001", "good"),
        ("train_size=300 label_noise=0.3 width=128", "overfit, overtrained"),
        ("train_size=100", "overfit, data"),
        (
            "hidden=4 activation=sigmoid optimizer=sgd learning_rate=0.01 epochs=30",
            "underfit, stalled",
        ),
        ("label_noise=0.3 hidden=0 epochs=10", "good"),
        ("dataset=moons learning_rate=5 l2=0.0001", "underfit, stalled"),
        ("dataset=spirals learning_rate=1", "underfit, stalled"),
        ("dataset=xor hidden=0", "underfit, capacity"),
        ("dataset=friedman1 hidden=0", "underfit, capacity"),
        ("dataset=friedman1 epochs=3", "underfit, epochs"),
        ("dataset=diabetes hidden=3 width=64", "overfit, overtrained"),
        ("dataset=diabetes optimizer=sgd learning_rate=10", "diverged"),
    ],
)
def test_verdict_at_two_seeds(overrides, expected):
    sweep = run(f"-m seed=0,1 {overrides}")
    verdicts = [entry.verdict for entry in sweep.entries]
    assert [str(verdict) for verdict in verdicts] == [expected] * 2
    assert all(2 * verdict.agreeing > verdict.n_compared for verdict in verdicts)
    suggested = shlex.split(next_step(sweep.entries[0], sweep))
    assert suggested[:3] == ["python", "-m", "nnexp"]
    assert suggested[3] == "export" or trials_of(shlex.join(suggested[3:]))


@pytest.mark.slow
def test_iris_is_never_overfit_by_chance():
    labels = [verdict.label for verdict in verdicts_of("-m dataset=iris seed=range(25)")]
    assert set(labels) <= {"good", "inconclusive"}
    assert labels.count("good") > len(labels) / 2


def test_network_without_a_training_error_is_not_underfit_beside_a_better_one():
    narrow, _wide = verdicts_of("-m dataset=wine width=8,64")
    assert "Training 1.000" in narrow.reason
    assert str(narrow) == "overfit, data"


def test_rising_loss_with_steady_accuracy_is_a_remark():
    (verdict,) = verdicts_of("dataset=breast_cancer hidden=2 epochs=300")
    assert verdict.label == "good"
    assert "overconfident" in verdict.remark


def test_rare_class_is_judged_by_balanced_accuracy_and_the_weights_mend_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + rng.normal(size=3000) > 2.3
    plain, weighted = sweep_of(X, y, hidden=0, class_weight=[None, "balanced"]).itertuples()
    assert (plain.metric, plain.verdict, plain.cause) == (
        "balanced_accuracy",
        "underfit",
        "imbalance",
    )
    assert weighted.verdict == "good"
    assert "class_weight='balanced'" in sweep_of(X, y, hidden=0, references="none").next_command[0]


def sweep_of(*data, **keys):
    return nnexp.sweep(*data, tracking=False, **keys).results


@pytest.mark.parametrize(
    "command", ["dataset=friedman1 epochs=3", "dataset=xor hidden=0", "dataset=wine l2=30"]
)
def test_next_command_reaches_the_score_that_the_reason_names(command):
    sweep = run(command)
    promised = float(sweep.entries[0].verdict.reason.rpartition("reaches ")[2].rstrip("."))
    (entry,) = run(shlex.join(shlex.split(next_step(sweep.entries[0], sweep))[3:])).entries
    assert entry.result.average("val_score") == pytest.approx(promised, abs=0.0006)
    assert promised > sweep.entries[0].result.average("val_score") + 0.1


def test_neighbours_serve_as_remedies_and_no_advice_repeats_one():
    sweep = run("-m dataset=xor hidden=0,1 width=8,32")
    assert sweep.entries[0].verdict.reason.rpartition("; ")[2].startswith("hidden=1 reaches")
    assert {next_step(entry, sweep) for entry in sweep.entries} == {"python -m nnexp export winner"}


@pytest.mark.parametrize("name", ["diabetes", "friedman1", "spirals", "wine"])
def test_advice_ends_and_each_step_gains_what_it_promised(name):
    found = nnexp.sweep(name, tracking=False)
    for _ in range(4):
        if found.advice:
            before, found = found.results.iloc[0], found.rerun(**found.advice)
            assert f"reaches {found.results.val_score.item():.3f}" in before.reason
            assert found.results.val_score.item() > before.val_score + 0.025
    assert found.advice == {}


def test_on_a_large_table_the_figure_promised_is_of_all_the_splits():
    X = np.random.default_rng(0).normal(size=(11_000, 2))
    found = nnexp.sweep(X, X[:, 0] * X[:, 1], hidden=0, epochs=3, tracking=False)
    promised = f"reaches {found.rerun(**found.advice).results.val_score.item():.3f}"
    assert promised in found.results.reason[0]


def test_past_the_count_of_work_only_the_winner_has_a_cause(monkeypatch):
    monkeypatch.setattr(trying, "SMALL_SWEEPS_WORK", 0)
    results = sweep_of("friedman1", epochs=2, shuffle=[True, False])
    (winner,), (other,) = (results[results.winner == it].itertuples() for it in (True, False))
    assert winner.cause == "epochs"
    assert (other.verdict, pd.isna(other.cause)) == ("underfit", True)
    assert "untested" in other.reason


def test_noise_is_never_good():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 2)), rng.integers(2, size=2000)
    (result,) = sweep_of(X, y, hidden=0).itertuples()
    assert result.verdict == "inconclusive"
    assert "baseline" in result.reason
    results = sweep_of(rng.normal(size=(100, 5)), y[:100], width=[2, 8, 32])
    assert "underfit" not in results.verdict.tolist()


def test_soaring_loss_and_a_wide_gap_on_few_rows_are_plain():
    assert str(*verdicts_of("learning_rate=1 epochs=20")) == "underfit, stalled"
    verdicts = verdicts_of("-m dataset=friedman1 dataset.n_samples=40 seed=0,1,2")
    assert {verdict.label for verdict in verdicts} == {"overfit"}


def test_a_wild_validation_row_does_not_stop_the_sweep(here):
    x = np.random.default_rng(0).normal(size=100)
    pd.DataFrame({"x": x, "y": x}).to_csv("t.csv", index=False)
    pd.DataFrame({"x": [1e25, 0.5], "y": [1, 2]}).to_csv("val.csv", index=False)
    sweep = run("dataset.path=t.csv dataset.val_path=val.csv epochs=5")
    assert np.isfinite(list(sweep.entries[0].result.summaries().values())).all()
    assert sweep.entries[0].verdict.label != "good"


def test_the_winner_is_advised_another_networks_remedy_where_only_that_helps():
    sweep = run("experiment=double_descent width=1,256")
    (winner,) = sweep.winners
    assert (winner.swept["width"], winner.verdict.advice["width"]) == (1, 256)
    (entry,) = run(shlex.join(shlex.split(next_step(winner, sweep))[3:])).entries
    assert f"reaches {entry.result.average('val_score'):.3f}" in winner.verdict.reason
    assert entry.result.merit > winner.result.merit + 0.05
