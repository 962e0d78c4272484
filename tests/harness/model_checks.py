"""What must hold for every model."""

import numpy as np

from headfit.core.model.landmarks import ANTHROPOMETRIC, MULTI_PIE, PAPER

from .norms import NORMS


def norm_scores(model):
    """How many standard deviations each distance on the mean head is from its norm."""
    scores = {}
    for name, norm in NORMS.items():
        first, second = model.spots(norm.points).on(model.mean)
        scores[name] = (np.linalg.norm(first - second) - norm.pooled[0]) / norm.pooled[1]
    return scores


def check_anatomy(model):
    regions, sets = model.regions, model.landmark_sets
    names = [name for group in sets.values() for name in group.names]
    at = dict(zip(names, model.spots(tuple(names)).on(model.mean), strict=True))
    assert [len(sets[key].names) for key in (MULTI_PIE, PAPER, ANTHROPOMETRIC)] == [68, 60, 35]
    assert len(at) == len(names)
    origin = (at["eye_left_outer"] + at["eye_right_outer"]) / 2
    assert abs(origin[0]) < 0.06  # each corner is found on a grid of 0.1 mm
    assert abs(origin[1]) < 0.01
    assert abs(origin[2] - 70) < 1.5  # the frame is set before the corners are moved
    assert np.array_equal(at["nose_tip"], at["prn"])
    for name in (name for name in names if "left" in name):
        assert at[name][0] > 0
        assert np.abs(at[name] * [-1, 1, 1] - at[name.replace("left", "right")]).max() < 2, name
    heights = [at[name][1] for name in "g n se prn sn ls sto li sl pg gn".split()]
    assert heights == sorted(heights, reverse=True)
    assert at["al_left"][0] > at["nose_base_left"][0] + 4

    def lowering(shape, region):
        return -model.expression[model.expression_names.index(shape), regions[region], 1].mean()

    assert all(mask.any() for mask in regions.values())
    assert lowering("jawOpen", "lip_lower") > 2 * lowering("jawOpen", "lip_upper") > -10
    assert lowering("jawOpen", "teeth_lower") > 10 > 10 * lowering("jawOpen", "teeth_upper")
    assert lowering("eyeBlinkLeft", "lid_upper_left") > 2
    assert abs(lowering("eyeBlinkLeft", "lid_upper_right")) < 0.1
    assert not (regions["face"] & (regions["scalp"] | regions["ears"] | regions["neck"])).any()
    assert not (regions["exposed"] & (regions["mouth_lining"] | regions["tongue"])).any()
    assert np.abs(model.mean[regions["ears"], 0]).min() > 50
