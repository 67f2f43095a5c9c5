"""Large files are read in blocks, and a block's layout decides which parser takes it."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat, TableSource
from nnexp.data.splitting import rows_for_test
from nnexp.data.tables import delimited, threads
from nnexp.data.tables.grid import grid_of
from nnexp.data.tables.loading import load_table
from nnexp.data.tables.values import plain_numbers

USUAL = ["1.5", "", "a b", '"a,b"', '"say ""hi"""', "é"]
ODD = [' "a,b"', ' "a"', '5" disk', '"a"b"c', '"a\nb"', '"a\r\n"', "a,b", "\n", "\0", " ", '""']


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_cells_lines_and_widths_are_those_of_the_csv_module(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(delimited, "SAMPLE_LINES", 2)
    monkeypatch.setattr(delimited, "rows_at_a_time", lambda width: 3)
    rng, path = random.Random(0), tmp_path / "table.csv"
    for _ in range(100):
        width = rng.randint(1, 3)
        rows = [
            [rng.choice(rng.choice([USUAL] * 6 + [ODD])) for _ in range(width)] for _ in "-" * 12
        ]
        text = ending.join(map(",".join, [["x" * 400] * width, *rows])) + rng.choice(["", ending])
        path.write_bytes(text.encode())
        reader = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
        expected, line = {}, 1
        for row in reader:
            expected[line], line = [cell.strip() for cell in row], reader.line_num + 1

        blocks, _ = delimited.read_blocks(
            path, "utf-8", FileFormat(separator="comma"), delimited.Expected([])
        )
        grid, widths = grid_of(blocks)
        assert widths.to_dict() == {line: len(row) for line, row in expected.items()}
        found = {line: row.tolist()[: widths[line]] for line, row in grid.iterrows()}
        assert found == {line: row for line, row in expected.items() if any(row)}


def write_long(path, last_line, encoding="utf-8"):
    rows = "".join(f"{at / 7:.4f},{'abc'[at % 3]},{at % 2}\n" for at in range(12_000))
    path.write_text(f"size,kind,label\n{rows}{last_line}\n", encoding)
    return TableSource(str(path))


def test_a_long_table_is_read_as_pandas_reads_it(tmp_path):
    rng, n_rows = np.random.default_rng(0), threads.LONG_TABLE + 1
    frame = pd.DataFrame(rng.normal(size=(n_rows, 5)).round(4)).add_prefix("x")
    frame = frame.mask(rng.random(frame.shape) < 0.01)
    frame["kind"], frame["label"] = rng.choice(["a, b", "c"], n_rows), rng.integers(2, size=n_rows)
    frame.to_csv(tmp_path / "table.csv", index=False)
    found = load_table(TableSource(str(tmp_path / "table.csv"))).X.astype({"kind": "str"})
    pd.testing.assert_frame_equal(found, pd.read_csv(tmp_path / "table.csv").drop(columns="label"))


def test_a_short_line_far_down_is_named(tmp_path):
    with pytest.raises(InputError, match="line 12002 has 2 cells"):
        load_table(write_long(tmp_path / "table.csv", "1,a\n2,b,0"))


def test_an_accent_far_down_decides_the_encoding(tmp_path):
    dataset = load_table(write_long(tmp_path / "table.csv", "1,é,0", "cp1252"))
    assert dataset.X["kind"].iloc[-1] == "é"


@pytest.mark.parametrize(
    ("cell", "number"),
    [("+2", 2), (".5e1", 5), ("NA", np.nan), ("1e999", np.nan)]
    + [(cell, None) for cell in ("-inf", "-nan", "1e", "0x1", "1 kg", "-", "twelve")],
)
def test_one_cell_far_down_decides_whether_numbers_are_plain(cell, number):
    numbers = plain_numbers(pd.Series(["1.5"] * 2000 + [cell], dtype="str"), "point")
    np.testing.assert_equal(numbers if numbers is None else numbers.iloc[-1], number)


def test_each_seed_has_its_own_test_rows_in_any_order(tmp_path):
    source = write_long(tmp_path / "table.csv", "1,a,0")
    dataset = load_table(source)
    first, second = rows_for_test(dataset, 0), rows_for_test(dataset, 1)
    assert not np.array_equal(first, second)
    assert np.array_equal(second, rows_for_test(load_table(source), 1))
    assert np.array_equal(first, rows_for_test(dataset, 0))
