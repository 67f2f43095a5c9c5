"""ARFF as Weka specifies it."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat
from nnexp.data.tables.delimited import Expected
from nnexp.data.tables.files import read_table

HEAD = "@relation r\n@attribute 'due date offset' integer\n@attribute c {a,'b c'}\n@data\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.arff").write_bytes(text.encode())
        return read_table(tmp_path / "t.arff", FileFormat(), Expected([]))

    return read


@pytest.mark.parametrize(
    "rows",
    [
        "1.7,a\n0,'b c'\n",
        '1.7\ta\r\n0 , "b c"\r\n',
        "1.7,a % it's a remark\n\n  % another\n0,'b c',\n",
        "1.7,a,{5}\n0,'b c' {0.5}\n",
        "{0 1.7}\n{1 'b c'}, {2}\n",
    ],
)
def test_ways_to_write_the_same_rows(read, rows):
    table = read(HEAD + rows)
    assert table.cells.to_dict("list") == {"due date offset": [1.7, 0], "c": ["a", "b c"]}
    assert bool(table.notes) == ("{5}" in rows or "{2}" in rows)


def test_plain_rows_are_as_scipy_reads_them(read, tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 2)) * [1, 1e-30]
    rows = "".join(f"{a},{b}\n" for a, b in values) + "?,1\n"
    found = read("@relation r\n@attribute a real\n@attribute b numeric\n@data\n" + rows).cells
    np.testing.assert_allclose(found, pd.DataFrame(arff.loadarff(tmp_path / "t.arff")[0]), 1e-14)


def test_keywords_quotes_and_escapes(read):
    rows = [r"'it\'s 5\% {x},\t\\'", '"50% \\u00e9\\ud83d\\ude00"', "'?'", "?"]
    cells = read('\ufeff @RELATION\tr\n\t@Attribute\t"a\\"b"\tSTRING\n @DATA\n' + "\n".join(rows))
    assert cells.cells['a"b'].fillna("gap").tolist() == ["it's 5% {x},\t\\", "50% é😀", "?", "gap"]


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("", "2024-02-01T15:04:00"),
        ("'dd/MM/yyyy HH:mm'", "'01/02/2024 15:04'"),
        ("'MM/dd/yy h:mm a'", "'02/01/24 3:04 PM'"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2024-02-01T16:04:00.000+0100"),
        ("yyyyMMMddHHmm", "2024Feb011504"),
    ],
)
def test_a_date_is_read_by_its_format(read, form, cell):
    days = read(f"@relation r\n@attribute day date {form}\n@data\n{cell}\n?\n").cells.day
    assert days.tolist() == [pd.Timestamp("2024-02-01 15:04"), pd.NaT]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,a\n1,z\n", "line 6 has 'z'"),
        (HEAD + "one,a\n", "line 5 has 'one'"),
        (HEAD + "1,a,2\n", "3 values for 2"),
        (HEAD + "1,'a\n", "not closed"),
        (HEAD + "{2 1}\n", "indices below 2"),
        (HEAD + "{0 1, 0 2}\n", "index value"),
        (HEAD, "no rows"),
        ("@attribute bag relational\n", "line 1 needs the type"),
        ("@attribute a real\n", "no @data"),
        ("@attribute a date ww\n@data\n1\n", "date format 'ww'"),
        ("@attribute a date yyyy-yyyy\n@data\n1\n", "date format"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
