"""A gallery of enrolled heads: one SQLite file, so that every change is whole or not at all."""

import hashlib
import sqlite3
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.analysis.heads import check_model, is_sound, real_scale
from ...core.analysis.identity import identity_coefficients
from ...core.analysis.measures import Measure
from ...core.analysis.recognition import Identification, Search
from ...core.errors import HeadfitError
from ...core.model.morphable import MorphableModel
from ...core.registration import Registration
from ...formats import AnyPath
from .sources import HeadSource, as_head, as_heads, model_of

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"HFgl", "big")
_NUMBERS = np.dtype("<f4")
# Faces lie in a table of their own, so that a query by coefficients never reads them.
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE model (name TEXT NOT NULL, hash TEXT NOT NULL, revision BLOB)",
    "CREATE TABLE heads (id INTEGER PRIMARY KEY, person TEXT NOT NULL, name TEXT NOT NULL,"
    " digest BLOB NOT NULL UNIQUE, scale REAL, identity BLOB NOT NULL)",
    "CREATE TABLE faces (id INTEGER PRIMARY KEY REFERENCES heads ON DELETE CASCADE,"
    " points BLOB NOT NULL)",
)


@dataclass(frozen=True)
class Enrolment:
    """How many heads were new, and which of those are neither good nor accepted fits."""

    added: int
    doubtful: tuple[str, ...]


