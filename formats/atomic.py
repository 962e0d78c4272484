"""Writing files so that a reader sees the old content or the new, never a part."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import HeadfitError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary sibling with the same suffix, which becomes `path` if the block succeeds."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise HeadfitError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a folder that you may write to and that has free space."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """UTF-8, with the line ends of `text` on every platform."""
    write_bytes(path, text.encode())
