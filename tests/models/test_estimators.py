"""Any estimator in a sweep, against scikit-learn on the same splits."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import nnexp as command
from command import runs_in
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_diabetes, load_linnerud, load_wine, make_friedman1, make_moons
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import validation_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from studies import trials_of

import nnexp
from nnexp.data.splitting import draw_split, rows_for_test
from nnexp.models.choices import SHORT_NAMES
from nnexp.report.figures.comparisons import against_keys
from nnexp.report.sections import sections_of
from nnexp.tracking.packing import NeedsTrustError, pack, unpack

X, y = load_wine(return_X_y=True)


def sweep(*data, **keys):
    return nnexp.sweep(*data, **{"tracking": False, "repeats": 2, "references": "none"} | keys)


def splits_of(found):
    trial = found._sweep.entries[0].trial
    return [draw_split(trial.dataset, trial.data, at) for at in range(trial.data.repeats)]


def packed(found):
    return pack(found.model, found._sweep.entries[0].trial.dataset, "", "")


def test_a_swept_parameter_gives_scikit_learns_validation_curve():
    strengths = [0.001, 0.01, 1]
    found = sweep(X, y, estimator=LogisticRegression(), params={"alpha": strengths}, repeats=3)
    train, val = validation_curve(
        make_pipeline(StandardScaler(), LogisticRegression()),
        X,
        y,
        param_name="logisticregression__alpha",
        param_range=strengths,
        cv=[(split.train, split.val) for split in splits_of(found)],
    )
    assert list(found.scores) == ["name", "params.alpha", "repeat", "train_score", "val_score"]
    np.testing.assert_allclose(found.scores.train_score, train.ravel())
    np.testing.assert_allclose(found.scores.val_score, val.ravel())
    drawn = against_keys(sections_of(found._sweep)[0])[0]["data"]["values"]
    means = [row["mean"] for row in drawn if row["side"] == "validation"]
    np.testing.assert_allclose(means, val.mean(axis=1), atol=1e-3)
    test = rows_for_test(found._sweep.entries[0].trial.dataset, 0)
    assert found.results.test_score.max() == found.model.score(X[test], y[test])


def test_a_stump_underfits_and_a_deep_tree_overfits_noisy_labels():
    depths = {"max_depth": [1, 4, 20]}
    rows = make_moons(1500, noise=0.25, random_state=0)
    found = sweep(*rows, estimator=DecisionTreeClassifier(), params=depths, label_noise=0.1)
    assert found.results.verdict.tolist() == ["underfit", "good", "overfit"]
    assert isinstance(found.model[-1], DecisionTreeClassifier)
    assert found.curves.empty


def test_keys_multiply_only_the_estimator_that_takes_them():
    keys = "estimator=network,linear,forest hidden=1,2 params.max_depth=2,3 dataset=iris"
    assert [trial.name for trial in trials_of(f"-m {keys}")] == [
        "estimator=network hidden=1",
        "estimator=network hidden=2",
        "estimator=linear",
        "estimator=forest params.max_depth=2",
        "estimator=forest params.max_depth=3",
    ]


def test_a_network_key_without_a_network_is_pointed_out(capsys):
    sweep(X, y, estimator="linear", learning_rate=[0.1, 0.2])
    assert "Only the network takes learning_rate" in capsys.readouterr().err


class Forgetful(BaseEstimator):
    def __init__(self, depth=1):
        self._depth = depth

    def fit(self, X, y):
        return self


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"estimator": "bosting"}, "Did you mean boosting"),
        ({"estimator": "forest", "params": {"max_dept": 2}}, "Did you mean max_depth"),
        ({"params": {"C": 2}}, "no parameter of your own parts"),
        ({"estimator": Ridge()}, "does not suit"),
        ({"estimator": PCA()}, "must predict"),
        ({"estimator": 3}, "must be a scikit-learn estimator"),
        ({"estimator": Forgetful}, "must be a scikit-learn estimator.*'depth'"),
        ({"estimator": "nowhere.Model"}, "cannot import"),
        ({"references": ["linaer"]}, "Did you mean linear"),
        ({"X_val": X[:, :3], "y_val": y}, "same columns"),
        ({"X_val": X}, "y_val must be"),
    ],
)
def test_bad_input_is_named(keys, message):
    with pytest.raises(ValueError, match=message):
        sweep(X, y, **keys)


def test_random_state_follows_the_seed():
    def scores(seed):
        rows = {"X_val": X[::2], "y_val": y[::2], "params": {"max_depth": 1, "max_features": 1}}
        return sweep(X[1::2], y[1::2], estimator="forest", seed=seed, **rows).scores.val_score

    assert scores(0).tolist() == scores(0).tolist() != scores(1).tolist()
    assert scores(0).nunique() == 2


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_boosting_has_a_curve_by_stage(in_pipeline):
    boosting = GradientBoostingClassifier(n_estimators=6)
    estimator = make_pipeline(FunctionTransformer(), boosting) if in_pipeline else boosting
    found = sweep(X, y, estimator=estimator, scale="none", repeats=1)
    (split,) = splits_of(found)
    alone = clone(boosting).set_params(n_estimators=3, random_state=split.seed)
    alone.fit(X[split.train], y[split.train])
    assert found.curves.epoch.tolist() == [1, 2, 3, 4, 5, 6]
    loss = log_loss(y[split.val], alone.predict_proba(X[split.val]))
    assert found.curves.val_loss[2] == pytest.approx(loss, rel=1e-4)
    assert found.curves.val_score.iloc[-1] == found.results.val_score[0]


def test_partial_fit_gives_a_curve_by_epoch_and_stops_as_fit_does():
    rows = load_diabetes(return_X_y=True)
    found = sweep(*rows, estimator=MLPRegressor(hidden_layer_sizes=4, max_iter=7), repeats=1)
    assert found.curves.epoch.tolist() == list(range(1, 8))
    assert found.curves.val_score.iloc[-1] == pytest.approx(found.results.val_score[0])
    assert found.model[-1].max_iter == 7
    assert 5 < len(sweep(X, y, estimator=SGDClassifier(), repeats=1).curves) < 100
    assert sweep(X, y, estimator=GaussianNB()).curves.empty  # its partial_fit is no epoch


class Fussy(ClassifierMixin, BaseEstimator):
    """As other libraries' classifiers are."""

    def __init__(self, fails=False):
        self.fails = fails

    def fit(self, X, y):
        if self.fails:
            raise RuntimeError("as asked")
        assert X.dtype == np.float32
        assert sorted(set(y)) == list(range(y.max() + 1))
        self.inner_ = LogisticRegression().fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        assert X.dtype == np.float32
        return self.inner_.predict(X)

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


