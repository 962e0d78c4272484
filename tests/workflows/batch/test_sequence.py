import csv
import shutil
from dataclasses import replace

import pytest
from harness.batches import snapshot
from harness.frames import acted, rest, slide, write_frame

from headfit import HeadfitError, Options, load_registration, register_batch, save_registration
from headfit.cli.main import main
from headfit.formats.sequence_table import TABLE_NAME, frame_names

SEQUENCE = Options(sequence=True)


@pytest.fixture(scope="module")
def tracked_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("sequence")
    for name, jaw, yaw in (("=f1", 0, 0), ("=f2", 0.1, 3), ("=f10", 0.3, 6)):
        write_frame(root / f"frames/{name}.ply", jaw=jaw, yaw=yaw)
    (root / "frames/=f3.ply").write_text("damaged")
    assert main(["register", str(root / "frames"), "-o", str(root / "out"), "--sequence"]) == 1
    return root


@pytest.fixture
def tracked(tracked_once, tmp_path):
    root = shutil.copytree(tracked_once, tmp_path / "copy")
    return root / "frames", root / "out"


def skipped(*arguments):
    return [result.skipped for result in register_batch(*arguments)]


def test_the_table_has_each_frames_pose_and_expression_in_natural_order(tracked):
    with (tracked[1] / TABLE_NAME).open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=f1", "'=f2", "'=f3", "'=f10"]
    assert (rows[2]["verdict"], rows[2]["yaw"], rows[2]["jawOpen"]) == ("failed", "", "")
    for column, change, within in (("yaw", 6, 0.3), ("pitch", 0, 0.3), ("jawOpen", 0.3, 0.06)):
        assert float(rows[3][column]) - float(rows[0][column]) == pytest.approx(change, abs=within)


def test_a_resumed_sequence_equals_an_unbroken_one(tracked):
    frames, out = tracked
    register_batch(frames, out, SEQUENCE)
    whole = snapshot(out)
    for path in out.glob("=f10.*"):
        path.unlink()
    assert skipped(frames, out, SEQUENCE) == [True, True, True, False]
    assert snapshot(out) == whole


def test_a_changed_frame_is_fitted_again_with_those_after_it(tracked):
    write_frame(tracked[0] / "=f2.ply", jaw=0.15, yaw=3)
    assert skipped(*tracked, SEQUENCE) == [True, False, False, False]


def test_leaving_the_sequence_fits_again_and_drops_its_table(tracked):
    frames, out = tracked
    assert skipped(frames / "=f1.ply", out) == [False]
    assert frame_names(out) == []
    assert skipped(frames / "=f1.ply", out, SEQUENCE) == [False]


def test_only_a_changed_baseline_fits_again(tracked, tmp_path):
    scan, out, baseline = tracked[0] / "=f2.ply", tmp_path / "later", tmp_path / "a.fit.npz"
    save_registration(baseline, rest())
    main(["register", str(scan), "-o", str(out), "--baseline", str(baseline)])
    assert slide(load_registration(out / "=f2.fit.npz").scan_vertices, acted(0.1, 3)) < 0.4
    save_registration(baseline, replace(rest(), accepted=True))
    assert skipped(scan, out, Options(baseline=baseline)) == [True]
    save_registration(baseline, rest(1))
    (result,) = register_batch(scan, out, Options(baseline=baseline))
    assert (result.skipped, result.verdict) == (False, "check")


def test_the_baseline_is_not_replaced_by_its_own_batch(tracked):
    frames, out = tracked
    before = (out / "=f1.fit.npz").read_bytes()
    register_batch(frames / "=f1.ply", out, Options(baseline=out / "=f1.fit.npz", force=True))
    assert (out / "=f1.fit.npz").read_bytes() == before


def test_what_cannot_work_is_refused_before_anything_is_written(tracked, tmp_path):
    frames, out = tracked
    save_registration(tmp_path / "a.fit.npz", replace(rest(), model_hash="other"))
    (out / TABLE_NAME).write_text("my own table")
    before = snapshot(out)
    for options, cause in (
        (Options(baseline=tmp_path / "a.fit.npz"), "another model"),
        (Options(baseline=tmp_path / "absent.fit.npz"), "absent"),
        (SEQUENCE, "Move that file away"),
    ):
        with pytest.raises(HeadfitError, match=cause):
            register_batch(frames, out, options)
    assert snapshot(out) == before
