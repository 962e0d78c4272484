"""Refusals that a user can act on."""

NO_FACE = (
    "No human face found. Check that the mesh shows the eyes, nose and mouth. For a stylised or "
    "partial face, give three or more landmarks, such as both outer eye corners and the chin."
)


class HeadfitError(Exception):
    """The message names the cause and the remedy, and is shown to the user as it is."""


class NoFaceError(HeadfitError):
    """The scan was readable, but no human face could be fitted to it."""
