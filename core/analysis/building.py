"""A new morphable model from registered heads: generalised Procrustes, then PCA."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Mask
from ..errors import HeadfitError
from ..geometry.pca import Components
from ..geometry.procrustes import centroid_size
from ..model.assembly import MAX_MODES as MAX_SHAPES
from ..model.assembly import content_hash
from ..model.landmarks import MULTI_PIE, OUTER_EYE_CORNERS
from ..model.morphable import MorphableModel
from .choices import MAX_MODES
from .study import Study


@dataclass(frozen=True, eq=False, kw_only=True)
class BuiltModel:
    """A model, and what it rests on.

    mean_head: (v, 3) the model's mean, at the heads' real mean size if `real_size`.
    basis: (v,) the vertices that the statistics rest on. The others follow them by regression
        on the filled-in shapes, so that the model is a whole head.
    components: all of them; the model keeps the first.
    """

    model: MorphableModel
    mean_head: Floats
    real_size: bool
    basis: Mask
    components: Components
    names: tuple[str, ...]
    left_out: dict[str, str]

    @property
    def explained(self) -> Floats:
        """The share (k,) of the variance that each of the model's modes explains."""
        return self.components.shares[: len(self.model.identity)]

    @property
    def summary(self) -> str:
        return (
            f"Built {self.model.name!r} from {len(self.names)} heads, on "
            f"{np.count_nonzero(self.basis):,} scanned vertices. Its {len(self.explained)} modes "
            f"explain {self.explained.sum():.1%} of their variance."
        )


def model_from_study(study: Study, name: str, modes: int = MAX_MODES) -> BuiltModel:
    """A model of at most `modes` modes, from a study of "vertices".

    Polygons, regions, landmarks and expressions are those of the heads' own model.
    """
    parent = study.model
    if not 1 <= modes <= (most := MAX_SHAPES - len(parent.expression)):
        raise HeadfitError(f"Cannot keep {modes} modes. Choose from 1 to {most}.")
    kept = study.components.first(modes)
    if not len(kept.variances):
        raise HeadfitError("The heads all have the same shape. Use scans of different people.")
    shapes, size = study.shapes, float(centroid_size(parent.mean[study.basis]))
    average = shapes.mean(axis=0, dtype=float)
    identity = kept.axes(shapes)
    identity *= (size * kept.deviations).astype(np.float32)[:, None, None]
    eyes = parent.landmark_sets[MULTI_PIE].spots[OUTER_EYE_CORNERS]
    shift = eyes.on(parent.mean - size * average).mean(axis=0)
    mean = (size * average + shift).astype(np.float32)
    polygons = parent.polygon_sizes, parent.polygon_corners
    model = replace(
        parent,
        name=name,
        content_hash=content_hash(mean, identity, parent.expression, *polygons),
        source=f"Built from {len(shapes)} heads registered with {parent.name}",
        licence=f"The terms of the scans, and of {parent.name}: {parent.licence}",
        mean=mean,
        identity=identity,
    )
    return BuiltModel(
        model=model,
        mean_head=mean * study.centroid_sizes.mean() / size if study.real_size else mean,
        real_size=study.real_size,
        basis=study.basis,
        components=study.components,
        names=study.names,
        left_out=study.left_out,
    )
