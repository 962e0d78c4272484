"""Who is in each scan: from its name, its folder, or a table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from ...core.errors import HeadfitError
from ...formats import AnyPath
from ...formats.research.label_table import read_label_table

Labels = Mapping[str, str] | AnyPath


def people_of(names: Iterable[str], labels: Labels = "prefix") -> dict[str, str]:
    """The person in each named result.

    labels: "prefix" (the file name up to its first underscore), "folder" (the folder it is in),
        a mapping, or a CSV file whose rows start with a scan's name and the person's.
    """
    paths = {name: PurePosixPath(name) for name in names}
    if labels == "prefix":
        people = {name: path.name.split("_")[0] for name, path in paths.items()}
    elif labels == "folder":
        people = {name: path.parent.name for name, path in paths.items()}
    elif isinstance(labels, Mapping):
        people = {name: labels.get(name, "") for name in paths}
    else:
        people = _from_table(Path(labels), paths)
    if missing := [name for name, person in people.items() if not person]:
        raise HeadfitError(
            f"{len(missing)} scans have no label, such as {missing[0]!r}. Name the scans "
            "PERSON_TAKE, give each person a folder, or list `scan,person` rows in a CSV file."
        )
    return people


def _from_table(table: Path, paths: Mapping[str, PurePosixPath]) -> dict[str, str]:
    listed = read_label_table(table)
    stems = Counter(path.name.casefold() for path in paths.values())
    people = {}
    for name, path in paths.items():
        stem = path.name.casefold()
        found = listed.get(name.casefold()) or (listed.get(stem) if stems[stem] == 1 else None)
        if found and len(found) > 1:
            raise HeadfitError(
                f"{table.name} labels {name!r} as {' and '.join(sorted(found))}. Keep one row."
            )
        people[name] = min(found or {""})
    return people
