import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from nnexp.verdicts.comparing import Estimate, combined, paired, tuned
from nnexp.verdicts.differences import Scale


def test_scikit_learns_example_of_the_corrected_t_test():
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rbf, linear = (
        cross_val_score(SVC(kernel=kernel, random_state=0), X, y, cv=folds, scoring="roc_auc")
        for kernel in ("rbf", "linear")
    )
    found = paired(rbf, linear, Scale(0.5, n_rows=10, overlap=10 / 90))
    assert found.mean / found.error == pytest.approx(0.750, abs=5e-4)
    assert found.p() / 2 == pytest.approx(0.227, abs=5e-4)


def test_one_repeat_on_each_of_several_samples_is_a_paired_t_test():
    one, other = np.random.default_rng(0).uniform(size=(2, 8))
    found, expected = paired(one, other, Scale(0, 200), n_samples=8), stats.ttest_rel(one, other)
    assert found.p() == pytest.approx(expected.pvalue)
    assert found.interval(5) == pytest.approx(tuple(expected.confidence_interval(0.99)))


def test_one_repeat_shows_nothing():
    found = paired([0.99], [0.5], Scale(0.5, 10_000))
    assert (found.p(), found.interval()) == (1, (-np.inf, np.inf))


@pytest.mark.parametrize("overlap", [0, 1 / 3])
def test_one_row_more_in_every_repeat_may_be_chance(overlap):
    assert paired([1.0] * 5, [0.95] * 5, Scale(0.5, 20, overlap), counts_rows=True).p() > 0.1


def test_repeats_that_agree_leave_some_doubt_in_any_metric():
    assert paired([1.0] * 5, [0.95] * 5, Scale(0, 20, is_share=False)).p() > 0.01


def test_many_equal_candidates_gain_nothing():
    luck = np.random.default_rng(0).normal(size=(500, 30, 1, 2))
    assert abs(np.mean([tuned(halves) for halves in luck])) < 0.15  # the best's own score is 1.4
    luck[:, 7] += 10
    assert np.mean([tuned(halves) for halves in luck]) == pytest.approx(10, abs=0.15)


def test_tuning_widens_the_error_as_much_as_it_spreads_the_score():
    luck = np.random.default_rng(0).normal(size=(20_000, 2, 1, 2))
    growth = np.var([tuned(halves) for halves in luck]) / luck[:, 0].mean(axis=2).var()
    scores, scale = np.random.default_rng(0).uniform(size=(2, 1000)), Scale(0, 200)
    ratio = paired(*scores, scale, is_tuned=True).error / paired(*scores, scale).error
    assert ratio**2 == pytest.approx(growth, abs=0.05)


def test_errors_cancel_only_between_sources():
    estimates = [Estimate(1, 2, 4), Estimate(3, 2, 4)]
    assert combined(estimates, "ab") == pytest.approx((2, 2**0.5, 8))
    assert combined(estimates, "aa") == pytest.approx((2, 2, 4))
