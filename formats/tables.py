"""CSV files in which users' text stays text when a spreadsheet opens them."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from .atomic import write_bytes

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _looks_like_formula(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(_FORMULA_STARTS) or bare.lstrip().startswith(_FORMULA_STARTS)


def guarded(text: str) -> str:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _looks_like_formula(text) else text


def unguarded(cell: str) -> str:
    """The inverse of `guarded`."""
    return cell.removeprefix("'") if _looks_like_formula(cell) else cell


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8. Strings are guarded, so pass numbers as numbers; None gives an empty cell."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode(errors="replace")


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_bytes(path, csv_bytes(rows))
