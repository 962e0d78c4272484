"""A user's region of the head, as a file of vertex numbers."""

import re
from pathlib import Path

from ...core.errors import HeadfitError
from ..tables import read_text


def read_vertex_list(path: Path) -> list[int]:
    """Numbers from 0, between commas, spaces or line ends, with or without the header `vertex`."""
    words = re.findall(r"[^\s,;]+", read_text(path).strip().removeprefix("vertex"))
    if not words or not all(re.fullmatch("[0-9]{1,9}", word) for word in words):
        raise HeadfitError(
            f"{path.name} is not a list of vertex numbers. Write whole numbers from 0, one a line."
        )
    return list(map(int, words))
