from dataclasses import replace

import numpy as np
import pytest
from harness.batches import fitted

from headfit.core.errors import HeadfitError
from headfit.core.settings import Settings
from headfit.formats.registration_file import FORMAT, read_registration, registration_to_bytes


def test_a_registration_comes_back_whole():
    pins = {"chin": np.array([1e6 + 1e-4, 2, 3])}
    original = replace(fitted(), pins=pins, settings=Settings(unit="cm", detail=1), accepted=True)
    content = registration_to_bytes(original)
    copy = read_registration(content)
    assert registration_to_bytes(copy) == content
    assert np.allclose(copy.scan_vertices, original.scan_vertices)
    assert np.array_equal(copy.pins["chin"], pins["chin"])
    assert (copy.settings, copy.accepted) == (original.settings, True)
    assert copy.landmarks.names == original.landmarks.names


@pytest.mark.parametrize(
    "damage",
    [
        {"measured": np.ones(3, bool)},
        {"scale": np.array(-1.0)},
        {"rotation": np.full((3, 3), np.nan)},
        {"identity": np.array(["a"])},
    ],
)
def test_inconsistent_content_is_refused(damage):
    with FORMAT.reading(registration_to_bytes(fitted())) as (header, arrays):
        content = FORMAT.to_bytes(header, arrays | damage)
    with pytest.raises(HeadfitError, match="damaged"):
        read_registration(content)
