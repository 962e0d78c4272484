import pytest

from headfit.formats.obj import read_obj

LINES = [
    *("\N{BOM}v 0 0 0", "  v 4 0 0 0.5 0.5 0.5", "v\t4 4 0", "v 0 4 0", "vt 0 1", "vt 0.5 1 0"),
    *("vn 0 0 1", "g upper lip", "f 1/1 2/2/1 3/-1 4/-2", "v 0 8 0", "", "g chin", "f -2//1 -3 -1"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_everything_keeps_the_order_of_the_file(line_end):
    mesh = read_obj(line_end.join(LINES).encode())
    assert mesh.vertices.tolist() == [[0, 0, 0], [4, 0, 0], [4, 4, 0], [0, 4, 0], [0, 8, 0]]
    assert mesh.uvs.tolist() == [[0, 1], [0.5, 1]]
    assert (mesh.sizes.tolist(), mesh.groups) == ([4, 3], ("upper lip", "chin"))
    assert mesh.corners.tolist() == [0, 1, 2, 3, 3, 2, 4]
    assert mesh.uv_corners.tolist() == [0, 1, 1, 0, -1, -1, -1]
