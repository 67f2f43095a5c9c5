import gc
import sys
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from studies import run, trained, trials_of

from nnexp import NeuralNetworkClassifier
from nnexp.data import sources
from nnexp.data.splitting import draw_split, rows_for_test
from nnexp.study import fingerprints
from nnexp.study.fitting import Fitter
from nnexp.study.running import Runner


def numbers(sweep):
    return [(e.result.mean, e.result.final, sweep.references_for(e)) for e in sweep.entries]


def test_a_sweep_gives_what_a_pipeline_gives():
    (entry,), (trial,) = run("dataset=wine epochs=20").entries, trials_of("dataset=wine epochs=20")
    X, y = trial.dataset.X, trial.dataset.y
    for repeat, score in enumerate(entry.result.final["val_score"]):
        split = draw_split(trial.dataset, trial.data, repeat)
        net = NeuralNetworkClassifier(epochs=20, random_state=split.seed)
        pipeline = make_pipeline(StandardScaler(), net).fit(
            np.float32(X[split.train]), y[split.train]
        )
        assert score == pytest.approx(pipeline.score(X[split.val], y[split.val]))
    assert entry.result.n_parameters == net.network_.parameters.size


def test_numbers_do_not_depend_on_n_jobs():
    command = "-m dataset=wine,diabetes width=4,300 epochs=5 dropout=0.1"
    assert numbers(run(command, n_jobs=1)) == numbers(run(command, n_jobs=4))


@pytest.mark.parametrize(
    "setting",
    ["dropout=0.2", "schedule=adaptive", "schedule=cosine", "patience=2", "optimizer=lbfgs"],
)
def test_shared_fits_give_the_numbers_of_separate_ones(setting):
    together = trained(f"-m dataset=iris {setting} hidden=0,1 epochs=30,3 width=2,5")
    for entry, shared in zip(together.entries, numbers(together), strict=True):
        assert numbers(trained(f"dataset=iris {setting} {entry.name}")) == [shared]


def test_long_curves_are_thinned_but_the_table_keeps_all():
    (outcome,) = run("dataset=iris hidden=2 epochs=1500").entries
    mean = outcome.curves.groupby("epoch").val_loss.mean()
    epochs = outcome.result.epochs
    assert len(mean) == 1500
    assert len(epochs) <= 300
    assert {*range(1, 21), mean.idxmin(), 1500} <= set(epochs)
    np.testing.assert_allclose(outcome.result.mean["val_loss"], mean[epochs], rtol=1e-7)


def test_a_diverged_run_keeps_its_curve_so_far():
    (entry,) = run(
        "dataset=diabetes hidden=0 optimizer=sgd batch_size=null learning_rate=1.5"
    ).entries
    assert entry.result.epochs == list(range(1, min(entry.result.diverged_at)))
    assert len(entry.result.epochs) > 3
    assert entry.winner is None


def test_test_rows_reach_no_result_and_no_fit(monkeypatch):
    command = "-m dataset=wine width=2,16 epochs=10"
    clean = run(command)
    dataset = clean.entries[0].trial.dataset
    X = dataset.X.copy()
    X[rows_for_test(dataset, 0)] *= -1
    monkeypatch.setattr(sources, "load_built_in", lambda *_: replace(dataset, X=X))
    poisoned = run(command)
    assert numbers(poisoned) == numbers(clean)
    assert [e.verdict.advice for e in poisoned.entries] == [e.verdict.advice for e in clean.entries]
    (one,), (other,) = clean.winners, poisoned.winners
    np.testing.assert_array_equal(one.pipeline.predict_proba(X), other.pipeline.predict_proba(X))
    assert one.winner.test_score != other.winner.test_score
    assert other.winner.n_fitted == 178 - 36


def test_nothing_is_trained_twice(monkeypatch):
    def counting(net, X, y, fit=NeuralNetworkClassifier.fit, **options):
        epochs.append(net.epochs)
        return fit(net, X, y, **options)

    epochs = []
    monkeypatch.setattr(NeuralNetworkClassifier, "fit", counting)
    (_, winner) = run("-m dataset=xor epochs=2,100 repeats=1 references=none").entries
    assert len(winner.playback.frames) > 10
    assert epochs == [2, 98, 100]  # the last is the refit


def test_results_are_frozen():
    sweep = run("dataset=iris epochs=1")
    for value, field in ((sweep, "entries"), (sweep.entries[0], "verdict")):
        with pytest.raises(FrozenInstanceError):
            setattr(value, field, None)


def test_fingerprint_changes_with_the_activations_code(here, monkeypatch):
    def fingerprint(slope):
        (here / "bent.py").write_text(
            f"def f(z): return {slope} * z\ndef d(z): return {slope} + 0 * z\nline = f, d\n"
        )
        sys.modules.pop("bent", None)
        return trials_of("dataset=iris activation=bent.line")[0].fingerprint

    monkeypatch.syspath_prepend(here)
    assert fingerprint("1.0") != fingerprint("2.25")


def test_fingerprint_changes_with_data_settings_and_code(here, monkeypatch):
    def fingerprint(overrides=""):
        return trials_of(f"dataset.path=t.csv {overrides}")[0].fingerprint

    table = pd.DataFrame({"x": np.arange(30) / 7, "y": list("abc") * 10})
    table.to_csv("t.csv", index=False)
    first = fingerprint()
    assert fingerprint("n_jobs=1 resume=true") == first
    others = {fingerprint("l2=0.1"), fingerprint("seed=1")}
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints, "TRAINING_CODE", ("engine",))
        patch.setattr(fingerprints, "training_code", fingerprints.training_code.__wrapped__)
        others.add(fingerprint())
    table.assign(x=table.x[::-1].to_numpy()).to_csv("t.csv", index=False)
    assert len({first, *others, fingerprint()}) == 5


def test_a_long_sweep_lets_go_of_its_networks():
    def count_networks():
        return sum(type(each) is NeuralNetworkClassifier for each in gc.get_objects())

    gc.collect()
    before = count_networks()
    with Fitter(2) as fitter:
        runner = Runner(trials_of("-m dataset=iris epochs=1 width=range(1,201)"), fitter)
        for number, _ in enumerate(runner.outcomes()):
            if number == 170:
                assert count_networks() - before <= 60 * 5
