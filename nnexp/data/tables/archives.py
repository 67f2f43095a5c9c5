"""Packed tables, which may be far larger than their files: .gz, .zip and Parquet."""

import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.compute as pc

from nnexp.checks import InputError
from nnexp.data.tables.columns import listing
from nnexp.data.tables.grid import MOST_CELLS, check_size

# RuntimeError is what zipfile raises for a password, or for a method that it lacks.
DAMAGE = (BadZipFile, EOFError, RuntimeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error)
BYTES_AT_A_TIME = 2**26


@contextmanager
def unpacked(path: Path, most_bytes: int) -> Iterator[Path]:
    """A temporary file with what is packed in `path`; any other file as it is."""
    if path.suffix.lower() not in (".gz", ".zip"):
        yield path
        return
    with TemporaryDirectory() as folder:
        try:
            plain = _unpack(path, Path(folder), most_bytes)
        except DAMAGE as error:
            raise InputError(f"it cannot be unpacked ({error}).") from error
        yield plain


def _unpack(path: Path, folder: Path, most_bytes: int) -> Path:
    is_zip = path.suffix.lower() == ".zip"
    name = _only_member(path) if is_zip else path.stem
    plain = folder / f"table{Path(name).suffix}"
    with (
        ZipFile(path).open(name) if is_zip else gzip.open(path) as source,
        plain.open("wb") as file,
    ):
        # Counted as it comes, since an archive may state any size.
        while block := source.read(2**20):
            if file.tell() + len(block) > most_bytes:
                raise InputError(
                    f"it unpacks to more than the limit of {most_bytes:,} bytes. Use a sample."
                )
            file.write(block)
    return plain


def _only_member(path: Path) -> str:
    with ZipFile(path) as archive:
        files = [member.filename for member in archive.infolist() if not member.is_dir()]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]  # a Mac's own
    if len(names) != 1:
        raise InputError(f"it holds {len(names)} files, not one. Unpack it: {listing(names)}")
    return names[0]


def check_parquet_size(path: Path, most_bytes: int) -> None:
    """Without unpacking it. The file states every size but that of repeated text."""
    from pyarrow import parquet

    layout = parquet.read_metadata(path)
    columns = [layout.schema.column(at) for at in range(layout.num_columns)]
    chunks = [
        (group, column, layout.row_group(group).column(at))
        for group in range(layout.num_row_groups)
        for at, column in enumerate(columns)
    ]
    # Each item of a list counts as a cell.
    check_size(sum(chunk.num_values for _, _, chunk in chunks), MOST_CELLS, "cells")
    unit = "bytes or more when unpacked"
    check_size(sum(chunk.total_uncompressed_size for _, _, chunk in chunks), most_bytes, unit)
    size = sum(chunk.num_values * max(column.length, 0) for _, column, chunk in chunks)
    check_size(size, most_bytes, unit)

    texts = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
    with (
        parquet.ParquetFile(path, metadata=layout) as plain,
        parquet.ParquetFile(
            path, metadata=layout, read_dictionary=texts, arrow_extensions_enabled=False
        ) as coded,
    ):
        for group, column, chunk in chunks:
            if column.physical_type != "BYTE_ARRAY":
                continue
            file, n_rows = coded, 2**20
            if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
                # Arrow makes no dictionary of these. No value is longer than its chunk.
                file, n_rows = plain, 1 + BYTES_AT_A_TIME // (1 + chunk.total_uncompressed_size)
            for batch in file.iter_batches(n_rows, [group], [column.path], use_threads=False):
                size += sum(map(_text_bytes, batch.columns))
                check_size(size, most_bytes, unit)


def _text_bytes(values: pa.Array) -> int:
    if isinstance(values, pa.ExtensionArray):
        return _text_bytes(values.storage)
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    if pa.types.is_nested(values.type):
        return _text_bytes(values.values)
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    return int(values.nbytes)
