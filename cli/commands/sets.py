"""`headfit set`: list, mark, train and remove the user's own landmark sets."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import HeadfitError
from . import Subparsers

if TYPE_CHECKING:
    from ...core.training.labelled import TrainingSet


def add_to(subparsers: Subparsers) -> None:
    actions = subparsers.add_parser(
        "set",
        help="make landmark sets of your own",
        description="Sets are kept in the user's data folder. Use one with --set NAME.",
    ).add_subparsers(metavar="ACTION", required=True)
    actions.add_parser("list", help=list_sets.__doc__).set_defaults(run=list_sets)

    marking = actions.add_parser("mark", help=mark.__doc__)
    marking.add_argument("fit", type=Path, metavar="FIT", help="the scan's STEM.fit.npz")
    marking.add_argument("points", type=Path, metavar="POINTS", help="a landmark file for it")
    marking.set_defaults(run=mark)

    training = actions.add_parser("train", help=train.__doc__)
    training.add_argument(
        "scans", nargs="+", type=Path, metavar="SCAN", help="a mesh file, or a folder of them"
    )
    training.add_argument(
        "--landmarks",
        required=True,
        type=Path,
        metavar="PATH",
        help="a folder of landmark files named after the scans, or one TPS file",
    )
    training.set_defaults(run=train)

    for parser in (marking, training):
        parser.add_argument("--name", required=True, help="what to call it in --set")
        parser.add_argument("--replace", action="store_true", help="allow a name that is in use")

    removing = actions.add_parser("remove", help=remove.__doc__)
    removing.add_argument("name")
    removing.set_defaults(run=remove)


def list_sets(_: argparse.Namespace) -> int:
    """your own sets"""
    from ...library.sets import saved_sets

    for saved in (found := saved_sets()):
        kind = f"marked on {saved.model_name}" if saved.model_hash else "trained"
        print(f"{saved.name}: {saved.problem or f'{saved.count} points, {kind}'}")
    if not found:
        print("You have no sets of your own. Make one with `headfit set mark` or `train`.")
    return 0


def mark(args: argparse.Namespace) -> int:
    """tie points on one registered scan to the model, and so to every other"""
    from ...core.landmarks.marking import mark_points
    from ...core.scan import Scan
    from ...formats.landmarks.files import read_points
    from ...formats.registration_file import read_registration
    from ...formats.results import FIT_SUFFIX
    from ...library.models import model_for
    from ...library.sets import save_marked_set
    from ...workflows.given import place_points

    registration = read_registration(args.fit)
    model = model_for(registration)
    file = read_points(args.points, args.fit.name.removesuffix(FIT_SUFFIX))
    placed = place_points(file, Scan(registration.scan_vertices, model.triangles))
    marked = mark_points(model, registration, placed.names, placed.points)
    save_marked_set(args.name, model, marked, replace=args.replace)
    print(f"Saved {len(marked.names)} points. Get them with --set {args.name!r}.")
    return 0


def train(args: argparse.Namespace) -> int:
    """learn the localiser of Guan et al. from your labelled scans"""
    from tqdm import tqdm

    from ...core.training.labelled import TrainingSet
    from ...library.landmark_models import landmark_models_for
    from ...library.models import load_model
    from ...library.sets import save_trained_set, vacant_set_path
    from ...workflows.batch.inputs import find_given, find_scans

    vacant_set_path(args.name, replace=args.replace)
    labelled, left_out = TrainingSet(landmark_models_for(load_model()).regressor), {}
    given = find_given(args.landmarks, find_scans(args.scans))
    for source, files in tqdm(given.items(), unit="scan", disable=None, leave=False):
        try:
            _add_scan(labelled, source.path, files)
        except HeadfitError as error:
            left_out[str(source.path)] = str(error)
    for scan, reason in (left_out | labelled.drop_mislabelled()).items():
        print(f"Left out {scan}: {reason}", file=sys.stderr)
    save_trained_set(args.name, labelled.learn(), replace=args.replace)
    if hidden := labelled.hidden_points():
        print(f"Marking suits these better, as they face up or down: {hidden}.", file=sys.stderr)
    print(f"Trained on {len(labelled)} scans. Get the points with --set {args.name!r}.")
    return 0


def remove(args: argparse.Namespace) -> int:
    """delete one of your sets"""
    from ...library.sets import remove_set

    remove_set(args.name)
    print(f"Removed {args.name}.")
    return 0


def _add_scan(labelled: "TrainingSet", path: Path, files: list[Path]) -> None:
    from ...formats.landmarks.files import read_points
    from ...formats.meshes import read_scan
    from ...library.registrars import load_registrar
    from ...workflows.given import place_points

    if len(files) != 1:
        raise HeadfitError(f"It needs one landmark file named after it, and has {len(files)}.")
    scan = read_scan(path)
    placed = place_points(read_points(files[0], path.stem), scan)
    labelled.add(str(path), load_registrar().locate(scan), placed.names, placed.points)
