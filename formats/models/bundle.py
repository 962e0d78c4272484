"""Reading files out of a folder, zip or tar archive. Nothing is ever unpacked to disk."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ...core.errors import HeadfitError

MAX_ENTRIES = 20_000
MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 2_000_000_000

_LONGEST_READ = 1_000_000
_COMPRESSED: dict[bytes, Callable[[Path, str], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_Entry = tuple[str, int, Callable[[], bytes]]


class _ShortReads(io.BufferedReader):
    """tarfile reads a long name or an extended header at once, whatever size it declares."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= _LONGEST_READ:
            raise tarfile.TarError("a header is too long")
        return super().read(size)


def bundled_files(
    path: Path, folder: str, suffixes: tuple[str, ...]
) -> Iterator[tuple[str, bytes]]:
    """The name and content of each matching file at the top, or in a folder of this name."""
    total = 0
    try:
        for count, (name, size, read) in enumerate(_entries(path, folder)):
            member = PurePosixPath(name.replace("\\", "/"))
            wanted = member.parent.name in ("", folder) and member.suffix in suffixes
            total += size
            if (
                count >= MAX_ENTRIES
                or total > MAX_TOTAL_BYTES
                or (wanted and size > MAX_FILE_BYTES)
            ):
                raise HeadfitError(
                    f"{path} is over the limit of {MAX_ENTRIES:,} files, {MAX_FILE_BYTES // 10**6} "
                    f"MB a file or {MAX_TOTAL_BYTES // 10**9} GB in all. Choose just the model."
                )
            if wanted and not member.name.startswith("."):
                yield member.name, read()
    except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
        raise HeadfitError(f"{path} is damaged or cut short. Download it again.") from error


def _entries(path: Path, folder: str) -> Iterator[_Entry]:
    if path.is_dir():
        inner = [path / folder, *path.glob(f"*/{folder}"), path]
        for file in next(place for place in inner if place.is_dir()).iterdir():
            if file.is_file():
                yield file.name, file.stat().st_size, file.read_bytes
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, partial(zipped.read, entry)
    else:
        yield from _tar_entries(path)


def _tar_entries(path: Path) -> Iterator[_Entry]:
    with path.open("rb") as file:
        start = file.read(6)
    opener = next((way for magic, way in _COMPRESSED.items() if start.startswith(magic)), open)
    with _ShortReads(opener(path, "rb")) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, member.size, partial(_read_in_pieces, content)
            else:
                yield "", member.size, bytes


def _read_in_pieces(content: IO[bytes]) -> bytes:
    return b"".join(iter(partial(content.read, _LONGEST_READ // 2), b""))
