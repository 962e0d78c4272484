"""Faults in mesh files that the mesh library passes over in silence, giving part of a scan."""

import re

from ..core.errors import HeadfitError
from ..core.scan import Scan

_TEXT_PLY = re.compile(rb"ply\s+format ascii.*?end_header", re.DOTALL)
_PLY_COUNT = re.compile(rb"^element \S+ (\d+)", re.MULTILINE)
_OFF_COUNTS = re.compile(rb"^[ \t]*(?:\w*OFF[ \t]+)?(\d+)[ \t]+(\d+)[ \t]+\d+", re.MULTILINE)


def check_whole(suffix: str, content: bytes, scan: Scan) -> None:
    """Refuse a `scan` that is not all that the file's `content` was meant to hold."""
    if suffix == ".obj":
        _check_obj(content, scan)
    elif suffix == ".ply" and (header := _TEXT_PLY.match(content)):
        _check_lines(content[header.end() :], _PLY_COUNT.findall(header[0]))
    elif suffix == ".off" and (header := _OFF_COUNTS.search(content)):
        _check_lines(content[header.end() :], list(header.groups()))
    elif suffix in (".glb", ".gltf") and b"KHR_draco_mesh_compression" in content:
        raise HeadfitError("The mesh is compressed with Draco. Export it without compression.")


def _check_lines(body: bytes, counts: list[bytes]) -> None:
    if body.strip().count(b"\n") + 1 < sum(map(int, counts)):
        raise HeadfitError(
            "The file is cut short: it has fewer lines than its header announces. "
            "Copy or export it again."
        )


def _check_obj(content: bytes, scan: Scan) -> None:
    if 0 < content.find(b"\nf -") < content.rfind(b"\nv "):
        raise HeadfitError(
            "The file has several objects with relative vertex numbers. "
            "Export it with absolute numbers, or as PLY."
        )
    # OBJ announces no counts, but a cut leaves half a line, and vertices that no face uses.
    if not content.endswith((b"\n", b"\r")):
        used = len(scan.points) if len(scan.triangles) else 0
        if used < 0.99 * content.count(b"\nv ") or _ends_in_half_a_face(content):
            raise HeadfitError(
                "The file looks cut short: it stops in the middle of a line. Copy or export it "
                "again, or end it with a line break if it is complete."
            )


def _ends_in_half_a_face(content: bytes) -> bool:
    words = content[content.rfind(b"\n") + 1 :].split()
    return words[:1] == [b"f"] and (len(words) < 4 or words[-1].count(b"/") < words[1].count(b"/"))
