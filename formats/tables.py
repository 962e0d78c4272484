"""CSV files: read as spreadsheets save them, and written so that users' text stays text."""

import csv
import io
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import HeadfitError
from .atomic import write_bytes

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
DELIMITERS = ("\t", ";", "|", ",")  # the comma last, since it may be a decimal mark
MAX_TEXT_BYTES = 20_000_000

Rows = list[tuple[int, list[str]]]  # each row's line number and cells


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


def read_text(path: Path) -> str:
    """A user's text file, with its line ends as they are."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise HeadfitError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_TEXT_BYTES:
        raise HeadfitError(
            f"{path.name} is over the limit of {MAX_TEXT_BYTES / 1e6:g} MB. "
            "Check that it is the right file."
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise HeadfitError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error


def split_rows(text: str, delimiter: str) -> Rows:
    """Trimmed cells, without the blank rows. Raises csv.Error."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [unguarded(cell).strip() for cell in row]) for row in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def read_rows(path: Path) -> list[list[str]]:
    """The rows that are not blank, split by whichever delimiter gives the most regular table."""
    text = read_text(path)
    try:
        rows = max((split_rows(text, delimiter) for delimiter in DELIMITERS), key=_regularity)
    except csv.Error as error:
        raise HeadfitError(f"{path.name} is not a table ({error}). Save it as CSV.") from error
    return [cells for _, cells in rows]


def _regularity(rows: Rows) -> int:
    return max(Counter(len(cells) for _, cells in rows if len(cells) > 1).values(), default=0)