def test_one_that_raises_fails_its_own_configuration_only():
    results = sweep(X, y, estimator=Fussy(), params={"fails": [True, False]}).results
    assert results.winner.tolist() == [True, False]
    assert results.error[1] == "RuntimeError: as asked"


@pytest.mark.parametrize("estimator", [Fussy(), "linear"])
@pytest.mark.parametrize("labels", [["b", "c", "a"], [10.5, 2.5, 7.25], [True, False, False]])
def test_labels_come_back_as_they_came(estimator, labels):
    frame, given = pd.DataFrame(X).add_prefix("x"), np.array(labels)[y]
    model = sweep(frame, given, estimator=estimator, order="none", task="classification").model
    assert np.mean(model.predict(frame) == given) > 0.95
    assert model.classes_.tolist() == sorted(set(labels))
    assert (model.classes_[model.predict_proba(frame).argmax(axis=1)] == model.predict(frame)).all()


def test_a_class_that_training_lacks_has_no_probability():
    late = np.where(np.arange(178) > 170, 2, X[:, 0] > 13)
    model = sweep(X, late, estimator="linear", order="rows", metric="log_loss").model
    assert model.predict_proba(X).max(axis=0).round().tolist() == [1, 1, 0]


@pytest.mark.parametrize("name", SHORT_NAMES)
@pytest.mark.parametrize("rows", [(sparse.csr_array(X), y), load_linnerud(return_X_y=True)])
def test_short_names_take_any_data_and_are_saved_without_code(name, rows):
    found = sweep(*rows, estimator=name, repeats=1)
    saved = packed(found)
    assert saved.serialization == "skops"
    np.testing.assert_array_equal(
        unpack(saved.content).predict(rows[0]), found.model.predict(rows[0])
    )


