"""Rows of one subject, or of neighbouring days, must not vouch for each other."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from studies import trials_of

import nnexp
from nnexp.checks import InputError
from nnexp.data.settings import DataSettings, TableSource
from nnexp.data.sources import Loader
from nnexp.data.splitting import draw_split, final_split, known_groups_split, rows_for_test


def load(table, y=None, **keys):
    settings = DataSettings(TableSource("X", "y", name="memory", **keys))
    return Loader(None, table, y)(settings), settings


def sides(dataset, settings, repeat=0):
    split = draw_split(dataset, settings, repeat)
    return split.train, split.val, rows_for_test(dataset, settings.seed)


def subjects(sizes=(10,) * 60, noise=0.3):
    """The label is a coin toss for each subject."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(sizes), 5))[who] + rng.normal(0, noise, (len(who), 5))
    y = rng.integers(0, 2, len(sizes))[who]
    return pd.DataFrame(X, columns=list("abcde")).assign(y=y), who


def walks(n_days=400, per_day=1):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_days, 4)).cumsum(axis=0).repeat(per_day, axis=0)
    days = pd.Series(pd.date_range("2020-05-01", periods=n_days).repeat(per_day))
    return pd.DataFrame(X + rng.normal(0, 0.1, X.shape), columns=list("abcy")), days


