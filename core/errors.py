"""Refusals that a user can act on."""

NO_FACE = (
    "No face found. Check that the mesh shows the eyes, nose and mouth. If it does, give three or "
    "more landmarks, such as both outer eye corners and the chin."
)


class HeadfitError(Exception):
    """The message names the cause and the remedy, and is shown to the user as it is."""


class NoFaceError(HeadfitError):
    """The scan was readable, but no face was found in it."""
