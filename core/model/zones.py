"""Named zones of the face, for saying where something is."""

from functools import lru_cache

import numpy as np

from ..arrays import Mask
from ..geometry.points import quick_tree
from .landmarks import BROWS, EYE_LEFT, EYE_RIGHT, MOUTH, NOSE, row_of, rows_of
from .morphable import MorphableModel


@lru_cache(maxsize=2)
def facial_zones(model: MorphableModel) -> dict[str, Mask]:
    """Masks (v,) that share out the model's face."""
    points = model.multi_pie.on(model.mean)
    chin = points[row_of("chin")]
    seeds = {
        "forehead": points[BROWS] + [0, 8, 0],
        "right eye": points[EYE_RIGHT],
        "left eye": points[EYE_LEFT],
        "nose": points[NOSE],
        "mouth": points[MOUTH],
        "chin": chin + np.array([[-10, 6, 0], [10, 6, 0]]),
    }
    for side in "right", "left":
        eye, mouth, *jaw = points[
            rows_of(f"eye_{side}_outer", f"mouth_{side}", *(f"jaw_{side}_{n}" for n in (2, 5, 6)))
        ]
        seeds[f"{side} cheek"] = np.array([(eye + mouth) / 2, (mouth + jaw[0]) / 2, jaw[0]])
        seeds[f"{side} jaw"] = np.array(jaw[1:])
    owners = np.repeat(np.arange(len(seeds)), [len(each) for each in seeds.values()])
    nearest = owners[quick_tree(np.vstack(list(seeds.values()))).query(model.mean)[1]]
    return {name: (nearest == number) & model.regions["face"] for number, name in enumerate(seeds)}
