"""Saying when heads were fitted by different versions of the method.

Such heads can be compared, but part of the difference between them is then the method's.
"""

import warnings
from collections import defaultdict
from collections.abc import Mapping

from ..notices import HeadfitWarning

_CALLER = 3  # of the analysis that calls these functions


def warn_of_mixed_heads(methods: Mapping[str, int]) -> None:
    """`methods` holds each head's, by its name."""
    names = defaultdict(list)
    for name, method in methods.items():
        names[method].append(name)
    if len(names) > 1:
        groups = [f"{len(of)} by method {m}, such as {of[0]!r}" for m, of in sorted(names.items())]
        warnings.warn(
            f"The heads were fitted by different methods ({'; '.join(groups)}), which can pass for "
            "a difference between them. Register the older ones again. In a batch, an accepted or "
            "edited result needs --force.",
            HeadfitWarning,
            stacklevel=_CALLER,
        )


def warn_of_mixed_gallery(entries: Mapping[int, int], probe: int | None = None) -> None:
    """`entries` counts the gallery's heads by their method, and `probe` is the probe's."""
    groups = [f"{count} entries by method {method}" for method, count in sorted(entries.items())]
    if len({*entries, probe} - {None}) > 1:
        groups += [f"the probe by method {probe}"] if probe else []
        warnings.warn(
            f"The heads were fitted by different methods ({'; '.join(groups)}), so matches are "
            "less sure. Register the older ones again, and enrol them in place of their entries.",
            HeadfitWarning,
            stacklevel=_CALLER,
        )
