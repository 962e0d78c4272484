"""A table that says who is in each scan."""

from pathlib import Path

from ..meshes import SCAN_SUFFIXES
from ..results import FIT_SUFFIX
from ..tables import read_rows


def read_label_table(path: Path) -> dict[str, set[str]]:
    """The people listed for each scan, by the scan's name in lower case and without its suffix."""
    listed: dict[str, set[str]] = {}
    spellings: dict[str, str] = {}
    for row in read_rows(path):
        if len(row) > 1 and (person := " ".join(row[1].split())):
            spelling = spellings.setdefault(person.casefold(), person)
            listed.setdefault(_key(row[0]), set()).add(spelling)
    return listed


def _key(scan: str) -> str:
    key = scan.strip().replace("\\", "/").casefold()
    suffix = next((end for end in (FIT_SUFFIX, *SCAN_SUFFIXES) if key.endswith(end)), "")
    return key.removesuffix(suffix)
