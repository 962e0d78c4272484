"""What a user should know about work that went ahead. In Python these are ordinary warnings."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class HeadfitWarning(UserWarning):
    """The message names the cause and the remedy, and is shown to the user as it is."""


@contextmanager
def collecting_warnings(messages: list[str]) -> Iterator[None]:
    """For a shell to show in its own way: adds each HeadfitWarning to `messages`, once."""
    with warnings.catch_warnings(action="always", category=HeadfitWarning):
        show_other = warnings.showwarning

        def collect(message: Warning | str, *rest: Any, **named: Any) -> None:
            if not isinstance(message, HeadfitWarning):
                show_other(message, *rest, **named)
            elif str(message) not in messages:
                messages.append(str(message))

        warnings.showwarning = collect
        yield
