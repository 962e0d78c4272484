import numpy as np
import pytest
from harness.coloured import (
    BLUE,
    GLTF_CASES,
    GONE,
    GREEN,
    OBJ_CASES,
    QUARTERS,
    RED,
    SQUARE,
    WHITE,
    image,
    seen,
    textured,
    write_gltf,
    write_obj,
)
from harness.scenes import add_mesh, add_person

from headfit.formats.meshes import read_scan
from headfit.scene import imported, meshes, results
from headfit.scene.scans import Source


def read(bpy, objects=None):
    bpy.context.view_layer.update()
    return Source.as_placed(objects or bpy.context.scene.objects).read(bpy.context)


def assert_shows(bpy, expected, up=2):
    scan = read(bpy)
    assert not scan.notes
    assert np.allclose(seen(scan, up), expected, atol=2)


@pytest.fixture
def texture(bpy, tmp_path):
    """The image node of an imported square."""
    bpy.ops.wm.obj_import(filepath=str(write_obj(tmp_path)))
    nodes = bpy.context.object.active_material.node_tree.nodes
    return next(node for node in nodes if node.type == "TEX_IMAGE")


@pytest.mark.parametrize("case", GLTF_CASES)
def test_an_imported_gltf_has_the_colours_of_its_file(bpy, tmp_path, case):
    arguments, expected = GLTF_CASES[case]
    bpy.ops.import_scene.gltf(filepath=str(write_gltf(tmp_path, *arguments)))
    assert_shows(bpy, expected)


@pytest.mark.parametrize("mtl", OBJ_CASES)
def test_an_imported_obj_has_the_colours_of_its_file(bpy, tmp_path, mtl):
    bpy.ops.wm.obj_import(filepath=str(write_obj(tmp_path, mtl)))
    assert_shows(bpy, OBJ_CASES[mtl])


def test_opacity_may_come_from_another_image(bpy, tmp_path):
    bpy.ops.wm.obj_import(filepath=str(write_obj(tmp_path, "map_Kd skin.png\nmap_d holed.png")))
    assert_shows(bpy, [GONE, *QUARTERS[1:]])


@pytest.mark.parametrize("case", ["opaque", "cutoff", "tint", "clear tint", "plain", "clamp"])
def test_a_scan_that_headfit_adds_keeps_its_colour(bpy, tmp_path, case):
    arguments, expected = GLTF_CASES[case]
    imported.add_scan(bpy.context, "scan", read_scan(write_gltf(tmp_path, *arguments)), np.eye(4))
    assert_shows(bpy, expected, up=1)


@pytest.mark.parametrize(("kind", "domain"), [("FLOAT_COLOR", "POINT"), ("BYTE_COLOR", "CORNER")])
def test_an_attribute_colours_what_no_material_paints(bpy, kind, domain):
    mesh = add_mesh("scan", SQUARE, [[0, 1, 2], [2, 3, 0]]).data
    assert read(bpy).colour is None
    layer = mesh.color_attributes.new("paint", kind, domain)
    meshes.write(layer.data, "color", np.tile([0.2159, 0, 1, 1], len(layer.data)), np.float32)
    assert_shows(bpy, [(128, 0, 255)] * 4, up=1)
    mesh.materials.append(bpy.data.materials.new("plain"))
    assert_shows(bpy, [(128, 0, 255)] * 4, up=1)


def test_colour_follows_modifiers_and_slots(bpy, texture):
    obj = bpy.context.object
    obj.modifiers.new("finer", "SUBSURF").subdivision_type = "SIMPLE"
    assert_shows(bpy, QUARTERS)
    bpy.ops.object.modifier_apply(modifier="finer")
    obj.data.materials.append(plain := bpy.data.materials.new("plain"))
    plain.use_nodes = True
    plain.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = 0, 1, 1, 1
    for polygon in obj.data.polygons:
        polygon.material_index = polygon.center.x > 0.5
    assert_shows(bpy, [BLUE, (0, 255, 255), RED, (0, 255, 255)])


def test_a_file_is_read_without_loading_it_and_again_when_it_changes(bpy, tmp_path, texture):
    assert_shows(bpy, QUARTERS)
    (tmp_path / "skin.png").write_bytes(image(side=4096, kind="JPEG"))
    assert read(bpy).colour.materials[0].texture.shape == (2048, 2048, 4)
    assert not texture.image.has_data


def test_unsaved_painting_counts_and_is_kept(bpy, texture):
    texture.image.pixels[:4] = 1, 0, 1, 1
    assert_shows(bpy, [(255, 0, 255), WHITE, RED, GREEN])
    assert texture.image.is_dirty and texture.image.pixels[:4] == (1, 0, 1, 1)


def test_float_and_non_colour_images_are_linear(bpy, texture):
    texture.image.colorspace_settings.name = "Non-Color"
    assert_shows(bpy, np.where(np.equal(QUARTERS, 200), 229, QUARTERS))
    texture.image = bpy.data.images.new("light", 1, 1, float_buffer=True)
    texture.image.pixels = 0.2159, 0, 1, 1
    assert_shows(bpy, [(128, 0, 255)] * 4)


def test_udim_tiles_are_told_apart(bpy, tmp_path, texture):
    (tmp_path / "t.1001.png").write_bytes(image(side=1))
    (tmp_path / "t.1012.png").write_bytes(image())
    bpy.ops.image.open(filepath=str(tmp_path / "t.1001.png"), use_udim_detecting=True)
    texture.image = next(each for each in bpy.data.images if each.source == "TILED")
    mesh = bpy.context.object.data
    meshes.write(mesh.uv_layers[0].uv, "vector", meshes.uvs(mesh) + 1, np.float32)
    mesh.update()
    assert_shows(bpy, QUARTERS)


def test_a_texture_is_found_behind_an_adjustment_and_a_group(bpy, texture):
    tree, toon = texture.id_data, bpy.data.node_groups.new("toon", "ShaderNodeTree")
    toon.interface.new_socket("Color", socket_type="NodeSocketColor")
    toon.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    group, hue = tree.nodes.new("ShaderNodeGroup"), tree.nodes.new("ShaderNodeHueSaturation")
    group.node_tree = toon
    tree.links.new(texture.outputs["Color"], hue.inputs["Color"])
    tree.links.new(hue.outputs[0], group.inputs[0])
    tree.links.new(group.outputs[0], tree.get_output_node("ALL").inputs["Surface"])
    assert_shows(bpy, QUARTERS)


@pytest.mark.parametrize("ignored", [False, True])
def test_a_missing_texture_is_noted_unless_colour_is_ignored(bpy, tmp_path, ignored):
    bpy.ops.import_scene.gltf(
        filepath=str(write_gltf(tmp_path, textured())), import_pack_images=False
    )
    (tmp_path / "my skin.png").unlink()
    scan = add_person()
    scan.data.uv_layers.new()
    scan.data.materials.append(bpy.data.materials[0])
    assert read(bpy, [scan]).colour is None
    bpy.context.scene.headfit.ignore_colour = ignored
    bpy.ops.headfit.register_head()
    fit = results.registration_of(bpy.context.object)
    assert (fit.verdict, fit.settings.ignore_colour) == ("good", ignored)
    assert ("my skin.png cannot be read" in fit.message) != ignored
