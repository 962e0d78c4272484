"""Where the 68 Multi-PIE points sit on the starter. Model-labelled."""

import numpy as np

from headfit.core.arrays import Floats, Ints
from headfit.core.geometry.closest import ClosestPoints
from headfit.core.geometry.surface_points import SurfacePoints
from headfit.core.model.landmarks import MULTI_PIE_NAMES

# In mm on the subdivided base mesh, so that they stay put when the population changes.
# The left side mirrors the right.
PLACES = {
    "jaw_right_1": (-69.2, 732.8, 83.1),
    "jaw_right_2": (-69.6, 712.8, 82.8),
    "jaw_right_3": (-67.3, 695.5, 87.3),
    "jaw_right_4": (-61.7, 676.9, 95.0),
    "jaw_right_5": (-52.7, 657.3, 104.7),
    "jaw_right_6": (-40.4, 640.5, 116.6),
    "jaw_right_7": (-29.1, 631.0, 128.5),
    "jaw_right_8": (-14.8, 625.7, 142.1),
    "chin": (0.0, 622.5, 144.9),
    "brow_right_outer": (-54.7, 742.6, 125.0),
    "brow_right_mid_outer": (-46.6, 748.7, 133.7),
    "brow_right_middle": (-36.1, 750.6, 140.9),
    "brow_right_mid_inner": (-23.1, 750.1, 147.0),
    "brow_right_inner": (-11.2, 747.6, 150.5),
    "nose_root": (0.0, 729.9, 150.6),
    "nose_bridge_upper": (0.0, 718.6, 153.9),
    "nose_bridge_lower": (0.0, 708.6, 159.1),
    "nose_tip": (0.0, 697.0, 166.6),
    "nose_base_right": (-11.3, 681.8, 151.4),
    "nose_base_mid_right": (-5.8, 680.4, 155.0),
    "nose_base_middle": (0.0, 679.4, 156.7),
    "eye_right_outer": (-43.5, 728.3, 133.9),
    "eye_right_upper_outer": (-37.7, 732.6, 139.2),
    "eye_right_upper_inner": (-27.0, 732.2, 140.1),
    "eye_right_inner": (-18.2, 725.9, 138.1),
    "eye_right_lower_inner": (-26.4, 724.6, 138.9),
    "eye_right_lower_outer": (-36.8, 724.6, 138.2),
    "mouth_right": (-25.6, 661.2, 142.3),
    "lip_upper_right": (-16.6, 669.1, 153.1),
    "lip_upper_peak_right": (-7.1, 671.8, 158.4),
    "lip_upper_middle": (0.0, 670.6, 158.8),
    "lip_lower_middle": (0.0, 650.4, 155.3),
    "lip_lower_mid_right": (-8.8, 652.0, 153.2),
    "lip_lower_right": (-17.2, 655.3, 148.4),
    "inner_lip_right": (-22.7, 660.5, 141.8),
    "inner_lip_upper_right": (-8.8, 661.7, 154.2),
    "inner_lip_upper_middle": (0.0, 661.5, 155.6),
    "inner_lip_lower_middle": (0.0, 660.4, 152.9),
    "inner_lip_lower_right": (-9.5, 660.3, 151.7),
}


def multi_pie_spots(base: Floats, triangles: Ints) -> SurfacePoints:
    places = [
        np.multiply(PLACES[name.replace("left", "right")], [-1 if "left" in name else 1, 1, 1])
        for name in MULTI_PIE_NAMES
    ]
    return ClosestPoints(base, triangles).query(np.array(places), candidates=32)[0]