class Gallery:
    """The gallery at `path`, which the first enrolment creates. It holds biometric data.

    Keep the object between queries: it reads the file again only when that has changed.
    """

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        self._searches: dict[tuple[str, str, bool], tuple[Search, bool]] = {}
        self._revision: object = None

    def enrol(
        self, heads: HeadSource, people: str | Mapping[str, str], *, keep_faces: bool = True
    ) -> Enrolment:
        """Add heads under one person's name, or each under its own: all of them, or none.

        Without `keep_faces` an entry is a hundredth of the size, and serves only the angle and
        Mahalanobis measures.
        """
        heads, added, doubtful = as_heads(heads), 0, []
        model = model_of(heads)
        face = Measure("vertex", model)
        with self._transaction(writing=True, create_for=model) as database:
            self._check_model(database, model)
            for name, head in heads.items():
                check_model(name, head, model)
                person = _clean(people if isinstance(people, str) else people.get(name, ""))
                if (row := _insert(database, person, name, head, model)) is not None:
                    added += 1
                    doubtful += [] if is_sound(head) else [name]
                    if keep_faces:
                        points = face.template(head).astype(_NUMBERS).tobytes()
                        database.execute("INSERT INTO faces VALUES (?, ?)", (row, points))
        return Enrolment(added, tuple(doubtful))

    def people(self) -> dict[str, list[str]]:
        """The names of each person's heads."""
        listed: dict[str, list[str]] = {}
        with self._transaction() as database:
            for person, name in database.execute("SELECT person, name FROM heads ORDER BY 1, 2"):
                listed.setdefault(person, []).append(name)
        return listed

    def rename(self, person: str, new_name: str, *, merge: bool = False) -> None:
        """Taking a name that is in use makes two people one, so it needs `merge`."""
        person, new_name = _clean(person), _clean(new_name)
        with self._transaction(writing=True) as database:
            taken = database.execute("SELECT 1 FROM heads WHERE person = ?", (new_name,)).fetchone()
            if taken and new_name != person and not merge:
                raise HeadfitError(
                    f"{new_name!r} is already in the gallery. Choose another name, or merge the "
                    "two if they are one person."
                )
            change = "UPDATE heads SET person = ? WHERE person = ?"
            if not database.execute(change, (new_name, person)).rowcount:
                raise self._unknown(repr(person))

    def remove(self, person: str, head: str | None = None) -> int:
        """Erase a person, or one of their heads; returns how many heads went."""
        with self._transaction(writing=True) as database:
            erase = "DELETE FROM heads WHERE person = ? AND name = coalesce(?, name)"
            if not (count := database.execute(erase, (_clean(person), head)).rowcount):
                raise self._unknown(f"The head {head!r} of {person!r}" if head else repr(person))
        return count

    def identify(
        self,
        probe: Registration | AnyPath,
        *,
        measure: str = "angle",
        count: int = 5,
        threshold: float | None = None,
    ) -> Identification:
        """The `count` nearest people, judged by `threshold` or else by the calibrated one."""
        if count < 1 or not (threshold is None or threshold >= 0):
            raise HeadfitError("Ask for one match or more, and a threshold of 0 or more.")
        probe = as_head(probe)
        search, real_size = self._search(measure, probe)
        scales = np.array([real_scale(probe)]) if real_size else None
        features = search.measure.features(search.measure.template(probe)[None], scales)
        return Identification(
            search.nearest(features[0], count),
            search.threshold if threshold is None else threshold,
            measure,
            search.measure.unit(real_size),
        )

    def _search(self, measure: str, probe: Registration) -> tuple[Search, bool]:
        key = measure, probe.model_hash, probe.settings.unit is not None
        with self._transaction() as database:
            revision = database.execute("SELECT revision FROM model").fetchone()
            if revision != self._revision:
                self._searches, self._revision = {}, revision
            if key not in self._searches:
                model = model_of(probe)
                self._check_model(database, model)
                self._searches[key] = self._load(database, Measure(measure, model), key[2])
        return self._searches[key]

    def _load(
        self, database: sqlite3.Connection, measure: Measure, probe_has_unit: bool
    ) -> tuple[Search, bool]:
        source = "identity FROM heads"
        if not measure.on_coefficients:
            source = "points FROM heads LEFT JOIN faces USING (id)"
        if not (rows := database.execute(f"SELECT person, name, scale, {source}").fetchall()):
            raise HeadfitError(f"The gallery {self.path} is empty. Enrol a head first.")
        people, names, scales, blobs = ([row[column] for row in rows] for column in range(4))
        if None in blobs:
            raise HeadfitError(
                f"{blobs.count(None)} heads were enrolled by their coefficients only. "
                "Use the angle or Mahalanobis measure."
            )
        shape = len(rows), *measure.template_shape
        templates = np.frombuffer(b"".join(blobs), _NUMBERS).reshape(shape)
        if not np.isfinite(templates).all():
            raise ValueError("it holds numbers that are not finite")
        real_size = probe_has_unit and None not in scales
        features = measure.features(templates, np.array(scales) if real_size else None)
        return Search(measure, features, people, names), real_size

    def _check_model(self, database: sqlite3.Connection, model: MorphableModel) -> None:
        name, content_hash = database.execute("SELECT name, hash FROM model").fetchone()
        if content_hash != model.content_hash:
            raise HeadfitError(
                f"The gallery holds heads of the model {name!r} ({content_hash[:8]}), not "
                f"{model.name!r} ({model.content_hash[:8]}). Register the scan again with the "
                "gallery's model, or start another gallery."
            )

    def _unknown(self, what: str) -> HeadfitError:
        return HeadfitError(f"{what} is not in {self.path}. List the gallery to see the names.")

    @contextmanager
    def _transaction(
        self, *, writing: bool = False, create_for: MorphableModel | None = None
    ) -> Iterator[sqlite3.Connection]:
        if create_for is None and not self.path.is_file():
            raise HeadfitError(f"There is no gallery {self.path}. Enrol a head to create it.")
        is_new = not self.path.exists()
        try:
            if is_new:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            with (
                closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as database,
                database,
            ):
                for setting in ("trusted_schema = 0", "foreign_keys = 1", "secure_delete = 1"):
                    database.execute(f"PRAGMA {setting}")
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                self._check_format(database, create_for)
                yield database
                if writing:
                    database.execute("UPDATE model SET revision = randomblob(16)")
        except (sqlite3.OperationalError, OSError) as error:
            raise HeadfitError(
                f"Cannot use the gallery {self.path}: {error}. Check that it is a file you may "
                "write to, in a folder with free space, and that no other program holds it."
            ) from error
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise HeadfitError(
                f"{self.path} is damaged, or is not a Headfit gallery ({error}). "
                "Choose another file, or restore a copy."
            ) from error
        finally:
            if is_new and self.path.is_file() and not self.path.stat().st_size:
                self.path.unlink()

    def _check_format(
        self, database: sqlite3.Connection, create_for: MorphableModel | None
    ) -> None:
        kind, version, tables = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if not tables and create_for is None:
            raise HeadfitError(f"The gallery {self.path} is empty. Enrol a head first.")
        if not tables and create_for is not None:
            for statement in _SCHEMA:
                database.execute(statement)
            model = create_for.name, create_for.content_hash
            database.execute("INSERT INTO model VALUES (?, ?, NULL)", model)
        elif kind != _APPLICATION_ID:
            raise ValueError("it is another program's database")
        elif version > VERSION:
            raise HeadfitError(
                f"{self.path} was written by a newer Headfit (format {version}; this one reads up "
                f"to {VERSION}). Update Headfit."
            )


def _insert(
    database: sqlite3.Connection, person: str, name: str, head: Registration, model: MorphableModel
) -> int | None:
    """The new row, or None if this very fit is already there."""
    identity = identity_coefficients(head, model).astype(_NUMBERS).tobytes()
    digest = hashlib.sha256(head.identity.astype(_NUMBERS).tobytes()).digest()[:16]
    known = database.execute("SELECT person FROM heads WHERE digest = ?", (digest,)).fetchone()
    if known is None:
        row = person, name, digest, real_scale(head), identity  # SQLite stores NaN as NULL
        return database.execute("INSERT INTO heads VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
    if known[0] != person:
        raise HeadfitError(
            f"The head {name!r} is already enrolled as {known[0]!r}, so it cannot be {person!r} "
            "too. Remove or rename that entry first."
        )
    return None


def _clean(person: str) -> str:
    person = unicodedata.normalize("NFC", " ".join(person.split()))
    if not person or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in person):
        raise HeadfitError(f"{person!r} cannot be a person's name. Give one in plain text.")
    return person
