"""Readers and writers of files. Nothing here fits, trains or decides."""

import os

AnyPath = str | os.PathLike[str]