def test_what_skops_cannot_hold_is_pickled():
    estimator = make_pipeline(FunctionTransformer(lambda rows: rows[:, :5]), GaussianNB())
    found = sweep(X, y, estimator=estimator)
    saved = packed(found)
    assert saved.serialization == "cloudpickle"
    assert (unpack(saved.content, "cloudpickle").predict(X) == found.model.predict(X)).all()


def test_a_stored_function_is_not_trusted():
    import skops.io

    with pytest.raises(NeedsTrustError):
        unpack(skops.io.dumps(FunctionTransformer(Path.unlink)), may_import=True)


def test_a_reference_is_its_short_name_on_the_same_splits_and_next_offers_it():
    rows = np.random.default_rng(0).normal(size=(700, 12))
    steps = np.sign(rows[:, :3] - 0.3) @ [1, 2, 3]
    found = sweep(rows, steps + rows[:, 3] / 9, references=["linear", "boosting"], repeats=3)
    promised = found.references.set_index("model").val_score
    assert promised.index.tolist() == ["the trivial baseline", "linear", "boosting"]
    assert found.advice == {"estimator": "boosting"}
    assert found.results.next_command[0] == "sweep.rerun(estimator='boosting')"
    followed = found.rerun(**found.advice)
    assert followed.results.val_score[0] == pytest.approx(promised["boosting"])
    assert isinstance(followed.model[-1], HistGradientBoostingRegressor)
    assert followed.advice == {}
    assert len(sweep(rows, steps).references) == 1


@pytest.mark.parametrize("as_frame", [False, True])
def test_own_validation_rows(as_frame):
    rows, targets = make_friedman1(300, random_state=0)
    rows = pd.DataFrame(rows).add_prefix("x").assign(kind=list("abc") * 100) if as_frame else rows
    found = sweep(
        rows[:200], targets[:200], X_val=rows[200:], y_val=targets[200:], estimator=Ridge()
    )
    assert found.results.val_score[0] == pytest.approx(found.model.score(rows[200:], targets[200:]))
    assert found.results.test_score.isna().all()
    assert found._sweep.winners[0].winner.n_fitted == 200


MINE = """
from sklearn.tree import DecisionTreeClassifier

class Tree(DecisionTreeClassifier):
    pass
"""


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["network,boosting,linear", "mine.Tree"])
def test_from_the_command_to_runs_a_report_predictions_and_an_export(estimator, here):
    (here / "mine.py").write_text(MINE)
    table = pd.DataFrame(X).add_prefix("x").assign(kind=np.array(list("abc"))[y]).sample(frac=1)
    table.to_csv("t.csv", index=False)
    command(here, f"-m estimator={estimator} dataset=file dataset.path=t.csv figures=true")
    for run in runs_in(here):
        name = run.data.params["estimator"]
        assert run.data.tags["verdict"]
        assert ("hidden" in run.data.params) == (name == "network")
        assert ("loss/val" in run.data.metrics) == (name in ("network", "boosting"))
    predicted = command(here, "predict t.csv").stdout
    assert (pd.read_csv(io.StringIO(predicted)).kind == table.kind.array).mean() > 0.9
    command(here, "report")
    command(here, "export winner")
    (here / "mine.py").unlink()
    assert command(here, "predict t.csv --model winner").stdout == predicted
    stored = nnexp.load_sweep()
    assert len(stored.references) == 6
    if estimator == "mine.Tree":
        with pytest.raises(ValueError, match="trust=True"):
            _ = stored.model
    else:
        again = stored.rerun(tracking=False).results
        assert again.val_score.tolist() == stored.results.val_score.tolist()


def test_an_estimator_that_needs_dense_rows_is_refitted_on_many_categories():
    codes = np.arange(400) % 40
    table = pd.DataFrame({"town": [f"town {it}" for it in codes]})
    found = sweep(table, codes % 2 == 0, estimator=GaussianNB(), repeats=2)
    assert found.model.predict(table[:4]).tolist() == [True, False, True, False]
