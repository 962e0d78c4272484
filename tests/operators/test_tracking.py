import numpy as np
import pytest
from harness.frames import acted, rest, slide, write_frame
from harness.scenes import add_mesh, contents, select, world_vertices

from headfit.core.geometry.similarity import fit_similarity
from headfit.library.models import load_model
from headfit.scene import heads, results
from headfit.scene.rig import shape_keys


def test_a_scan_is_registered_from_the_sidebars_baseline(bpy):
    model = load_model()
    baseline = heads.create_head(bpy.context, "first.head", model, rest())
    bpy.context.scene.headfit.baseline = baseline
    scan = add_mesh("later", acted(jaw=0.4), model.triangles)
    bpy.ops.headfit.register_head()
    head = bpy.context.active_object
    assert slide(world_vertices(head), acted(jaw=0.4)) < 0.4

    # The key comes from the scan, however poor that scan's own head is.
    results.store(head, rest(1))
    select(head, baseline)
    bpy.ops.headfit.add_scan_as_key()
    key = shape_keys.shape_of(shape_keys.blocks(baseline)["later"])
    assert slide(heads.HEAD_TO_LOCAL.inverse().apply(key), acted(jaw=0.4)) < 0.4

    baseline.users_collection[0].objects.unlink(baseline)
    select(scan)
    with pytest.raises(RuntimeError, match="deleted"):
        bpy.ops.headfit.register_head()


def test_a_folder_of_frames_becomes_one_animated_head(bpy, tmp_path):
    actions = {1: {}, 2: {"jaw": 0.2, "yaw": 4}, 4: {"jaw": 0.4, "yaw": 8}}
    for frame, action in actions.items():
        write_frame(tmp_path / f"frames/f{frame}.ply", **action)
    (tmp_path / "frames/f3.ply").write_text("damaged")
    scene, before = bpy.context.scene, contents()
    scene.headfit.batch_scans = str(tmp_path / "frames")
    scene.headfit.batch_results = str(tmp_path / "take")
    bpy.ops.ed.undo_push()
    bpy.ops.headfit.animate_frames("EXEC_DEFAULT", True)
    (head,) = bpy.data.objects
    first, face = world_vertices(head), load_model().regions["face"]
    assert np.ptp(first[face, 2]) == pytest.approx(np.ptp(acted()[face, 1]) / 1000, rel=0.15)
    back = fit_similarity(first[face].astype(float), acted()[face])
    for frame, action in (actions | {3: {"jaw": 0.3, "yaw": 6}}).items():
        scene.frame_set(frame)
        assert (
            slide(back.apply(world_vertices(head)) - back.apply(first), acted(**action) - acted())
            < 0.5
        )
    bpy.ops.ed.undo()
    assert contents() == before


def test_frames_without_a_face_leave_the_scene_alone(bpy, tmp_path):
    (tmp_path / "f1.ply").write_text("damaged")
    options, before = bpy.context.scene.headfit, contents()
    options.batch_scans, options.batch_results = str(tmp_path), str(tmp_path / "take")
    with pytest.raises(RuntimeError, match="No frame"):
        bpy.ops.headfit.animate_frames()
    assert contents() == before
