"""Where a scan shows a head's own colours, and what they probably are elsewhere.

This is decided for each vertex of the registered head. Lengths are millimetres; colours are sRGB.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from ..arrays import Floats, Mask, fade
from ..geometry.graph import factored, laplacian
from ..geometry.mesh import boundary_edges, dots, lengths, vertex_normals
from ..geometry.surface_points import SurfacePoints
from ..model.morphable import MorphableModel
from ..registration import Registration
from ..rig.skeleton import skeleton_of
from .linings import Linings
from .lookup import Lookup

PLAIN_SKIN = np.array([0.72, 0.62, 0.56])
_FEATHER = 8.0  # the edge of a scan is often dark or smeared
_COLLAR = (28.0, 10.0)  # the same on the neck, where hair and clothes also cast shadows
_FORGET = 25.0  # from the scanned part, by which the fill is plain
_SMOOTHING = 4.0
_ON_SKIN, _TALLEST_HAIR = 4.0, 35.0
_SPECK = 120.0  # mm2; a smaller gap is no edge of the scan
_STAIN = 18.0  # from the edge of what is seen, within which an odd colour is not the head's
_HAIRLINE = 12.0  # over which detail dies out towards hair
_FOLDS = 0.25  # the share of an ear that lies on the scan, if the scan has its folds


@dataclass(frozen=True, eq=False)
class Complexion:
    """For each vertex. Shares (v,) go from 0 to 1.

    reach, twin: (v, 3) from the vertex to where the scan shows it, and its twin on the other side.
    seen, borrowed: the shares of colour to take from those two places, and `detailed` of relief.
    doubted: the share by which specks that are unlike the `guess` are left out.
    correction: (v, 3) is added to the twin's colour, so that it meets this side's without a step.
    guess: (v, 3) the colour where neither is seen. hair: the share that hair covers.
    layered: the scan has surfaces of other colours close over its skin, as modelled heads do.
    """

    reach: Floats
    twin: Floats
    seen: Floats
    borrowed: Floats
    detailed: Floats
    doubted: Floats
    correction: Floats
    guess: Floats
    hair: Floats
    layered: bool


def complexion_of(
    model: MorphableModel,
    fit: Registration,
    lookup: Lookup,
    skin_at: Callable[[Floats], Floats],
    twins: SurfacePoints,
    *,
    coloured: bool,
) -> Complexion:
    """`skin_at` is the detector's skin mask, and `twins` are the vertices' mirror images."""
    survey = _Survey(model, fit, lookup, skin_at)
    linings, hair, seen = Linings(model, fit.vertices), survey.hair(), survey.share_seen()
    seen *= linings.kept
    detailed = seen * survey.share_followed(hair)
    seen *= coloured

    borrowed = twins.on(seen[:, None])[:, 0] * linings.kept * survey.outer
    own, theirs = survey.colours, twins.on(survey.colours)
    both = (seen > 0.9) & (borrowed > 0.9)
    correction = _smoothed(model, _continued(model, own - theirs, both, np.zeros(3)))
    known = (seen > 0.9) | (borrowed > 0.9)
    colours = np.where(seen[:, None] > 0.9, own, theirs + correction)
    guess = linings.painted(_guessed(model, colours, known, hair), colours, known)
    twin = twins.on(fit.vertices + survey.reach) - fit.vertices
    doubted = survey.share_doubted()
    return Complexion(
        survey.reach,
        twin,
        seen,
        borrowed,
        detailed,
        doubted,
        correction,
        guess,
        hair,
        survey.layered,
    )


class _Survey:
    """What lies over each vertex: its own skin, hair where that may grow, or something else."""

    def __init__(
        self,
        model: MorphableModel,
        fit: Registration,
        lookup: Lookup,
        skin_at: Callable[[Floats], Floats],
    ) -> None:
        self._model, self._fit, self._graph = model, fit, skeleton_of(model).graph
        regions, head = model.regions, fit.vertices.astype(np.float32)
        self.outer: Mask = regions["exposed"] & regions["skin"]
        below_ears = (self._graph.distances(regions["neck"], 20.0) < 20) & (model.mean[:, 2] < 5)
        self._bare = regions["ears"] | regions["neck"] | (below_ears & ~regions["scalp"])
        normals = vertex_normals(head, model.triangles)
        self.reach = self._lifts()[:, None].astype(np.float32) * normals

        starts = (head + self.reach)[self.outer, None]
        sample, top = lookup.at(starts), lookup.outermost(starts, normals[self.outer])
        covered = lengths(top.colours - sample.colours)[:, 0] > 0.25
        watched = (model.vertex_areas * regions["face"])[self.outer]
        self.layered = bool(watched @ covered > _SPECK)
        sample = top if self.layered else sample
        self.colours = np.zeros_like(head)
        self._found, self._is_skin = np.zeros((2, len(head)), bool)
        self._heights = np.zeros(len(head))
        self.colours[self.outer] = sample.colours[:, 0]
        self._heights[self.outer] = dots(
            sample.points[:, 0] - head[self.outer], normals[self.outer]
        )
        gaps = lengths(sample.points[:, 0] - (head + self.reach)[self.outer])
        allowed = np.where(regions["scalp"], _TALLEST_HAIR / 2, 1.5 * _ON_SKIN)[self.outer]
        self._found[self.outer] = (sample.found[:, 0, 0] > 0.5) & (gaps < allowed)
        self._found &= self._heights > -2 * _ON_SKIN  # or it is the far side, through a hole
        self._is_skin[self.outer] = skin_at(sample.points[:, 0]) > 0.45
        self._skin = _usual(self.colours, self._found & fit.measured & regions["face"], PLAIN_SKIN)
        self._seen = self._own_surface()

    def _lifts(self) -> Floats:
        """How far (v,) hair stands off the head, smoothly, so that its texture is not torn."""
        fit = self._fit
        if fit.residuals is None:
            return np.zeros(len(fit.vertices))
        lifted = fit.unfollowed & ~self._bare
        heights = np.where(lifted, fit.residuals, 0)[:, None].clip(-_ON_SKIN, _TALLEST_HAIR)
        self._graph.fill(heights, lifted | fit.measured | ~self._model.regions["scalp"])
        followed = fade(self._graph.distances(fit.measured | self._bare, 6.0), 6.0, 0.0)
        return _smoothed(self._model, heights)[:, 0] * followed

    def _own_surface(self) -> Mask:
        regions, graph, fit = self._model.regions, self._graph, self._fit
        from_face = graph.distances(regions["face"], 25.0)
        beard = (from_face < 25) & fit.measured & regions["neck"] & (self._model.mean[:, 2] > 15)
        bare = self._bare & ~beard
        nose = skeleton_of(self._model).landmark("nose_base_middle", fit.vertices)
        worn = regions["face"] & (fit.vertices[:, 1] > nose[1]) & (self._heights > _ON_SKIN)
        worn &= graph.distances(self.outer & ~regions["face"], _FEATHER) == _FEATHER
        seen = self._found & (self._is_skin | ~(bare | worn)) & ~self._unscanned_ears()

        hair = _usual(self.colours, seen & regions["scalp"], self._skin)
        odd = _unlike(self.colours, self._skin) & ~regions["face"] & ~beard
        like_hair = ~_unlike(self.colours, hair, darker=0.0, lighter=1.9)
        locks = graph.joined_to(np.flatnonzero(odd & regions["scalp"]), odd & like_hair & seen)
        seen &= ~(locks & bare)
        odd &= bare | ~like_hair
        edge = self._large(self.outer & ~seen)
        ends = np.isin(np.arange(len(seen)), boundary_edges(self._model.triangles)) & bare
        stained = odd & (graph.distances(edge | ends, _STAIN) < _STAIN)
        seen &= ~stained & ~graph.joined_to(np.flatnonzero(edge), edge | (odd & regions["scalp"]))
        own: Mask = seen & (self._large(seen) | regions["face"])
        return own

    def _unscanned_ears(self) -> Mask:
        """A scanner often gives an ear no shape, and its picture would lie across the folds."""
        model, found = self._model, np.zeros_like(self.outer)
        for side in -1, 1:
            ear = model.regions["ears"] & (side * model.mean[:, 0] > 0)
            areas = model.vertex_areas * (ear & self.outer)
            found |= ear & (areas @ self._fit.measured < _FOLDS * areas.sum())
        return found

    def _large(self, chosen: Mask) -> Mask:
        labels = self._graph.pieces_of(chosen)
        large: Mask = chosen & (np.bincount(labels, self._model.vertex_areas)[labels] > _SPECK)
        return large

    def share_seen(self) -> Floats:
        """It fades towards the edge of what is seen, but not on the face, which is always kept."""
        regions = self._model.regions
        inland = self._graph.distances(self._large(self.outer & ~self._seen), _COLLAR[0])
        on_neck = _smoothed(self._model, regions["neck"][:, None])[:, 0]
        share = fade(inland / np.where(regions["ears"], _FEATHER / 3, _FEATHER), 1.0, 0.0)
        share += on_neck * (fade(inland, *_COLLAR) - share)
        whole = fade(self._graph.distances(self.outer & ~regions["face"], _FEATHER), _FEATHER, 0.0)
        return np.maximum(share, whole * self._fit.measured) * self._seen

    def share_doubted(self) -> Floats:
        """Off the face and near the edge, where a scan's texture has scraps of its backdrop."""
        near = fade(self._graph.distances(self.outer & ~self._seen, _STAIN), _FEATHER, _STAIN)
        return near * fade(self._graph.distances(self._model.regions["face"], 6.0), 6.0, 0.0)

    def hair(self) -> Floats:
        """The share (v,) that hair covers. The unseen scalp is like the rest of it."""
        regions = self._model.regions
        hairless = self._bare | regions["face"] | ~regions["skin"]
        hair = (~self._is_skin | _unlike(self.colours, self._skin)) & self._seen & ~hairless
        scalp = regions["scalp"] & self._seen
        hair |= regions["scalp"] & ~self._seen & (2 * hair[scalp].sum() > scalp.sum())
        return _smoothed(self._model, hair[:, None])[:, 0].clip(0, 1)

    def share_followed(self, hair: Floats) -> Floats:
        """Where the scan's relief is the head's. It dies out short of a hairline or a collar."""
        fit = self._fit
        left = self._large(self.outer & ~fit.measured)
        left |= (hair > 0.5) & (not fit.settings.follow_hair)
        return fade(self._graph.distances(left, _HAIRLINE), _HAIRLINE, _HAIRLINE / 4) * fit.measured


