import numpy as np
import pytest
import trimesh
from harness.batches import csv_points, error_mm, fitted, person, write_scan

import headfit


def test_a_scan_file_becomes_files_that_load_again(tmp_path):
    scan = str(write_scan(tmp_path / "scan.stl"))
    head = headfit.register_scan(scan)
    headfit.save_landmarks(tmp_path / "points.csv", head.landmarks)
    assert error_mm(csv_points(tmp_path / "points.csv")) < 3
    headfit.save_registration(tmp_path / "head.fit.npz", head)
    headfit.save_head(tmp_path / "head.ply", headfit.load_registration(tmp_path / "head.fit.npz"))
    gaps = headfit.load_scan(tmp_path / "head.ply").points - head.scan_vertices
    assert np.abs(gaps).max() < 1e-3 * head.to_scan.scale


def test_another_set_lies_on_the_same_face():
    marks = headfit.find_landmarks(person().scan, fitted(), "anthropometric")
    gap = marks.points[marks.names.index("prn")] - fitted().landmarks.points[30]
    assert np.linalg.norm(gap) < 6 * fitted().to_scan.scale


def test_a_box_has_no_face():
    box = trimesh.creation.box()
    with pytest.raises(headfit.NoFaceError):
        headfit.register_scan(headfit.Scan(box.vertices, box.faces))
