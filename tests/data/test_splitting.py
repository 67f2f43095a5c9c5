from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import trials_of

from nnexp.data.preparing import prepare
from nnexp.data.settings import BuiltIn, DataSettings
from nnexp.data.splitting import draw_split, final_split, rows_for_test
from nnexp.data.toy import BUNDLED, GENERATORS, load_built_in

DIGITS = load_built_in(BuiltIn("digits"), 0)
SETTINGS = DataSettings(BuiltIn("digits"))


@pytest.mark.parametrize("name", [*BUNDLED, *GENERATORS])
def test_every_built_in_set_splits_60_20_20_around_one_test_set(name):
    (trial,) = trials_of(f"dataset={name}")
    n_rows, test = len(trial.dataset.y), rows_for_test(trial.dataset, 0)
    splits = [draw_split(trial.dataset, trial.data, repeat) for repeat in range(5)]
    for split in splits:
        assert sorted([*split.train, *split.val, *test]) == list(range(n_rows))
        assert len(split.val) == len(test) == np.ceil(0.2 * n_rows)
    assert len({tuple(split.val) for split in splits}) == len({s.seed for s in splits}) == 5
    assert not set(final_split(trial.dataset, trial.data).train) & set(test)


@given(
    sizes=st.lists(st.integers(1, 80), min_size=2, max_size=6).filter(lambda s: sum(s) >= 20),
    seed=st.integers(0, 99),
)
def test_splits_are_stratified_and_train_on_every_class(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    dataset = replace(DIGITS, X=np.zeros((len(y), 1)), y=y)
    split = draw_split(dataset, replace(SETTINGS, seed=seed), 0)
    assert set(y[split.train]) == set(y)
    found = np.bincount(y[split.val], minlength=len(sizes))
    assert abs(found - 0.2 * np.array(sizes)).max() < 2 + 0.2 * len(sizes)


def test_copies_stay_on_one_side():
    dataset = replace(DIGITS, groups=np.arange(1797) // 3)
    split = draw_split(dataset, SETTINGS, 0)
    sides = [
        set(dataset.groups[rows]) for rows in (split.train, split.val, rows_for_test(dataset, 0))
    ]
    assert sum(map(len, sides)) == len(set.union(*sides)) == 599


def test_train_size_takes_nested_training_rows_and_leaves_validation():
    small, half, whole = (
        draw_split(DIGITS, replace(SETTINGS, train_size=size), 1) for size in (20, 0.5, None)
    )
    assert (len(small.train), len(half.train), len(whole.train)) == (20, 538, 1077)
    assert set(small.train) < set(half.train) < set(whole.train)
    assert set(small.train_labels) == set(range(10))
    np.testing.assert_array_equal(small.val, whole.val)


def test_label_noise_spoils_its_share_of_training_labels_only():
    split = draw_split(DIGITS, replace(SETTINGS, label_noise=0.3), 0)
    assert np.mean(split.train_labels != DIGITS.y[split.train]) == pytest.approx(0.3, abs=0.001)
    fresh = load_built_in(BuiltIn("digits"), 0)
    np.testing.assert_array_equal(
        prepare(DIGITS, split, DataSettings(BuiltIn("digits"))).y_val, fresh.y[split.val]
    )


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_held_out_rows_do_not_reach_the_scaler(scale):
    split = draw_split(DIGITS, SETTINGS, 0)
    poisoned = np.full_like(DIGITS.X, 1e6)
    poisoned[split.train] = DIGITS.X[split.train]
    scaling = DataSettings(BuiltIn("digits"), scale)
    clean, other = (prepare(d, split, scaling) for d in (DIGITS, replace(DIGITS, X=poisoned)))
    np.testing.assert_array_equal(clean.X_train, other.X_train)
    assert clean.X_train.dtype == np.float32


@pytest.mark.parametrize("seed", range(5))
def test_groups_of_mixed_classes_keep_the_class_shares(seed):
    rng = np.random.default_rng(seed)
    y, groups = (rng.random(750) < 0.24).astype(int), rng.geometric(0.004, 750) % 400
    dataset = replace(DIGITS, X=np.zeros((750, 1)), y=y, groups=np.unique_inverse(groups)[1])
    split = draw_split(dataset, replace(SETTINGS, seed=seed), 0)
    for rows in (split.val, rows_for_test(dataset, seed)):
        assert len(rows) == pytest.approx(150, abs=3)
        assert y[rows].mean() == pytest.approx(y.mean(), abs=0.012)
