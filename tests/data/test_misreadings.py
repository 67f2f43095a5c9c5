"""Tables that are easy to misread give the right values, or a message that names the key."""

import gzip
import io
from datetime import date, datetime
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat, TableSource
from nnexp.data.tables import files
from nnexp.data.tables.loading import load_table, to_dataset

X = np.random.default_rng(0).normal(size=60).round(3)


def table(cells=("a", "b"), labels=("yes", "no", "no")):
    frame = pd.DataFrame({"x": X, "c": np.resize(cells, 60), "y": np.resize(labels, 60)})
    return frame.to_csv(index=False)


@pytest.fixture
def load(tmp_path):
    def read(content, name="t.csv", form=None, **keys):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_table(
            TableSource(str(tmp_path / name), format=FileFormat(**form or {}), **keys)
        )

    return read


def days(*moment):
    return (datetime(*moment) - datetime(1970, 1, 1)).total_seconds() / 86400


def zipped(members):
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_taken_for_a_code_page(load, encoding):
    labels = ["none", "≤50K", "≥50K"]
    assert load(table(labels=labels).encode(encoding)).classes.tolist() == labels


def test_an_encoding_that_is_not_certain_names_its_key(load):
    assert "dataset.encoding" in " ".join(load(table(["да", "нет"]).encode("cp1251")).notes)
    for content in (table(["、あ", "い"]).encode("shift_jis"), table().encode("utf-16-le")):
        with pytest.raises(InputError, match=r"dataset\.encoding"):
            load(content)
    assert load(content, form={"encoding": "utf-16-le"}).X.x.tolist() == X.tolist()


@pytest.mark.parametrize(
    ("cells", "key", "setting", "expected"),
    [
        (["03/15/65", "03/15/99"], "last_year", 2020, [days(1965, 3, 15), days(1999, 3, 15)]),
        (["15-Mar-65", "1-May-05"], "last_year", 2070, [days(2065, 3, 15), days(2005, 5, 1)]),
        (["24-03-01", "24-03-15"], "year_first", True, [days(2024, 3, 1), days(2024, 3, 15)]),
        (["24-03-01", "24-03-15"], "year_first", False, [days(2001, 3, 24), days(2015, 3, 24)]),
        (["95/03/01", "96/04/01"], "year_first", True, [days(1995, 3, 1), days(1996, 4, 1)]),
        (["59:30", "1:00:10"], "short_times", "minutes", [3570 / 3600, 3610 / 3600]),
        (["9:30", "1:00:10"], "short_times", "hours", [9.5, 3610 / 3600]),
    ],
)
def test_ambiguous_dates_and_times_name_their_key(load, cells, key, setting, expected):
    with pytest.raises(InputError, match=rf"olumn c.*dataset\.{key}="):
        load(table(cells))
    assert load(table(cells), form={key: setting}).X.c[:2].tolist() == pytest.approx(expected)


def test_two_digit_years_that_leave_no_doubt_are_in_the_past(load):
    year = date.today().year
    column = load(table(["03/15/70", f"03/15/{year % 100}"])).X.c
    assert column[:2].tolist() == [days(1970, 3, 15), days(year, 3, 15)]


def test_an_offset_from_gmt_has_its_everyday_sign(load):
    cells = ["2024-03-01 10:00:00 GMT+1", "2024-03-01 04:00 UTC-05:00", "2024-03-01T09:00:00Z"]
    column = load(table(cells), keep=("c",)).X.c
    assert column[:3].tolist() == [days(2024, 3, 1, 9)] * 3


@pytest.mark.parametrize("cells", [["$100", "€100"], ["R$ 5", "$7", "$8"], ["50%", "40%", "45"]])
def test_amounts_that_cannot_be_compared_are_refused(load, cells):
    with pytest.raises(InputError, match=r"Column c .*line \d.*dataset\.categorical"):
        load(table(cells))
    assert load(table(cells), categorical=("c",)).X.c.nunique() == len(cells)
    with pytest.raises(InputError, match="Column c"):
        load(table(cells), target="c", task="regression")


def test_a_shuffled_index_is_left_out_and_ages_are_kept(load):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.permutation(60) + 20, "x": X, "y": X > 0})
    assert list(load(frame.set_axis(rng.permutation(400)[:60]).to_csv()).X) == ["age", "x"]
    assert list(load(frame.sort_values("age").to_csv(index=False)).X) == ["age", "x"]


