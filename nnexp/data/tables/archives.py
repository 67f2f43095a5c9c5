"""The table inside a .gz or .zip file."""

import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from nnexp.checks import InputError
from nnexp.data.tables.columns import listing

# RuntimeError is what zipfile raises for a password, or for a method that it lacks.
DAMAGE = (BadZipFile, EOFError, RuntimeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error)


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
