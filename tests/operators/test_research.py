from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import advanced_jaws, exact_head, with_unfollowed
from harness.scenes import add_exact_head, select, world_vertices

from headfit.library.models import load_model
from headfit.scene import distance_maps, meshes, research, results
from headfit.scene.heads import HEAD_TO_LOCAL, create_head
from headfit.workflows.research.analyses import asymmetry_map, compare

MODEL = load_model()


@pytest.fixture
def heads(bpy):
    made = [add_exact_head(MODEL, seed, name)[1] for seed, name in enumerate("abc")]
    select(*made)
    return made


def test_lengths_wait_for_the_unit(bpy, heads, tmp_path):
    bpy.ops.headfit.measure()
    assert "mm" not in dict(research.answers["measure"].rows)["Mouth width"]
    bpy.ops.headfit.set_unit(unit="m")
    assert research.answers["measure"].about != research.subject([heads[-1]])
    bpy.ops.headfit.measure()
    corners = MODEL.spots(("ch_left", "ch_right")).on(world_vertices(heads[-1]))
    width = 1000 * np.linalg.norm(corners[0] - corners[1])
    assert dict(research.answers["measure"].rows)["Mouth width"] == f"{width:.1f} mm"
    bpy.ops.headfit.export_measurements(filepath=str(tmp_path / "m.csv"))
    assert len((tmp_path / "m.csv").read_text().splitlines()) == 4


def test_comparing_gives_the_numbers_of_the_command_line(bpy, heads, tmp_path):
    expected = compare({head.name: results.registration_of(head) for head in heads}).matrix
    assert not bpy.ops.headfit.compare.poll()
    bpy.ops.headfit.export_distances(filepath=str(tmp_path / "d.csv"))
    written = np.loadtxt(tmp_path / "d.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    np.testing.assert_allclose(written, expected, atol=1e-6)
    select(*heads[:2])
    bpy.ops.headfit.compare()
    assert research.answers["compare"].rows[0] == ("Angle", f"{expected[0, 1]:.3f} rad")


def test_a_map_lies_on_its_head_replaces_the_last_and_undoes(bpy, heads):
    before = sorted(bpy.data.objects.keys())
    select(*heads[:2])
    bpy.ops.headfit.map_heads()
    bpy.ops.headfit.map_scan()
    bpy.ops.headfit.map_asymmetry(limit=2)
    assert sorted(bpy.data.objects.keys()) == sorted([*before, "b.head.map"])
    shown = bpy.data.objects["b.head.map"]
    np.testing.assert_allclose(world_vertices(shown), world_vertices(heads[1]), atol=1e-6)
    values = meshes.read(shown.data.attributes["distance"].data, "value", np.float32)
    expected = asymmetry_map(results.registration_of(heads[1])).values
    np.testing.assert_allclose(values, expected, atol=1e-5)
    assert not heads[1].data.color_attributes
    bpy.ops.headfit.clear_map()
    bpy.ops.ed.undo_push()
    bpy.ops.headfit.map_scan("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert sorted(bpy.data.objects.keys()) == sorted(bpy.data.meshes.keys()) == before


def test_change_is_aligned_as_the_sidebar_says(bpy, tmp_path):
    jaws, ears = advanced_jaws(MODEL), MODEL.regions["ears"]
    moved = np.flatnonzero(MODEL.regions["face"] & (jaws[:, 2] == 6))
    plain = exact_head(MODEL, unit="m", to_scan=HEAD_TO_LOCAL)
    operated = with_unfollowed(replace(plain, vertices=plain.vertices + np.float32(jaws)), ears)
    before, after = (create_head(bpy.context, "h", MODEL, fit) for fit in (plain, operated))
    meshes.set_group(after, "jaws", moved)
    before.location.y += 0.002
    bpy.context.view_layer.update()
    select(before, after)
    chosen = research.choices(bpy.context)

    def mapped(name, field="value", dtype=np.float32, width=1):
        bpy.ops.headfit.map_heads()
        layer = distance_maps.find_maps(bpy.context)[0].data.attributes[name]
        values = np.empty(width * len(layer.data), dtype)
        layer.data.foreach_get(field, values)
        return values.reshape(-1, width).squeeze()

    chosen.align = "group"
    with pytest.raises(RuntimeError, match="no vertex group"):
        bpy.ops.headfit.map_heads()
    chosen.align_group, chosen.show = "jaws", "forward"
    for chosen.align, advance in (
        ("group", 0),
        ("none", 8),
        ("forehead-orbits", 6),
        ("unchanged", 6),
    ):
        assert mapped("forward")[moved].mean() == pytest.approx(advance, abs=0.1)
    arrows = mapped("displacement", "vector", width=3)[moved]
    assert arrows.mean(axis=0) == pytest.approx([0, -0.006, 0], abs=1e-4)
    assert (mapped("coverage", dtype=np.int32)[ears] == 1).all()
    summary = distance_maps.summary(bpy.context)
    assert "forehead" in summary.notes[0]
    bpy.ops.headfit.export_zones(filepath=str(tmp_path / "z.csv"))
    chin = next(row for row in (tmp_path / "z.csv").read_text().split() if row.startswith("chin"))
    assert dict(summary.rows)["Chin"].startswith(f"{float(chin.split(',')[1]) / 1000:+.1f} cm³")


def test_gallery(bpy, heads, tmp_path):
    assert not bpy.ops.headfit.enroll.poll()
    research.choices(bpy.context).gallery = str(tmp_path / "g.db")
    for head, name in zip(heads, ("Ann", "Bo"), strict=False):
        select(head)
        bpy.ops.headfit.enroll(person=name)

    def identified(head):
        select(head)
        bpy.ops.headfit.identify()
        return research.answers["identify"].notes[0].partition(" (")[0]

    assert list(map(identified, heads)) == ["Ann", "Bo", "Not in the gallery"]
    bpy.ops.headfit.rename_person(new_name="Cy")
    assert identified(heads[0]) == "Cy"
    bpy.ops.headfit.remove_person()
    assert research.people(bpy.context).entries.keys() == ["Cy"]


def test_study_and_model(bpy, heads, tmp_path, monkeypatch):
    monkeypatch.setenv("HEADFIT_HOME", str(tmp_path))
    bpy.ops.headfit.export_study(filepath=str(tmp_path / "s.tps"))
    assert (tmp_path / "s.tps").read_text().count("LM3=68") == 3
    bpy.ops.headfit.build_model()
    assert bpy.context.scene.headfit.model == "study"
    assert len(load_model("study").identity) == 2
    assert len(bpy.data.objects["study.mean"].data.vertices) == len(MODEL.mean)
    with pytest.raises(RuntimeError, match="already installed"):
        bpy.ops.headfit.build_model()
    assert "study.mean.001" not in bpy.data.objects


def test_heads_of_different_methods_get_one_warning(bpy, heads, tmp_path, capfd):
    select(*heads[:2])
    bpy.ops.headfit.compare()
    assert "different methods" not in capfd.readouterr().out
    results.store(heads[0], replace(results.registration_of(heads[0]), method=1))
    bpy.context.scene.headfit_research.gallery = str(tmp_path / "g.db")
    for operator, options in (
        (bpy.ops.headfit.compare, {}),
        (bpy.ops.headfit.map_heads, {}),
        (bpy.ops.headfit.export_study, {"filepath": str(tmp_path / "s.tps")}),
        (bpy.ops.headfit.enroll, {"person": "ann"}),
    ):
        operator(**options)
        assert capfd.readouterr().out.count("Warning: The heads were fitted by different") == 1
