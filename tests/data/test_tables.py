"""A file as people really save it gives the same result as a clean one."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnexp.checks import InputError
from nnexp.data.preparing import prepare, transform
from nnexp.data.settings import DataSettings, FileFormat, TableSource
from nnexp.data.splitting import draw_split
from nnexp.data.tables import files
from nnexp.data.tables.loading import load_table
from nnexp.data.tables.new_rows import read_like


def make_table(n_rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "length": np.where(
                np.arange(n_rows) % 9 == 4, np.nan, rng.normal(40, 5, n_rows).round(2)
            ),
            "mass": rng.integers(1000, 9000, n_rows),
            "place": rng.choice(["Île", "Dream, North", "Café"], n_rows),
            "seen": pd.Timestamp("2024-01-13") + pd.to_timedelta(rng.integers(0, 99, n_rows), "D"),
            "kind": rng.choice(["Adélie", "Gentoo"], n_rows),
        }
    )


TABLE = make_table()
CLEAN = TABLE.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def csv(table=TABLE, **options):
    return table.to_csv(index=False, **options)


def saved(writer, **options):
    getattr(TABLE, writer)(buffer := io.BytesIO(), index=False, **options)
    return buffer.getvalue()


def load(folder, content, suffix=".csv", form=None, **keys):
    path = folder / f"table{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table(TableSource(str(path), format=FileFormat(**form or {}), **keys))


def new_rows(folder, dataset):
    return read_like(folder / "new.csv", FileFormat(), dataset.cleaner, with_target=False)


def assert_holds(dataset, table):
    numbers = dataset.X.select_dtypes("number").to_numpy()
    days = (table.seen - pd.Timestamp("1970-01-01")).dt.days
    np.testing.assert_array_equal(numbers, np.c_[table.length, table.mass, days])
    assert dataset.X.iloc[:, -1].str.casefold().tolist() == table.place.str.casefold().tolist()
    assert dataset.y.tolist() == table.kind.tolist()


SPELLINGS = {
    "clean": CLEAN,
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "bars": csv(sep="|"),
    "spaces": csv(sep=" ", na_rep="NA"),
    "all quoted": csv(quoting=1),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": csv(sep="\t").encode("utf-16"),
    "Windows": csv(lineterminator="\r\n").encode("cp1252"),
    "old Mac": csv(lineterminator="\r"),
    "spaces around cells": csv(sep=";").replace(";", " ; "),
    "space before a quote": csv(sep=";", quoting=1).replace(";", "; "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n  \n,,,,\n", 3) + "\n\n",
    "title": "Penguins, 2024\n\n" + CLEAN,
    "padded title": "Penguins,,,,\nExported:,2024-05-01,,,\n" + CLEAN,
    "comments and a footer": "# made by hand, mostly\n" + CLEAN + "Source: a survey\n",
    "Excel's hint": "sep=;\n" + csv(sep=";"),
    "units": HEADER + "mm,g,,date,\n" + "".join(LINES),
    "totals": CLEAN + "2000,300000,Total,,\n",
    "totals and a source": CLEAN + "2000,300000,Total,,\nSource: a survey,,,,\n",
    "NumPy's header": "# " + csv(sep=" ", na_rep="nan"),
    "R's row names": TABLE.to_csv(sep=" ", na_rep="NA", index_label=False),
    "a title that names the target": "Kind,,,,\n" + CLEAN,
    "joined files": HEADER + "".join(LINES[:30]) + HEADER + "".join(LINES[30:]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no header": "".join(LINES),
    "an index column": TABLE.to_csv(),
    "NA": csv(na_rep=" NA"),
    "question marks": csv(na_rep="?"),
    "dashes": csv(na_rep="-"),
    "thousands commas": csv(TABLE.assign(mass=TABLE.mass.map("{:,}".format))),
    "thousands points": csv(
        TABLE.assign(mass=TABLE.mass.map("{:_}".format)), sep=";", decimal=","
    ).replace("_", "."),
    "currency": csv(TABLE.assign(mass=TABLE.mass.map("${:,.2f}".format))),
    "a unit in each cell": csv(TABLE.assign(mass=TABLE.mass.map("{} g".format))),
    "a label in capitals": CLEAN.replace("Gentoo", "GENTOO", 1).replace(
        "Adélie", "Ade\u0301lie", 1
    ),
    **{
        f"dates as {form}": csv(date_format=form)
        for form in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d %b %Y",
            "%B %d, %Y",
            "%d-%b-%y",
            "%d/%b/%Y",
            "%Y-%m-%dT%H:%M:%SZ",
        )
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_values(tmp_path, spelling):
    assert_holds(load(tmp_path, SPELLINGS[spelling]), TABLE)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [(".parquet", saved("to_parquet")), (".XLSX", saved("to_excel", startrow=2, startcol=1))],
    ids=["parquet", "excel"],
)
def test_parquet_and_excel_give_the_same_values(tmp_path, suffix, content):
    assert_holds(load(tmp_path, content, suffix), TABLE)


@pytest.mark.slow
@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(15, 120),
    sep=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    header=st.booleans(),
    title=st.sampled_from(["", "Survey\n", "Survey of 2024\n\n"]),
)
def test_no_row_is_lost_or_gained(tmp_path_factory, seed, n_rows, sep, decimal, header, title):
    table = make_table(n_rows, seed)
    content = title + csv(table, sep=sep, decimal=decimal, header=header)
    assert_holds(load(tmp_path_factory.mktemp("table"), content), table)


@pytest.mark.parametrize("names", ["0,1,2,3", "0,1,2,target", "2019,2020,2021,label", "a,b,c,d"])
def test_a_header_of_numbers_is_a_header(tmp_path, names):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)))
    assert len(load(tmp_path, f"{names}\n{csv(table, header=False)}").y) == 30


@pytest.mark.parametrize("first", ["low,2,yes", "rare,2,yes", "?,?,yes"])
def test_a_first_row_of_categories_is_data(tmp_path, first):
    rows = [f"{a},{b},{c}" for a in ("low", "high") for b in (2, 4, "5more") for c in ("yes", "no")]
    dataset = load(tmp_path, "\n".join([first, *rows * 3]))
    assert (len(dataset.y), len(dataset.cleaner.categories)) == (37, 2)


@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize("header", [True, False])
def test_one_odd_cell_is_a_reported_gap(tmp_path, row, header):
    table = TABLE.astype({"mass": object})
    table.loc[row, "mass"] = "heavy"
    dataset = load(tmp_path, csv(table, header=header))
    assert np.flatnonzero(dataset.X.iloc[:, 1].isna()).tolist() == [row]
    assert f"line {row + 1 + header}: 'heavy'" in " ".join(dataset.notes)


@pytest.mark.parametrize(
    ("cells", "key", "setting", "value"),
    [
        (["1,250", "2,500"], "decimal", "comma", 1.25),
        (["1,250", "2,500"], "decimal", "point", 1250),
        (["02/01/1970", "03/01/1970"], "day_first", True, 1),
        (["02/01/1970", "03/01/1970"], "day_first", False, 31),
    ],
)
def test_what_is_ambiguous_names_the_key_that_settles_it(tmp_path, cells, key, setting, value):
    content = csv(pd.DataFrame({"x": cells * 10, "y": list("ab" * 10)}), sep=";")
    with pytest.raises(InputError, match=rf"line 2.*dataset\.{key}="):
        load(tmp_path, content)
    assert load(tmp_path, content, form={key: setting}).X.x[0] == value


def test_another_code_page_is_named_with_its_key(tmp_path):
    content = csv(TABLE.assign(place="a", kind=["да", "нет"] * 30)).encode("cp1251")
    assert load(tmp_path, content, form={"encoding": "cp1251"}).classes.tolist() == ["да", "нет"]


def test_a_workbook_with_two_sheets_needs_a_choice(tmp_path):
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        TABLE[:20].to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match=r"'old', 'new'.*dataset\.sheet"):
        load(tmp_path, buffer.getvalue(), ".xlsx")
    assert_holds(load(tmp_path, buffer.getvalue(), ".xlsx", {"sheet": "new"}), TABLE)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("", {}, "empty"),
        (HEADER, {}, "header and no rows"),
        (np.random.default_rng(0).bytes(3000), {}, "binary"),
        (saved("to_excel"), {}, "binary"),
        (CLEAN, {"suffix": ".xlsx"}, "not a spreadsheet"),
        (CLEAN, {"suffix": ".parquet"}, "not a Parquet"),
        (CLEAN, {"target": "knd"}, "Did you mean kind.*length, mass, place, seen, kind"),
        (CLEAN, {"drop": (9,)}, "dataset.drop: there is no column 9"),
        (CLEAN, {"task": "regression"}, "kind holds text"),
        (CLEAN, {"target": "seen"}, "holds dates"),
        (HEADER + "".join(LINES[:5]), {}, "too few rows: 5"),
        (csv(TABLE.assign(kind="one")), {}, "one in all 60 rows"),
        (CLEAN + "1,2,3\n" + LINES[0], {}, "line 62 has 3 cells"),
        (CLEAN + "1,2,3,4,5,6\n", {}, "line 62 has 6 cells"),
        (csv(TABLE.assign(place="a")).replace(",Gentoo", ',"Gentoo', 1), {}, "quote .* not closed"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusal_names_the_cause(tmp_path, content, keys, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, **keys)


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        load_table(TableSource(str(tmp_path / "absent.csv")))
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="limit is 1,000"):
        load(tmp_path, CLEAN)


@pytest.mark.parametrize("target", ["kind", " KIND", 4, -1])
def test_target_by_name_in_any_case_or_by_position(tmp_path, target):
    assert load(tmp_path, CLEAN, target=target).target == "kind"


@pytest.mark.parametrize(
    ("cells", "task", "first"),
    [
        (["3", "5.0"], "classification", 3),
        (["007", "010"], "classification", "007"),
        (["TRUE", "FALSE"], "classification", "TRUE"),
        (["None", "Mild"], "classification", "None"),
        (["1.5", "2.25", "3"], "regression", 1.5),
        (list(map(str, range(100, 160))), "regression", 100),
    ],
)
def test_task_and_labels_follow_the_target(tmp_path, cells, task, first):
    dataset = load(tmp_path, csv(TABLE.assign(kind=cells * (60 // len(cells)))))
    assert (dataset.task, dataset.y[0]) == (task, first)


def test_what_would_mislead_is_dropped_or_pointed_out(tmp_path):
    table = TABLE.assign(
        row=range(1, 61),
        name=[f"bird {n}" for n in range(60)],
        site=7,
        code=TABLE.kind.str[0].map(ord),
    )
    table.loc[:2, "kind"] = None
    dataset = load(tmp_path, csv(table), target="kind", drop=("seen",))
    notes = " ".join(dataset.notes)
    assert list(dataset.X) == ["length", "mass", "code", "place"]
    for phrase in (
        "57 rows",
        "row (an identifier",
        "name (an identifier",
        "site (constant)",
        "3 rows without a target",
        "code gives the target away",
    ):
        assert phrase in notes
    assert notes.count("gives the target away") == 1
    assert "row" in load(tmp_path, csv(table), target="kind", keep=("row",)).X


def test_copies_are_grouped_unless_they_are_natural(tmp_path):
    copies = load(tmp_path, CLEAN + "".join(LINES[:20])).groups
    assert copies[60:].tolist() == copies[:20].tolist()
    coarse = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (500, 5))).add_prefix("c")
    assert load(tmp_path, csv(coarse)).groups is None


def test_validation_file_is_matched_by_name_and_never_trained_on(tmp_path):
    other = make_table(20, seed=1)
    (tmp_path / "val.csv").write_text(
        csv(pd.concat([other, TABLE[:3]]).iloc[:, ::-1], sep=";"), "utf-8"
    )
    dataset = load(tmp_path, CLEAN, val_path=str(tmp_path / "val.csv"))
    assert_holds(dataset, pd.concat([TABLE, other]))
    split = draw_split(dataset, DataSettings(TableSource("")), 0)
    assert (split.train.tolist(), split.val.tolist()) == (list(range(60)), list(range(60, 80)))


def test_preparation_learns_from_training_rows_and_takes_unseen_categories(tmp_path):
    dataset = load(tmp_path, CLEAN)
    split = draw_split(dataset, DataSettings(TableSource("")), 0)
    preprocessor = prepare(dataset, split, DataSettings(TableSource(""), "none")).preprocessor
    (tmp_path / "new.csv").write_text("extra,SEEN,place,mass,length\n1,1970-01-03,Mars,5,\n")
    rows = new_rows(tmp_path, dataset).X
    expected = [TABLE.length[split.train].mean(), 5, 2, 0, 0, 0, 1]
    np.testing.assert_allclose(transform(preprocessor, rows), [expected], rtol=1e-6)


@pytest.mark.parametrize("n_rows", [1, 2, 9])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", [list(TABLE), list(TABLE)[:-1]], ids=["labelled", "unlabelled"])
def test_a_few_new_rows_are_read_whole(tmp_path, n_rows, header, columns):
    dataset = load(tmp_path, CLEAN)
    (tmp_path / "new.csv").write_text(csv(TABLE[columns][:n_rows], header=header), "utf-8")
    rows = new_rows(tmp_path, dataset).X
    np.testing.assert_array_equal(rows.to_numpy(str), dataset.X[:n_rows].to_numpy(str))


def test_new_rows_with_mostly_empty_cells_are_kept(tmp_path):
    dataset = load(tmp_path, CLEAN)
    (tmp_path / "new.csv").write_text(
        "length,mass,place,seen\n,,Mars,\n,5,,\n1,2,Mars,2024-01-01\n"
    )
    rows = new_rows(tmp_path, dataset).X
    assert rows.index.tolist() == [2, 3, 4]


X = np.random.default_rng(0).uniform(5, 60, (40, 2)).round(2)
PAIRS = "".join(f"{a},{b}\n" for a, b in X)
PETS = "".join(f"{a},{b},{['cat', 'dog'][at % 2]}\n" for at, (a, b) in enumerate(X))


@pytest.mark.parametrize(
    ("content", "n_rows", "names"),
    [
        ("x,z,y\n" + "-,none,cat\n" * 5 + PETS, 45, "x z y"),
        ("x,z,y\n3+,<1,dog\n" + PETS, 41, "x z y"),
        ("x,z,cat\n" + PETS, 40, "x z cat"),
        ("x,z,y\n" + PETS + "1,2,Average\n", 41, "x z y"),
        ("x,x,y\ncm,in,-\n" + PETS, 40, "x x_(2) y"),
        ("2010,2018,region\n" + PETS, 40, "2010 2018 region"),
        ("Station,Berlin\nOperator,DWD\n\nx,y\n" + PAIRS, 40, "x y"),
        ("Survey, 2024\nx,y\n" + PAIRS, 40, "x y"),
        ("x y\n" + PAIRS.replace(",", " ").replace(".", ","), 40, "x y"),
        ("hours,y\n" + "".join(f"{n},{n * n}\n" for n in range(30)), 30, "hours y"),
    ],
    ids=range(10),
)
def test_narrow_tables_keep_their_header_and_every_row(tmp_path, content, n_rows, names):
    dataset = load(tmp_path, content)
    assert len(dataset.y) == n_rows
    assert [name.replace(" ", "_") for name in dataset.cleaner.file_columns] == names.split()


def test_what_could_lose_a_row_or_a_factor_of_1000_is_asked_about(tmp_path):
    with pytest.raises(InputError, match=r"dataset\.header"):
        load(tmp_path, "0,1\n" + PAIRS)
    with pytest.raises(InputError, match=r"1\.227.*dataset\.decimal"):
        load(tmp_path, "area;price\n" + "38;1.227\n74;734\n79;2.062\n" * 5)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2:30 pm", "9:15", "00:00:36"], 14.5),
        (["54%", "7 %"], 0.54),
        (["€ 5.25", "EUR 3"], 5.25),
        (["May-22", "Jan-23"], 19113),
    ],
)
def test_times_shares_and_prices_and_months_are_numbers(tmp_path, cells, first):
    column = load(
        tmp_path, csv(pd.DataFrame({"x": cells * 10}).assign(y=lambda t: t.index % 2))
    ).X.x
    assert column[0] == first


def test_years_tick_boxes_and_declared_categories_are_kept(tmp_path):
    table = TABLE.assign(
        year=range(1950, 2010),
        ticked=[1, None] * 30,
        code=pd.Categorical(["02139", "10001"] * 30),
        blob=[bytes([200, n]) for n in range(60)],
        price=[Decimal("50.125"), Decimal(1)] * 30,
    )
    table.to_parquet(buffer := io.BytesIO())
    dataset = load(tmp_path, buffer.getvalue(), ".parquet", target="kind")
    assert dataset.cleaner.numbers == ["length", "mass", "year", "price"]
    assert dataset.cleaner.categories == ["place", "ticked", "code"]
    assert dataset.X.price[0] == 50.125


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,z\n<1,NA\n3,4 kg\n", [[np.nan, np.nan], [3, 4]]),
        ("x,z,rating\n1,2,Good\n3,4,Average\n", [[1, 2], [3, 4]]),
        ("x,z\n5.125,500 g\n", [[5.125, np.nan]]),
        ("0,1\n", [[0, 1]]),
    ],
)
def test_new_rows_follow_their_own_file_and_the_trained_unit(tmp_path, content, expected):
    trained = "".join(f"{a};{b} kg;{at % 2}\n" for at, (a, b) in enumerate(X)).replace(".", ",")
    dataset = load(tmp_path, "x;z;y\n" + trained)
    (tmp_path / "new.csv").write_text(content)
    np.testing.assert_array_equal(new_rows(tmp_path, dataset).X, expected)
