"""A small Parquet file can hold a table of any size."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from nnexp.checks import InputError
from nnexp.data.settings import FileFormat
from nnexp.data.tables import archives, files
from nnexp.data.tables.delimited import Expected

N_ROWS, LIMIT = 2000, 10**6
DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
COLUMNS = {
    "text": lambda text: pa.array([text] * N_ROWS),
    "large text": lambda text: pa.array([text] * N_ROWS, pa.large_string()),
    "view": lambda text: pa.array([text] * N_ROWS, pa.string_view()),
    "json": lambda text: pa.array([f'"{text}"'] * N_ROWS, pa.json_()),
    "category": lambda text: pa.array([text] * N_ROWS).dictionary_encode(),
    "fixed": lambda text: pa.array([text.encode()] * N_ROWS, pa.binary(len(text))),
    "list": lambda text: pa.array([[[text] * N_ROWS]]),
    "struct": lambda text: pa.array([{"n": 1, "text": text}] * N_ROWS),
    "map": lambda text: pa.array([[("k", text)]] * N_ROWS, pa.map_(pa.string(), pa.string())),
    "delta": lambda text: pa.array([text] * N_ROWS),
}


def read(path, column, **options):
    parquet.write_table(pa.table({"a.b": column}), path, compression="zstd", **options)
    return files.read_table(path, FileFormat(), Expected([]))


@pytest.mark.parametrize("kind", COLUMNS)
def test_repeated_text_counts_in_full(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(files, "MOST_BYTES", LIMIT)
    path, options = tmp_path / "t.parquet", DELTA if kind == "delta" else {}
    small = COLUMNS[kind]("x" * 100)
    assert len(read(path, small, row_group_size=700, **options).cells) == len(small)
    with pytest.raises(InputError, match="when unpacked, and the limit is 1,000,000"):
        read(path, COLUMNS[kind]("x" * 1000), row_group_size=700, **options)


def test_the_items_of_a_list_count_as_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="2,000 cells"):
        read(tmp_path / "t.parquet", pa.array([np.zeros(2000)]))


def test_ten_gigabytes_are_refused_without_unpacking_them(tmp_path):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    with pytest.raises(InputError, match="10,000,000,000 bytes"):
        read(tmp_path / "t.parquet", column, store_schema=False)
