"""What a model file says of itself. Reading that needs neither its arrays nor scipy."""

from dataclasses import dataclass
from pathlib import Path

from ..archive import ArchiveFormat

MODEL_FORMAT = ArchiveFormat(
    kind="model", version=2, max_bytes=2_000_000_000, remedy="Add the model again from its source."
)


@dataclass(frozen=True, kw_only=True)
class ModelHeader:
    content_hash: str = ""
    source: str = ""
    licence: str = ""
    vertices: int = 0
    identity_modes: int = 0
    expressions: int = 0


def read_model_header(path: Path) -> ModelHeader:
    with MODEL_FORMAT.reading_header(path) as header:
        return ModelHeader(
            content_hash=str(header["content_hash"]),
            source=str(header["source"]),
            licence=str(header["licence"]),
            vertices=int(header["vertices"]),
            identity_modes=int(header["identity_modes"]),
            expressions=len(header["expression_names"]),
        )


def is_model_file(path: Path) -> bool:
    """Whether this is a file of Headfit's own, rather than another model's npz."""
    return path.suffix.lower() == ".npz" and MODEL_FORMAT.has_header(path)
