"""The models that can be downloaded on request, from pinned addresses."""

import hashlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import HeadfitError
from .catalogue import Progress, installed, vacant_path

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class RemoteFile:
    """`size` in bytes is exact if there is a `sha256`, and otherwise a guess."""

    name: str
    url: str
    size: int
    sha256: str | None = None

    @property
    def max_bytes(self) -> int:
        return self.size if self.sha256 else 6 * self.size


@dataclass(frozen=True, kw_only=True)
class Download:
    """The first of the `files` is the model.

    GitHub's archives may change from byte to byte, so `ict_digest` covers the files inside one.
    """

    title: str
    licence: str
    files: tuple[RemoteFile, ...]
    ict_digest: str | None = None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def description(self) -> str:
        return (
            f"{self.title}, learned from scans. Licence: {self.licence}. "
            f"About {self.size / 1e6:.0f} MB to download"
        )


DOWNLOADS = {
    "ict": Download(
        title="ICT-FaceKit",
        licence="MIT",
        files=(
            RemoteFile(
                "ICT-FaceKit.zip",
                "https://github.com/ICT-VGL/ICT-FaceKit/archive/"
                "da5f95a607f5e6b37755b38d3385d7f2853732e5.zip",
                150_000_000,
            ),
        ),
        ict_digest="116339587ed4d3e625c2f423083eab911111ba800020dbad85034a10370c0c41",
    ),
    "gnm": Download(
        title="GNM Head",
        licence="Apache-2.0",
        files=(
            RemoteFile(
                "gnm_head.npz",
                "https://huggingface.co/google/gnm-v3/resolve/"
                "c01e90d298d82301f9fd18f54806be751775cb7c/v3_0/gnm_head.npz",
                53_328_601,
                "61d78bbfb4ad8e0b38495804a4caef3214d3df00f8c3f68761e63b41ce3747eb",
            ),
            RemoteFile(
                "head_sparse_68.txt",
                "https://raw.githubusercontent.com/google/GNM/"
                "0ae8cc7aa2ef3c08dbc7fd35d6772869380e7f96/"
                "gnm/shape/data/landmarks/head_sparse_68.txt",
                2_293,
                "d8b6066a87ca37c48bcf4d0834542db841709b65cb983e873fa1e441a22219d0",
            ),
        ),
    ),
}


def not_installed() -> dict[str, Download]:
    """The downloads that the user does not have yet, under whatever name."""
    sources = [model.source for model in installed()]
    return {
        key: download
        for key, download in DOWNLOADS.items()
        if not any(source.startswith(download.title) for source in sources)
    }


def download_model(download: Download, name: str, progress: Progress) -> Path:
    """Fetch, check and install. `progress` may raise to cancel; nothing is then left behind."""
    from .installing import add_model

    vacant_path(name)
    with tempfile.TemporaryDirectory(prefix="headfit-") as folder:
        done = 0
        for file in download.files:
            for count in _fetch(file, Path(folder, file.name)):
                done += count
                text = f"Downloading {download.title}: {done / 1e6:.0f} MB"
                progress(0.5 * min(done / download.size, 1), text)
        return add_model(
            Path(folder, download.files[0].name),
            name,
            lambda share, text: progress(0.5 + share / 2, text),
            ict_digest=download.ict_digest,
        )


def _fetch(file: RemoteFile, path: Path) -> Iterator[int]:
    """Save the file, yielding the size of each piece."""
    from http.client import HTTPException
    from urllib.request import urlopen

    remedy = "Try again, or download it yourself and add it from disk."
    digest = hashlib.sha256()
    try:
        with urlopen(file.url, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as saved:
            while piece := response.read1(_CHUNK_BYTES):
                if saved.tell() + len(piece) > file.max_bytes:
                    raise HeadfitError(f"{file.url} is larger than the model is. {remedy}")
                saved.write(piece)
                digest.update(piece)
                yield len(piece)
            if response.length:
                raise ConnectionError("the connection was cut")
    except (OSError, HTTPException) as error:
        raise HeadfitError(f"Cannot download {file.url}: {error}. {remedy}") from error
    if file.sha256 not in (None, digest.hexdigest()):
        raise HeadfitError(f"The checksum of {file.url} is wrong. {remedy}")
