"""Measure the detector alone, without the fit, on labelled meshes and on things with no face.

A folder holds either reference.json (scanbench's real meshes and characters) or truth/ (its
simulated scans). `error` is that of the anchors, in percent of the distance between the outer eye
corners. `published` and `inner` are in millimetres.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from headfit.core.arrays import Floats
from headfit.core.detection.detector import Detections, Detector, Face
from headfit.core.detection.pictures import features
from headfit.core.detection.views import FACE_CENTRE, Camera
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.similarity import Similarity
from headfit.core.scan import Scan
from headfit.core.scan.sampling import Sampler
from headfit.core.simulation.non_faces import NON_FACES, non_face
from headfit.core.simulation.simulator import any_pose
from headfit.formats.detector_file import SHIPPED, read_detector
from headfit.formats.meshes import read_scan

EYE_DISTANCE = 90.0
TILE = 220
Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """`labels` maps a kind of label to its points by number; a non-face has none."""

    name: str
    scan: Scan
    labels: dict[str, dict[int, Floats]]
    millimetre: float | None = None


def cases(folder: Path) -> Iterator[Case]:
    for path in sorted(folder.glob("truth/*.npz")):
        with np.load(path) as truth:
            pose = truth["to_scan"]
            points = truth["landmarks"] @ pose[:3, :3].T + pose[:3, 3]
        labels = {"anchors": {i: points[i] for i in (30, 36, 45, 48, 54)}}
        labels["inner"] = dict(enumerate(points[17:], 17))
        yield Case(
            path.stem, read_scan(folder / f"{path.stem}.ply"), labels, float(lengths(pose[:3, 0]))
        )
    if (references := folder / "reference.json").exists():
        for name, entry in json.loads(references.read_text()).items():
            kinds = {"anchors", "published"} & (entry or {}).keys()
            labels = {k: {int(i): np.array(x) for i, x in entry[k].items()} for k in sorted(kinds)}
            yield Case(name, read_scan(folder / name), labels)


def varied(case: Case, pose: Similarity, colour: bool) -> Case:
    scan = case.scan
    moved = Scan(pose.apply(scan.points), scan.triangles, colour=scan.colour if colour else None)
    labels = {k: {i: pose.apply(x) for i, x in own.items()} for k, own in case.labels.items()}
    return Case(case.name, moved, labels, case.millimetre and case.millimetre * pose.scale)


def measure(detector: Detector, case: Case, tiles: list[Image.Image] | None) -> Row:
    sampler, start = Sampler(case.scan), time.process_time()
    faces = detector.find(sampler)
    found = detector.detect(sampler, faces[0].to_scan) if faces else None
    row: Row = {"name": case.name, "faces": len(faces), "seconds": time.process_time() - start}
    if found is None:
        return row | ({"error": 100.0} if case.labels else {})
    row |= {"probability": faces[0].probability, "presence": found.presence}
    row |= {"stylised": found.stylised, "sigma": found.sigma[17:].mean()}
    points = faces[0].to_scan.apply(found.points)
    for kind, labels in case.labels.items():
        eyes = lengths(case.labels["anchors"][36] - case.labels["anchors"][45])
        miss = lengths(points[list(labels)] - list(labels.values())).mean()
        if kind == "anchors":
            row["error"] = 100 * miss / eyes
        else:
            row[kind] = miss / (case.millimetre or eyes / EYE_DISTANCE)
    if tiles is not None:
        tiles.append(tile(detector, sampler, faces[0], found, case.name))
    return row


def tile(
    detector: Detector, sampler: Sampler, face: Face, found: Detections, name: str
) -> Image.Image:
    """Colour with the points, hidden ones in red, beside shape with all but the skin in blue."""
    frame = sampler.to_scan.inverse() @ face.to_scan
    points, colours = sampler.splats_within(
        frame.apply(FACE_CENTRE), 150 * frame.scale, 0.6 * frame.scale
    )
    points, camera = frame.inverse().apply(points), Camera(FACE_CENTRE, np.eye(3), 0.9, TILE)
    picture = camera.picture(points, colours)
    channels = features(picture)
    grey = (channels[..., :5] @ [-0.25, -0.25, 0.2, 0, 0.6])[..., None].repeat(3, axis=2)
    rows, columns = np.indices((TILE, TILE)) - (TILE - 1) / 2
    surface = camera.lift(np.stack([columns, rows, picture.depth], axis=-1).reshape(-1, 3))
    skin = detector.skin(sampler, face.to_scan).at(surface).reshape(TILE, TILE, 1)
    painted = grey if colours is None else picture.values.transpose(1, 2, 0) * channels[..., 4:5]
    both = np.hstack([painted, grey * (1 - (1 - skin) * [0.7, 0.4, 0])])[::-1]
    image = Image.fromarray((255 * both.clip(0, 1)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    for (x, y, _), visible in zip(camera.project(found.points), found.visible, strict=True):
        for left in (TILE / 2, 1.5 * TILE):
            draw.circle((left + x - 0.5, TILE / 2 - y - 0.5), 1, "lime" if visible > 0.5 else "red")
    draw.text((2, 2), name, "yellow")
    return image


def show(row: Row) -> None:
    print(
        json.dumps(
            {
                k: round(float(x), 3) if isinstance(x, float | np.floating) else x
                for k, x in row.items()
            }
        ),
        flush=True,
    )


def report(
    detector: Detector, name: str, group: Iterator[Case], tiles: list[Image.Image] | None
) -> None:
    rows = []
    for case in group:
        show(row := measure(detector, case, tiles))
        rows.append(row)
    errors = [row["error"] for row in rows if "error" in row]
    others = [row["faces"] for row in rows if "error" not in row]
    summary: Row = {
        "group": name,
        "right": sum(bool(error <= 10) for error in errors),
        "of": len(errors),
    }
    summary |= {"refused": others.count(0), "non_faces": len(others)}
    for key, average in (
        ("error", np.median),
        ("seconds", np.median),
        ("published", np.mean),
        ("inner", np.mean),
    ):
        if values := [row[key] for row in rows if key in row]:
            summary[key] = average(values)
    show(summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--weights", type=Path, default=SHIPPED)
    parser.add_argument("--turned", action="store_true", help="give each mesh any pose and unit")
    parser.add_argument("--no-colour", action="store_true")
    parser.add_argument("--non-faces", type=int, default=0, help="how many of each simulated kind")
    parser.add_argument("--sheet", type=Path, help="a picture of every face's points and skin")
    args = parser.parse_args()
    detector, rng = read_detector(args.weights), np.random.default_rng(0)
    tiles: list[Image.Image] | None = [] if args.sheet else None
    for folder in args.folders:
        group = (
            varied(case, any_pose(rng) if args.turned else Similarity(), not args.no_colour)
            for case in cases(folder)
        )
        report(detector, folder.name, group, tiles)
    if seeds := range(200, 200 + args.non_faces):
        things = (Case(kind, non_face(kind, seed), {}) for kind in NON_FACES for seed in seeds)
        report(detector, "non-faces", things, tiles)
    if tiles:
        sheet = Image.new("RGB", (8 * TILE, -(-len(tiles) // 4) * TILE))
        for place, image in enumerate(tiles):
            sheet.paste(image, (place % 4 * 2 * TILE, place // 4 * TILE))
        sheet.save(args.sheet)


if __name__ == "__main__":
    main()
