"""Refusals that a user can act on."""


class HeadfitError(Exception):
    """The message names the cause and the remedy, and is shown to the user as it is."""


class NoFaceError(HeadfitError):
    """The scan was readable, but no human face could be fitted to it."""
