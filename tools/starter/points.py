"""Where the 68 Multi-PIE points sit on the starter. Model-labelled."""

import numpy as np

from headfit.core.arrays import Floats, Ints
from headfit.core.geometry.closest import ClosestPoints
from headfit.core.geometry.surface_points import SurfacePoints
from headfit.core.landmarks.names import MULTI_PIE_NAMES

# In mm on the subdivided base mesh, so that they stay put when the population changes.
# The left side mirrors the right.
PLACES = {
    "jaw_right_1": (-69.5, 728.5, 82.1),
    "jaw_right_2": (-69.5, 710.6, 82.6),
    "jaw_right_3": (-67.1, 694.2, 87.2),
    "jaw_right_4": (-61.4, 675.9, 95.1),
    "jaw_right_5": (-52.4, 656.8, 104.9),
    "jaw_right_6": (-41.0, 641.4, 116.5),
    "jaw_right_7": (-29.3, 631.7, 128.9),
    "jaw_right_8": (-15.6, 626.5, 142.0),
    "chin": (0.0, 624.0, 145.9),
    "brow_right_outer": (-54.9, 740.6, 125.1),
    "brow_right_mid_outer": (-47.2, 747.1, 133.3),
    "brow_right_middle": (-36.6, 749.5, 140.6),
    "brow_right_mid_inner": (-23.2, 749.7, 146.9),
    "brow_right_inner": (-11.2, 747.6, 150.5),
    "nose_root": (0.0, 731.3, 150.6),
    "nose_bridge_upper": (0.0, 720.9, 152.9),
    "nose_bridge_lower": (0.0, 710.4, 158.1),
    "nose_tip": (0.0, 698.5, 165.9),
    "nose_base_right": (-11.1, 681.0, 151.7),
    "nose_base_mid_right": (-5.6, 680.4, 155.2),
    "nose_base_middle": (0.0, 679.4, 156.7),
    "eye_right_outer": (-44.0, 729.0, 135.9),
    "eye_right_upper_outer": (-38.4, 733.1, 139.9),
    "eye_right_upper_inner": (-28.0, 732.9, 140.8),
    "eye_right_inner": (-17.9, 727.0, 137.8),
    "eye_right_lower_inner": (-27.4, 724.3, 139.7),
    "eye_right_lower_outer": (-37.9, 724.7, 138.7),
    "mouth_right": (-26.0, 661.1, 142.0),
    "lip_upper_right": (-17.3, 668.5, 152.7),
    "lip_upper_peak_right": (-7.1, 671.3, 158.7),
    "lip_upper_middle": (0.0, 669.3, 159.7),
    "lip_lower_middle": (0.0, 650.4, 155.4),
    "lip_lower_mid_right": (-9.4, 651.9, 152.9),
    "lip_lower_right": (-17.9, 655.4, 147.9),
    "inner_lip_right": (-22.9, 660.3, 142.4),
    "inner_lip_upper_right": (-9.3, 661.8, 154.3),
    "inner_lip_upper_middle": (0.0, 661.5, 155.6),
    "inner_lip_lower_middle": (0.0, 660.0, 153.9),
    "inner_lip_lower_right": (-10.0, 660.3, 151.6),
}


def multi_pie_spots(base: Floats, triangles: Ints) -> SurfacePoints:
    places = [
        np.multiply(PLACES[name.replace("left", "right")], [-1 if "left" in name else 1, 1, 1])
        for name in MULTI_PIE_NAMES
    ]
    return ClosestPoints(base, triangles).query(np.array(places), candidates=32)[0]
