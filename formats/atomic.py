"""Writing files so that a reader sees the old content or the new, never a part."""

import errno
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ..core.errors import HeadfitError

_T = TypeVar("_T")
# How Windows, and its shares elsewhere, refuse a file that another program has open.
_HELD = (errno.EACCES, errno.EBUSY)
_PAUSES = (0.02, 0.1, 0.4, 1.0)  # seconds: time for a virus scanner or an indexer to let go


class FileInUseError(HeadfitError):
    """Another program holds one file. Others can still be written."""


def patiently(path: Path, action: Callable[[], _T]) -> _T:
    """The result of `action`, which is tried for a while if another program holds `path`."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return action()
        except OSError as error:
            if error.errno not in _HELD:
                raise
            if (pause := next(pauses, None)) is None:
                raise FileInUseError(
                    f"{path} is open in another program, or is protected. "
                    "Close it, and run this again."
                ) from error
            time.sleep(pause)


def check_replaceable(path: Path) -> None:
    """Renaming a file to itself changes nothing, but fails if the file is held."""
    with suppress(OSError):
        patiently(path, lambda: path.replace(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary sibling with the same suffix, which becomes `path` if the block succeeds."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            patiently(path, lambda: partial.replace(path))
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns the system's errors into a refusal."""
    try:
        yield
    except OSError as error:
        raise HeadfitError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you may write to and that has free space."
        ) from error


def write_bytes(path: Path, *pieces: bytes | memoryview) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines(pieces)


def write_text(path: Path, text: str) -> None:
    """UTF-8, with the line ends of `text` on every platform."""
    write_bytes(path, text.encode())
