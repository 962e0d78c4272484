import json
import os
from dataclasses import replace

import numpy as np
import pytest
from harness.batches import fitted, person
from PIL import Image

import headfit
from headfit.cli.main import main
from headfit.library.models import load_model
from headfit.workflows.batch.preview import SIDE, preview_jpeg


@pytest.fixture
def scan(tmp_path):
    """A face whose right half is red, and its left half green."""
    made, path = person(), tmp_path / "scans/a.obj"
    path.parent.mkdir()
    across = made.to_scan.inverse().apply(made.scan.points)[:, 0] / 1000 + 0.5
    lines = [
        f"v {x} {y} {z}\nvt {u} 0.5" for (x, y, z), u in zip(made.scan.points, across, strict=True)
    ]
    lines += ["usemtl a", *(f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in made.scan.triangles + 1)]
    path.write_text("\n".join(["mtllib a.mtl", *lines, ""]))
    path.with_suffix(".mtl").write_text("newmtl a\nmap_Kd a.png\n")
    paint(path, 220)
    return path


def paint(scan, level):
    Image.fromarray(np.array([[(level, 90, 90), (90, level, 90)]], np.uint8)).save(
        scan.with_suffix(".png")
    )


def run(scan, **settings):
    options = headfit.Options(jobs=1, settings=headfit.Settings(**settings))
    return headfit.register_batch(scan, scan.parent / "out", options)[0]


def test_the_preview_shows_the_colour_and_only_a_changed_texture_is_fitted_again(scan):
    assert not run(scan).skipped
    picture = np.asarray(Image.open(scan.parent / "out/a.preview.jpg"), int)
    assert picture[SIDE // 2, [SIDE // 2 - 25, SIDE // 2 + 25]].argmax(axis=1).tolist() == [0, 1]
    os.utime(scan.with_suffix(".png"), (1, 1))
    assert run(scan).skipped
    paint(scan, 200)
    assert not run(scan).skipped
    scan.with_suffix(".png").unlink()
    assert "a.png was not found" in run(scan).notes[0]
    assert (
        "a.png was not found" in headfit.load_registration(scan.parent / "out/a.fit.npz").notes[0]
    )
    paint(scan, 200)
    assert run(scan).notes == ()


def test_a_point_cloud_has_its_colour_in_the_preview(tmp_path):
    points = person().scan.points
    left = person().to_scan.inverse().apply(points)[:, :1] > 0
    cloud = headfit.Scan(points, colour=np.where(left, [0, 1.0, 0], [1.0, 0, 0]))
    (tmp_path / "a.jpg").write_bytes(preview_jpeg(cloud, fitted(), load_model()))
    picture = np.asarray(Image.open(tmp_path / "a.jpg"), float)
    halves = picture[:SIDE, : SIDE // 2], picture[:SIDE, SIDE // 2 : SIDE]
    assert [half.mean(axis=(0, 1)).argmax() for half in halves] == [0, 1]


def test_an_accepted_result_of_the_first_release_stands_until_its_texture_changes(scan):
    run(scan)
    path = scan.parent / "out/a.report.json"
    report = json.loads(path.read_text())
    del report["colour_sha256"]
    path.write_text(
        json.dumps(report | {"accepted": True, "method": 1, "scan_stamp": report["scan_stamp"][:2]})
    )
    assert run(scan).skipped
    assert json.loads(path.read_text())["accepted"]
    paint(scan, 200)
    assert not run(scan).skipped


def test_ignored_colour_is_not_read(scan):
    scan.with_suffix(".png").unlink()
    assert "a.png was not found" in headfit.register_scan(scan).message
    assert main(["register", str(scan), "-o", str(scan.parent / "out"), "--ignore-colour"]) == 0
    assert json.loads((scan.parent / "out/a.report.json").read_text())["notes"] == []
    paint(scan, 200)
    assert run(scan, ignore_colour=True).skipped
    assert not run(scan).skipped


def test_ignoring_colour_ignores_transparency():
    made, ignoring = person(), headfit.Settings(ignore_colour=True)
    behind = made.to_scan.inverse().apply(made.scan.points)[:, 2:] < 0
    faceless = replace(made.scan, colour=np.where(behind, np.ones(4), 0))
    assert np.array_equal(
        headfit.register_scan(faceless, settings=ignoring).vertices, fitted().vertices
    )
    with pytest.raises(headfit.NoFaceError):
        headfit.register_scan(faceless)
