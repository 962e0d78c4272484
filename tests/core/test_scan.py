import numpy as np
import pytest

from headfit.core.errors import HeadfitError
from headfit.core.scan import Scan
from headfit.core.settings import Settings
from headfit.core.units import likely_unit


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.empty((0, 3)),), "empty"),
        ((np.zeros((4, 2)),), "shape"),
        ((np.array([[0, np.nan, 0.0]]),), "NaN"),
        ((np.eye(3), np.array([[0, 1, 3]])), "do not exist"),
        ((np.eye(3), np.array([[0, 1, -1]])), "do not exist"),
        ((np.broadcast_to(0.0, (30_000_001, 3)),), "limit"),
    ],
)
def test_a_bad_scan_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(HeadfitError, match=cause):
        Scan(*arguments)


@pytest.mark.parametrize(
    "choice", [{"detail": 2}, {"detail": np.nan}, {"unit": "ft"}, {"expression": "sad"}]
)
def test_a_bad_setting_is_refused(choice):
    with pytest.raises(HeadfitError, match="Use"):
        Settings(**choice)


def test_only_a_life_sized_head_suggests_a_unit():
    scales = (1.1, 0.095, 0.001, 0.04, 0.3)
    assert [likely_unit(scale) for scale in scales] == ["mm", "cm", "m", "in", None]