def stores(n_stores):
    """One store's days after another's. Only the target tells the stores apart."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2023-01-01", periods=60)
    table = pd.DataFrame([(f"S{at}", day) for at in range(n_stores) for day in days])
    table = table.set_axis(["store", "date"], axis=1).assign(promo=rng.integers(2, size=len(table)))
    levels = rng.normal(100, 30, n_stores).repeat(len(days))
    return table.assign(y=levels + 10 * table.promo + rng.normal(0, 3, len(table)))


def assert_apart(labels, parts):
    found = [set(labels[rows]) for rows in parts]
    assert all(found)
    assert sum(map(len, found)) == len(set.union(*found))


def assert_in_order(times, parts):
    train, val, test = (np.asarray(times)[rows] for rows in parts)
    assert train.max() < val.min()
    assert val.max() < test.min()


SPELLINGS = {
    "patient_id": lambda who: who,
    "k": lambda who: who + 100,
    "tag": lambda who: who * 7919 % 10007,
    "unit": lambda who: [f"U{n}" for n in who],
    "who": lambda who: [chr(97 + n % 26) * (3 + n // 26) for n in who],
}


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("sizes", [[10] * 60, [2] * 150, range(1, 40)])
@pytest.mark.parametrize("is_regression", [False, True])
def test_subjects_are_found_and_held_out_whole(name, sizes, is_regression):
    table, who = subjects(sizes)
    table[name] = SPELLINGS[name](who)
    if is_regression:
        table["y"] = np.sin(who * 1000.0) + table.a / 10
    dataset, settings = load(table)
    assert dataset.cleaner.columns == list("abcde")
    assert "dataset.group=none" in " ".join(dataset.notes)
    for repeat in range(3):
        assert_apart(who, parts := sides(dataset, settings, repeat))
        assert [len(rows) / len(who) for rows in parts] == pytest.approx([0.6, 0.2, 0.2], abs=0.03)


def test_coin_tosses_cannot_be_learnt_and_the_model_needs_no_id():
    table, who = subjects([10] * 100, noise=0.02)
    table["patient"] = [f"P{n}" for n in who]
    sweep = nnexp.sweep(table, "y", group=["auto", None], tracking=False)
    honest, leaky = sweep.results.val_score
    assert honest < 0.65 < 0.9 < leaky
    model = nnexp.sweep(table, "y", epochs=2, repeats=1, tracking=False).model
    assert len(model.predict(table[list("abcde")])) == len(table)


def test_a_dropped_id_still_groups_and_a_row_without_one_is_its_own_group():
    table, who = subjects()
    table["subject"] = np.where(is_gap := np.arange(600) % 20 == 0, np.nan, who)
    dataset, settings = load(table, drop=("subject",))
    parts = sides(dataset, settings)
    assert_apart(np.where(is_gap, 100 + np.arange(600), who), parts)
    assert sorted(np.concatenate(parts)) == list(range(600))
    assert all(is_gap[rows].any() for rows in parts)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_row_without_a_date_is_kept(is_shuffled):
    table, days = walks()
    table["date"] = days.mask(days.index % 10 == 0)
    table = table.sample(frac=1, random_state=0) if is_shuffled else table
    train, val, test = sides(*load(table))
    assert len(train) + len(val) + len(test) == 400
    assert table.date.iloc[train].max() < table.date.iloc[val].min()
    assert table.date.iloc[test].hasnans != is_shuffled


@pytest.mark.parametrize("group", ["auto", ("farm", "cow")])
def test_two_columns_name_a_group_together(group):
    table, who = subjects([12] * 60)
    table = table.assign(farm=np.array(list("NESWCX"))[who // 10], cow=who % 10)
    dataset, settings = load(table, group=group)
    assert_apart(who, sides(dataset, settings))
    assert dataset.groups.max() == 59


@pytest.mark.parametrize("name", ["store_id", "k"])
def test_both_scores_are_given_and_a_group_that_is_not_held_out_is_a_category(name):
    table, who = subjects([20] * 40, noise=0.4)
    table = table.assign(y=np.sin(who * 1000.0), **{name: who})
    sweep = nnexp.sweep(table, "y", repeats=2, tracking=False)
    new, known = re.search(
        r"score (\S+), and known ones (\S+)", " ".join(str(sweep).split())
    ).groups()
    assert float(new) < 0.3 < 0.9 < float(known)
    dataset, _ = load(table, group="none")
    assert (dataset.cleaner.categories, dataset.groups, dataset.order) == ([name], None, None)


def test_the_score_for_known_groups_leaves_the_test_rows_alone():
    table, who = subjects()
    dataset, settings = load(table.assign(patient=who))
    split = known_groups_split(dataset, settings)
    assert not np.isin(rows_for_test(dataset, 0), [*split.train, *split.val]).any()
    assert np.isin(who[split.val], who[split.train]).mean() > 0.9


def test_a_file_sorted_by_class_and_subject_is_split_within_each_class():
    table, who = subjects()
    order = np.lexsort([who, table.y])
    train, _, test = sides(*load(table.iloc[order]))
    assert len(set(who[order][train]) & set(who[order][test])) == 0
    assert table.y.iloc[order[test]].mean() == pytest.approx(table.y.mean(), abs=0.02)


@pytest.mark.parametrize("by", ["a", "y", ["p", "q", "r"]])
def test_a_file_that_is_only_sorted_is_split_at_random(by):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600)})
    table[["p", "q", "r"]] = rng.integers(0, 3, (600, 3))
    effects = rng.normal(size=(3, 3, 3))[table.p, table.q, table.r]
    table["y"] = (np.sin(4 * table.a) if by == "a" else effects) + table.b / 5
    dataset, _ = load(table.sort_values(by))
    assert (dataset.order, dataset.groups) == (None, None)


def test_a_row_that_all_subjects_share_does_not_join_them():
    table, who = subjects()
    table.iloc[::5, :5] = 0.0
    assert_apart(who, sides(*load(table.assign(user_id=who))))


@pytest.mark.parametrize("seed", range(5))
def test_a_class_of_few_groups_is_trained_on(seed):
    table, who = subjects()
    dataset, _ = load(table.assign(y=np.digitize(who, [1, 4]), patient=who))
    parts = sides(dataset, DataSettings(TableSource(""), seed=seed))
    assert [set(dataset.y[rows]) for rows in parts] == [{0, 1, 2}, {1, 2}, {1, 2}]


@pytest.mark.parametrize("name", ["device", "animal", "plan_id"])
def test_a_few_kinds_that_matter_are_a_category(name):
    rng = np.random.default_rng(0)
    kind, table = (
        rng.integers(0, 6, 600),
        pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]),
    )
    table[name] = np.array(["phone", "tablet", "laptop", "desktop", "screen", "watch"])[kind]
    assert name in load(table.assign(y=2 * kind + table.a))[0].cleaner.columns


@pytest.mark.parametrize(("n_subjects", "noise"), [(12, 0.3), (50, 1.5)])
def test_names_with_one_label_each_are_subjects(n_subjects, noise):
    table, who = subjects([10] * n_subjects, noise)
    assert_apart(who, sides(*load(table.assign(mouse=SPELLINGS["who"](who)))))


@pytest.mark.parametrize(
    "columns",
    [
        {"year": range(1601, 2001)},
        {"time": 1_600_000_000 + 3600 * np.arange(400)},
        {"date": pd.period_range("1900", periods=400, freq="Q").astype("str")},
        {"year": 2000 + np.arange(400) // 52, "week": 1 + np.arange(400) % 52},
        {"ts": 1_600_000_000 + 3600 * np.arange(400)},
        {"Datum": 44_000 + np.arange(400)},
        {"t": np.arange(400) // 4},
        {"time": np.arange(400) // 4},
        {},
    ],
    ids=["years", "seconds", "quarters", "weeks", "unix", "serial", "tied", "tied time", "none"],
)
def test_other_ways_to_write_time(columns):
    dataset, settings = load(walks()[0].assign(**columns))
    assert_in_order(np.arange(400), sides(dataset, settings))
    assert "gives the target away" not in " ".join(dataset.notes)


@pytest.mark.parametrize("name", [None, "day"])
@pytest.mark.parametrize("make_index", [pd.date_range, pd.period_range])
def test_dates_in_the_index_order_the_rows_and_the_model_takes_them_there(name, make_index):
    table = walks()[0].set_axis(make_index("2020-01-01", periods=400, freq="D", name=name))
    assert_in_order(np.arange(400), sides(*load(table)))
    model = nnexp.sweep(table, "y", epochs=2, repeats=1, tracking=False).model
    assert len(model.predict(table.drop(columns="y"))) == 400


def test_categories_measurements_sorted_classes_and_idle_dates_change_nothing():
    rng = np.random.default_rng(0)
    town, age = rng.integers(0, 30, 900), rng.integers(20, 70, 900)
    table = pd.DataFrame({"town": [f"T{n}" for n in town], "age": age})
    table["pay"] = age + rng.normal(size=900)
    table["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, 900), "D")
    table["y"] = rng.normal(size=30)[town] + age / 10 > 4.5
    dataset, _ = load(table.sort_values("y"))
    assert dataset.groups is None
    assert dataset.order is None


@pytest.mark.parametrize("per_day", [1, 7])
@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_earlier_rows_train_and_each_repeat_validates_on_another_period(
    per_day, in_parts, is_shuffled
):
    table, days = walks(per_day=per_day)
    parts = {"Year": days.dt.year, "Month": days.dt.month_name(), "Day": days.dt.day}
    table = table.assign(**parts if in_parts else {"when": days})
    table = table.sample(frac=1, random_state=0) if is_shuffled else table[::-1]
    dataset, settings = load(table)
    assert dataset.groups is None
    repeats = [sides(dataset, settings, repeat) for repeat in range(5)]
    for parts in repeats:
        assert_in_order(days[table.index], parts)
    assert len({tuple(val) for _, val, _ in repeats}) == 5
    assert load(table, order="none", group="none")[0].order is None


def test_a_birth_date_is_no_time():
    table, days = walks()
    assert load(table.assign(born=days).sample(frac=1, random_state=0))[0].order is None


def test_copies_are_no_sign_of_a_group():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcy"))
    table["town"] = [f"T{n}" for n in rng.integers(0, 60, 300)]
    assert load(pd.concat([table] * 8))[0].cleaner.categories == ["town"]


def test_a_column_that_is_kept_is_no_group():
    table, who = subjects()
    dataset, _ = load(table.assign(patient=who), keep=("patient",))
    assert dataset.groups is None
    assert "patient" in dataset.cleaner.columns


def test_a_panel_is_split_by_both():
    table, days = walks(100, per_day=30)
    shop = np.arange(3000) % 30
    table += np.random.default_rng(1).normal(0, 5, (30, 4))[shop]
    dataset, settings = load(table.assign(date=days, shop_id=shop))
    for repeat in range(5):
        assert_apart(shop, parts := sides(dataset, settings, repeat))
        assert_in_order(days, parts)


def test_a_few_series_side_by_side_are_split_in_order():
    steps = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8)))
    series = steps.rolling(5, min_periods=1).sum().to_numpy()
    days = pd.date_range("2020-01-01", periods=300).repeat(4)
    table = pd.DataFrame(series.reshape(-1, 2), columns=["a", "y"])
    assert_in_order(days, sides(*load(table.assign(day=days, shop=list("pqrs") * 300))))


def test_the_keys_work_on_arrays():
    table, who = subjects()
    X, y = np.c_[who % 5, table.a], table.y.to_numpy()
    assert_apart(who % 5, sides(*load(X, y, group=0)))
    assert_in_order(table.a, sides(*load(X, y, order=1)))
    assert_in_order(np.arange(600), sides(*load(sparse.csr_array(X), y, order="rows")))


def test_the_keys_work_on_the_command_line(tmp_path):
    table, days = walks()
    table.assign(**{"sold (day)": days}).to_csv(path := tmp_path / "a.csv", index=False)
    keys = f"dataset=file dataset.path={path} dataset.target=y"
    trials = trials_of(f"-m {keys} 'dataset.order=sold (day),none'")
    assert [trial.dataset.order is None for trial in trials] == [False, True]
    (trial,) = trials_of(f"{keys} 'dataset.group=[a, sold (day)]'")
    assert trial.dataset.group_name == "a and sold (day)"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"group": "y"}, "is the target"),
        ({"group": "kind"}, "2 different values"),
        ({"order": "kind"}, "needs dates or numbers"),
        ({"order": "dat"}, "no column"),
        ({"group": "a", "val_path": "v.csv"}, "a split already"),
    ],
)
def test_a_key_that_cannot_split_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        load(walks()[0].assign(kind=["p", "q"] * 200), **keys)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("n_copies", [150, 350])
def test_a_block_of_copies_leaves_sizes_and_class_shares(seed, n_copies):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    X[:n_copies] = 0
    dataset, _ = load(X, y := X[:, 0] > 0.5)
    for rows in sides(dataset, DataSettings(TableSource(""), seed=seed))[1:]:
        assert len(rows) == len(np.unique(X[rows], axis=0)) == pytest.approx(200, abs=1)
        assert y[rows].mean() == pytest.approx(y.mean(), abs=0.01)


def test_the_refit_has_the_size_that_train_size_names():
    dataset, _ = load(subjects()[0])
    settings = DataSettings(TableSource(""), train_size=20)
    final = final_split(dataset, settings)
    assert final.train.tolist() == draw_split(dataset, settings, 0).train.tolist()
    assert final.val.tolist() == rows_for_test(dataset, 0).tolist()


@pytest.mark.parametrize("n_stores", [12, 40])
def test_file_sorted_by_store_is_split_by_store_and_not_in_time(n_stores):
    dataset, _ = load(stores(n_stores))
    assert (dataset.group_name, dataset.order) == ("store", None)
    for keys in ({"group": "none"}, {"keep": ("store",)}):
        dataset, _ = load(stores(n_stores), **keys)
        assert (dataset.group_name, dataset.order) == ("", None)


def test_series_with_a_label_for_each_stretch_is_still_split_in_time():
    table, _ = walks()
    dataset, _ = load(
        table.assign(page=[f"p{at // 20}" for at in range(len(table))]), keep=("page",)
    )
    assert dataset.order is not None


def panel(trend):
    """Ten shops side by side, for 100 weeks. Their levels differ far more than the weeks do."""
    week, shop = np.divmod(np.arange(1000), 10)
    y = 10 * shop + trend * week + np.random.default_rng(0).normal(0, 3, len(week))
    date = pd.Timestamp("2022-01-03") + pd.to_timedelta(7 * week, "D")
    return pd.DataFrame({"date": date, "week": week, "shop": [f"s{it}" for it in shop], "y": y})


@pytest.mark.parametrize("time", ["date", "week"])
def test_series_side_by_side_are_split_in_time_only_if_time_matters(time):
    for trend, expected in ((0.15, (time,)), (0, ())):
        dataset, _ = load(panel(trend)[[time, "shop", "y"]])
        assert dataset.time_columns == expected


@pytest.mark.parametrize(
    "written",
    [
        lambda date: date.dt.to_period("W"),
        lambda date: date.astype("category"),
        lambda date: date.dt.strftime("%G-W%V"),
    ],
    ids=["period", "category", "ISO week"],
)
def test_periods_are_dates_in_training_and_in_new_rows(written):
    table = panel(0.15).drop(columns="week")
    as_dates, _ = load(table)
    dataset, _ = load(table := table.assign(date=written(table.date)))
    pd.testing.assert_frame_equal(dataset.X, as_dates.X)
    assert dataset.cleaner.transform(table.tail(3)).date.tolist() == as_dates.X.date[-3:].tolist()


def test_quarters_are_dates():
    quarters = pd.period_range("1990Q1", periods=40, freq="Q")
    dataset, _ = load(pd.DataFrame({"when": quarters.astype(str), "y": np.arange(40) / 3}))
    assert list(pd.to_datetime(dataset.X.when, unit="D")) == list(quarters.to_timestamp())


@pytest.mark.parametrize(
    ("spelling", "group"), [("P{:02}", "who"), (None, "who"), ("Lot {} West", "")]
)
def test_codes_of_like_rows_are_groups_even_if_only_the_code_would_leak(spelling, group):
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(600) // 15)
    X = rng.normal(size=(600, 4)) + 1.2 * rng.normal(size=(40, 4))[who]
    y = X[:, 0] + 0.6 * rng.normal(size=40)[who] + 0.3 * rng.normal(size=600)
    names = [spelling.format(it) for it in who] if spelling else who
    dataset, _ = load(pd.DataFrame(X, columns=list("abcd")).assign(who=names, y=y))
    assert dataset.group_name == group


def test_periods_that_are_named_as_categories_are_matched_in_new_rows():
    table = panel(0.15).drop(columns="week")
    table["date"] = table.date.dt.to_period("Q")
    dataset, _ = load(table, categorical=("date",))
    new = dataset.cleaner.trained_on(dataset.X).transform(table)
    assert new.date.tolist() == dataset.X.date.tolist()