def _usual(colours: Floats, chosen: Mask, otherwise: Floats) -> Floats:
    return np.median(colours[chosen], axis=0) if chosen.any() else otherwise


def _unlike(colours: Floats, usual: Floats, darker: float = 0.55, lighter: float = 1.45) -> Mask:
    """Which `colours` (v, 3) differ from the `usual` by more than light and blood explain."""
    ratios = (colours + 0.08) / (usual + 0.08)
    light = ratios.mean(axis=1)
    tint = np.log(ratios)
    bluer = tint[:, 1:].max(axis=1) - tint[:, 0]
    unlike: Mask = (
        (light < darker) | (light > lighter) | (bluer > 0.2) | (np.ptp(tint, axis=1) > 0.45)
    )
    return unlike


def _guessed(model: MorphableModel, colours: Floats, known: Mask, hair: Floats) -> Floats:
    """Skin goes on from skin and the scalp from the scalp, so that neither stains the other."""
    regions, graph = model.regions, skeleton_of(model).graph
    face = _usual(colours, known & regions["face"], PLAIN_SKIN)
    on_neck = _smoothed(model, regions["neck"][:, None])
    plain = face + on_neck * (_usual(colours, known & regions["neck"], face) - face)
    skin = _continued(model, colours, known & (hair < 0.2) & ~regions["scalp"], plain)
    seen = known & regions["scalp"]
    scalp = _continued(model, colours, seen, _usual(colours, seen, face)) if seen.any() else skin
    # Regions end in steps of a polygon, which a hairline must not show.
    covered = _smoothed(model, np.maximum(regions["scalp"], hair)[:, None])
    from_ears = graph.distances(regions["ears"], 2 * _FEATHER)[:, None]
    covered, from_ears = np.hsplit(_smoothed(model, np.hstack([covered, from_ears])), 2)
    share = np.maximum(covered, hair[:, None] * known[:, None]) * fade(from_ears, _FEATHER, 2.5)
    return skin + share * ~regions["ears"][:, None] * (scalp - skin)


def _continued(model: MorphableModel, values: Floats, known: Mask, plain: Floats) -> Floats:
    """`values` (v, d) where they are `known`, going over into `plain` ones away from there."""
    graph = skeleton_of(model).graph
    distances = graph.distances(known, _FORGET)
    offsets = graph.fill((values - plain) * known[:, None], known | (distances == _FORGET))
    calm = _smoothed(model, offsets)  # or each dark pore at the edge would draw a streak
    return plain + offsets + fade(distances, _SMOOTHING, 0.0)[:, None] * (calm - offsets)


def _smoothed(model: MorphableModel, values: Floats | Mask) -> Floats:
    return _smoother(model)(values.astype(float))


@lru_cache(maxsize=1)
def _smoother(model: MorphableModel) -> Callable[[Floats], Floats]:
    """One implicit step of diffusion along the edges."""
    graph = skeleton_of(model).graph
    areas = sparse.diags_array(np.maximum(model.vertex_areas, 1e-3))
    links = graph.stiffness.copy()
    links.data[:] = 0.5
    solve = factored(areas + _SMOOTHING**2 * laplacian(links))
    return lambda values: solve(areas @ values)
