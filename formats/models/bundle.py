"""Reading files out of a folder, zip or tar archive. Nothing is ever unpacked to disk."""

import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from ...core.errors import HeadfitError

MAX_ENTRIES = 20_000
MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 2_000_000_000

_Entry = tuple[str, int, Callable[[], bytes]]


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        # tarfile reads a long name or extended header whole, whatever size it declares.
        if not self.isfile() and self.size > 1_000_000:
            raise tarfile.TarError("a header is too long")
        return super()._proc_member(tar)  # type: ignore[misc]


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
    except (tarfile.TarError, lzma.LZMAError) as error:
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
        with tarfile.open(path, "r:*", tarinfo=_TarEntry) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content.read
                else:
                    yield "", member.size, bytes
