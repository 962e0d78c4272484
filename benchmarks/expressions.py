"""A contact sheet of four expressions, and how well a blink closes, for each mesh.

    PYTHONPATH=tests python benchmarks/expressions.py SCAN... [--own MESH...] -o sheet.jpg

A SCAN's row shows its registered head, then that head neutralised and posed. A MESH's row shows
the mesh itself with the expressions carried over.
"""

import argparse
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from headfit.core.arrays import Floats, Ints, Mask
from headfit.core.geometry.raster import Window, shade
from headfit.core.pipeline import Registrar
from headfit.core.rig.binding import Binding
from headfit.core.rig.carry import carry_expressions
from headfit.core.rig.expressions import adapt_expressions, neutral_vertices
from headfit.core.scan import Scan
from headfit.formats.meshes import read_scan
from headfit.library.registrars import load_registrar

NAMES = ("jawOpen", "eyeBlinkLeft", "mouthSmileRight", "mouthPucker")
VIEW = Window.square(np.array([0.0, -40.0]), 200.0, 440)


def posed(registrar: Registrar, path: Path, own: bool) -> tuple[dict[str, Floats], Ints, Mask]:
    """The row's shapes by caption, their triangles, and the vertices of the left eye."""
    model, scan = registrar.model, read_scan(path)
    fit = registrar.register(scan)
    if own:
        first = rest = fit.to_scan.inverse().apply(scan.points)
        binding = Binding(model, fit.vertices, Scan(rest, scan.triangles))
        keys = carry_expressions(binding, adapt_expressions(model, fit.vertices, fit.expression))
        triangles, eye = scan.triangles, np.zeros(len(rest), bool)
        if "eye_left" in binding.parts.eyes:
            eye[binding.vertices] = binding.parts.eyes["eye_left"][binding.nodes]
    else:
        first, rest = fit.vertices, neutral_vertices(model, fit)
        keys = adapt_expressions(model, rest)
        triangles, eye = model.triangles, model.regions["eye_left"]
    shapes = {path.name: first, "rest": rest} | {name: keys.applied(name, rest) for name in NAMES}
    return shapes, triangles, eye


def picture(caption: str, vertices: Floats, triangles: Ints) -> Ints:
    image = Image.fromarray((255 * shade(vertices, triangles, VIEW)).astype(np.uint8)).reduce(2)
    ImageDraw.Draw(image).text((4, image.height - 14), caption, 0, stroke_width=2, stroke_fill=255)
    return np.asarray(image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="*", type=Path)
    parser.add_argument("--own", nargs="+", type=Path, default=[])
    parser.add_argument("--model", default="starter")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    visible_area = import_module("harness.rigging").visible_area
    registrar, rows = load_registrar(args.model), []
    for path, own in [(each, False) for each in args.scans] + [(each, True) for each in args.own]:
        shapes, triangles, eye = posed(registrar, path, own)
        rows.append(np.hstack([picture(name, shape, triangles) for name, shape in shapes.items()]))
        if eye.any():
            rest, blink = (
                visible_area(shapes[name], triangles, eye) for name in ("rest", NAMES[1])
            )
            print(f"{path.name}: {rest:.0f} mm2 of the eye shows at rest, {blink:.1f} in a blink")
    Image.fromarray(np.vstack(rows)).save(args.output)


if __name__ == "__main__":
    main()
