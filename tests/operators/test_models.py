import numpy as np
import pytest
from harness.model_sources import download_of, gnm_files, serving, use_empty_home
from harness.scenes import add_exact_head, select

from headfit.library.downloads import DOWNLOADS
from headfit.library.models import installed, load_model
from headfit.scene import meshes


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    use_empty_home(monkeypatch, tmp_path / "home")


def offered(bpy):
    return bpy.types.HEADFIT_PT_model_offer.poll(bpy.context)


def test_download_waits_for_online_access_then_chooses_the_model(bpy, monkeypatch):
    files, system = gnm_files(), bpy.context.preferences.system
    with serving(files) as (address, asked):
        monkeypatch.setitem(DOWNLOADS, "gnm", download_of(files, f"{address}/fine"))
        monkeypatch.setattr(system, "use_online_access", False)
        with pytest.raises(RuntimeError, match="Allow Online Access"):
            bpy.ops.headfit.download_model(model="gnm")
        assert not asked and offered(bpy)
        system.use_online_access = True
        bpy.ops.headfit.download_model(model="gnm")
    assert bpy.context.scene.headfit.model == "gnm" and not offered(bpy)


def test_a_head_outlives_its_model(bpy, tmp_path):
    for name, content in gnm_files().items():
        (tmp_path / name).write_bytes(content)
    bpy.ops.headfit.add_model(filepath=str(tmp_path / "gnm_head.npz"))
    _, head = add_exact_head(load_model("gnm_head"), 0)
    bpy.ops.headfit.remove_model(name="gnm_head")
    assert bpy.context.scene.headfit.model == "starter"
    select(head)
    bpy.ops.headfit.export_head(filepath=str(tmp_path / "head.obj"))
    assert (tmp_path / "head.obj").read_text().count("\nv ") >= len(head.data.vertices) - 1


def test_a_bad_file_is_reported(bpy, tmp_path):
    (tmp_path / "flame.pkl").write_text("not a pickle")
    with pytest.raises(RuntimeError, match="damaged"):
        bpy.ops.headfit.add_model(filepath=str(tmp_path / "flame.pkl"))
    assert len(installed()) == 1


def test_shape_keys_become_identity_and_expression(bpy):
    starter = load_model()
    jaw = starter.expression[starter.expression_names.index("jawOpen")]
    mesh = meshes.new_mesh("m", starter.mean, starter.polygon_sizes, starter.polygon_corners)
    obj = bpy.data.objects.new("Hero: v2", mesh)
    bpy.context.collection.objects.link(obj)
    obj.scale = 0.001, 0.001, 0.001
    select(obj)
    assert not bpy.ops.headfit.model_from_mesh.poll()
    broad = starter.identity[0]
    for name, offsets in {"Basis": 0, "broad": broad, "Jaw_Open": broad + jaw, "off": jaw}.items():
        meshes.write(obj.shape_key_add(name=name).data, "co", starter.mean + offsets, np.float32)
    keys = mesh.shape_keys.key_blocks
    keys["Jaw_Open"].relative_key, keys["off"].mute = keys["broad"], True
    obj.vertex_groups.new(name="half").add(range(len(starter.mean)), 0.5, "REPLACE")
    keys["broad"].vertex_group = "half"

    bpy.ops.headfit.model_from_mesh()
    model = load_model("hero_ v2")
    scale = np.ptp(model.mean) / np.ptp(starter.mean)
    assert model.expression_names == ("jawOpen",)
    np.testing.assert_allclose(model.expression[0], scale * jaw, atol=0.2)
    np.testing.assert_allclose(model.identity, [scale * broad / 4], atol=0.05)
