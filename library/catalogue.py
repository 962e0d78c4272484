"""Which models are installed, and where. Light enough for drawing a panel: no scipy."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from ..core.errors import HeadfitError
from ..formats.models.header import ModelHeader, read_model_header

Progress = Callable[[float, str], None]  # the share done, and what is being done

STARTER = "starter"
SUFFIX = ".model.npz"

_STARTER_FILE = Path(__file__).parents[1] / "assets" / f"{STARTER}{SUFFIX}"
_NAME = re.compile(r"\w[\w.\- ]{0,63}")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?")


@dataclass(frozen=True, kw_only=True)
class InstalledModel(ModelHeader):
    """A model in the library. If its file cannot be read, `problem` says why."""

    name: str
    path: Path
    size: int = 0
    problem: str = ""

    @property
    def description(self) -> list[str]:
        """Lines for a list of models."""
        if self.problem:
            return [self.problem]
        return [
            self.source,
            f"Licence: {self.licence}. {self.size / 1e6:.1f} MB. Content {self.content_hash[:12]}",
            f"{self.vertices:,} vertices, {self.identity_modes} identity modes, "
            f"{self.expressions} expressions",
        ]


def home() -> Path:
    """Headfit's folder of user data, shared by Blender and the command line."""
    if chosen := os.environ.get("HEADFIT_HOME"):
        return Path(chosen).expanduser()
    # Left to itself, platformdirs would move what some users have installed: on macOS it follows
    # XDG_DATA_HOME, and on Windows it ignores a changed LOCALAPPDATA.
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/headfit"
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        return Path(local, "headfit")
    return user_data_path("headfit", appauthor=False)


def name_key(name: str, kind: str) -> str:
    """The file name's stem for something that the user names, safe on every platform."""
    key = name.strip().lower()
    if not _NAME.fullmatch(key) or _WINDOWS_DEVICE.fullmatch(key):
        raise HeadfitError(
            f"{name!r} cannot name a {kind}. Use up to 64 letters, digits, dots, dashes or spaces."
        )
    return key


def model_path(name: str) -> Path:
    """Where the model of this name is, or would be. Letter case is ignored."""
    key = name_key(name, "model")
    return _STARTER_FILE if key == STARTER else home() / "models" / f"{key}{SUFFIX}"


def usable_name(text: str) -> str:
    """A model's name made from a file's or an object's."""
    return re.sub(r"[^\w.\- ]+", "_", text).strip(".- ")[:64]


def installed() -> list[InstalledModel]:
    """The starter, then the user's models by name."""
    paths = [_STARTER_FILE, *sorted((home() / "models").glob(f"[!.]*{SUFFIX}"))]
    return [_describe(path) for path in paths]


def existing_path(name: str) -> Path:
    if not (path := model_path(name)).is_file():
        names = ", ".join(model.name for model in installed())
        raise HeadfitError(
            f"No model named {name!r} is installed (there is: {names}). Add it in Headfit's "
            "preferences, or with `headfit model download` or `headfit model add`."
        )
    return path


def vacant_path(name: str, *, replace: bool = False) -> Path:
    """Where to install a model, unless that would lose another."""
    path = model_path(name)
    if path == _STARTER_FILE:
        raise HeadfitError(f"{STARTER!r} is the embedded model. Choose another name.")
    if path.exists() and not replace:
        raise HeadfitError(
            f"A model named {name!r} is already installed. Choose another name, or remove it first."
        )
    return path


def name_of(path: Path) -> str:
    return path.name.removesuffix(SUFFIX)


def _describe(path: Path) -> InstalledModel:
    try:
        header = read_model_header(path)
        return InstalledModel(
            name=name_of(path), path=path, size=path.stat().st_size, **vars(header)
        )
    except HeadfitError as error:
        return InstalledModel(name=name_of(path), path=path, problem=str(error))