@pytest.mark.parametrize("label", ["", "All"])
@pytest.mark.parametrize("n_rows", [30, 3000])
def test_a_last_row_of_sums_is_skipped_whatever_its_label(load, label, n_rows):
    u, v = np.random.default_rng(0).uniform(-1, 3, (2, n_rows)).round(2)
    rows = pd.DataFrame({"g": np.resize(["a", "b"], n_rows), "u": u, "v": v}).to_csv(index=False)
    assert load(f"{rows}{label},{u.sum():.2f},{v.sum():.2f}\n").y.tolist() == v.tolist()
    assert len(load(f"{rows}{label},{u.sum():.2f},1.5\n").y) == n_rows + 1


def test_equal_names_lose_no_column(load):
    dataset = load("x,x (2),x,y\n" + "".join(f"{x},{x + 1},{x + 2},{x > 0}\n" for x in X))
    np.testing.assert_allclose(dataset.X[["x", "x (2)", "x (3)"]], np.c_[X, X + 1, X + 2])


def test_na_beside_codes_is_asked_about(load):
    content = table(labels=["EU", "NA", "APAC"])
    with pytest.raises(InputError, match=r"dataset\.na_is_class=true"):
        load(content)
    assert load(content, na_is_class=True).classes.tolist() == ["APAC", "EU", "NA"]
    assert len(load(content, na_is_class=False).y) == 40
    assert len(load(table(labels=["male", "NA", "female"])).y) == 40


def test_codes_are_categories_by_their_leading_zero_or_when_named(load):
    assert load(table(["01936", "17881", "NA"])).X.c[:2].tolist() == ["01936", "17881"]
    assert load(table(["0", "10", "0.5"])).cleaner.numbers == ["x", "c"]
    assert load(table([1936, 17881]), categorical=("C",)).cleaner.categories == ["c"]


def test_arff_keeps_its_declared_types(load):
    head = (
        "% a remark\n@relation r\n@attribute 'a size' numeric\n@attribute code {1,2}\n"
        "@attribute day date 'yyyy-MM-dd'\n@attribute y {café,'b, c'}\n@data\n"
    )
    rows = "".join(f"{x},1,1970-01-02,café\n?,2,1970-01-03,'b, c'\n" for x in X)
    dataset = load(head + rows, "t.arff")
    np.testing.assert_array_equal(dataset.X.iloc[:2, :2], [[X[0], 1], [np.nan, 2]])
    assert (dataset.cleaner.categories, dataset.y[:2].tolist()) == (["code"], ["café", "b, c"])
    with pytest.raises(InputError, match="not valid ARFF"):
        load(head + "1,3,?,café\n", "t.arff")


PACKED = {
    "t.csv.gz": gzip.compress(table().encode()),
    "t.zip": zipped({"in/t.csv": table(), "__MACOSX/in/._t.csv": "\0"}),
}


@pytest.mark.parametrize("name", PACKED)
def test_packed_tables_are_read_and_limited_by_what_they_unpack_to(load, monkeypatch, name):
    assert load(PACKED[name], name).digest == load(table()).digest
    with pytest.raises(InputError, match="cannot be unpacked"):
        load(PACKED[name][:-30], name)
    monkeypatch.setattr(files, "MOST_BYTES", len(table()) - 1)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        load(PACKED[name], name)


def test_an_archive_of_several_files_names_them(load):
    with pytest.raises(InputError, match=r"a\.csv, b\.csv"):
        load(zipped({"a.csv": table(), "b.csv": table()}), "t.zip")


def test_validation_rows_may_bring_new_categories_but_no_other_notation(load, tmp_path):
    (path := tmp_path / "val.csv").write_text(table(["c", "d"]))
    assert load(table(), val_path=str(path)).n_given_val == 60
    path.write_text(table([50, 40]))
    with pytest.raises(InputError, match=r"val\.csv: Column c should hold percentages"):
        load(table(["50%", "40%"]), val_path=str(path))


def test_a_frame_from_no_file_gives_the_same_data_set(load):
    frame = pd.read_csv(io.StringIO(table())).set_axis(range(100, 40, -1))
    before = frame.copy()
    assert to_dataset(files.table_of(frame), TableSource("frame")).digest == load(table()).digest
    pd.testing.assert_frame_equal(frame, before)
