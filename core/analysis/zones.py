"""The size of a change in each zone of the head."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.mesh import area_normals, dots, lengths, sum_by
from ..model.morphable import MorphableModel
from ..model.zones import facial_zones

CHANGED = 1.0  # mm of height


@dataclass(frozen=True, kw_only=True)
class ZoneChange:
    """Millimetres, and their squares and cubes.

    volume: between the two surfaces where both were followed; negative for a loss.
    changed_area: where the height is over CHANGED either way.
    height, displacement: means by area, NaN if none of the zone was followed.
    """

    volume: float
    changed_area: float
    height: float
    displacement: tuple[float, ...]
    followed_area: float
    unfollowed_area: float
    unscanned_area: float

    @property
    def moved(self) -> float:
        """The length of the mean displacement."""
        return float(np.linalg.norm(self.displacement))


@lru_cache(maxsize=2)
def head_zones(model: MorphableModel) -> dict[str, Mask]:
    """Masks (v,) that share out the exposed skin: the facial zones, then the rest."""
    zones, regions = dict(facial_zones(model)), model.regions
    rest = regions["exposed"] & regions["skin"] & ~regions["face"]
    for name in "ears", "scalp", "neck":
        zones[name], rest = rest & regions[name], rest & ~regions[name]
    return zones | {"other": rest}


def changes_by_zone(
    model: MorphableModel,
    vertices: Floats,
    vectors: Floats,
    heights: Floats,
    unfollowed: Mask,
    shown: Mask,
) -> dict[str, ZoneChange]:
    """For the zones that are `shown` (v,) of a head that `vectors` (v, 3) moved to `vertices`.

    `heights` (v,) are NaN where the change is not known.
    """
    start, middle, end = (_vector_areas(vertices - back * vectors, model) for back in (1, 0.5, 0))
    # Simpson's rule is exact for the volume that a moving triangle sweeps.
    volumes, areas = dots(vectors, start + 4 * middle + end) / 6, lengths(end)

    def change(zone: Mask) -> ZoneChange:
        known = zone & np.isfinite(heights)
        area = float(areas[known].sum())
        means = areas[known] @ np.column_stack([heights, vectors])[known] / (area or np.nan)
        return ZoneChange(
            volume=float(volumes[known].sum()),
            changed_area=float(areas[zone & (np.abs(heights) > CHANGED)].sum()),
            height=float(means[0]),
            displacement=tuple(means[1:].tolist()),
            followed_area=area,
            unfollowed_area=float(areas[zone & unfollowed].sum()),
            unscanned_area=float(areas[zone & ~known & ~unfollowed].sum()),
        )

    return {name: change(zone) for name, zone in head_zones(model).items() if (zone & shown).any()}


def _vector_areas(vertices: Floats, model: MorphableModel) -> Floats:
    """Each vertex's normal (v, 3), as long as the area that the vertex stands for."""
    doubled = area_normals(vertices, model.triangles)
    return sum_by(model.triangles.ravel(), doubled.repeat(3, axis=0), len(vertices)) / 6
