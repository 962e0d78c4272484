"""`headfit set`: list, mark, train and remove the user's own landmark sets."""

import argparse
import sys
from pathlib import Path

from ..progress import progress_bar
from . import Subparsers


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
    from ...workflows.own_sets import mark_set

    marked = mark_set(args.name, args.fit, args.points, replace=args.replace)
    print(f"Saved {len(marked.names)} points. Get them with --set {args.name!r}.")
    return 0


def train(args: argparse.Namespace) -> int:
    """learn the localiser of Guan et al. from your labelled scans"""
    from ...workflows.own_sets import train_set

    def leave_out(scan: str, reason: str) -> None:
        print(f"Left out {scan}: {reason}", file=sys.stderr)

    with progress_bar() as progress:
        used = train_set(
            args.name, args.scans, args.landmarks, progress, leave_out, replace=args.replace
        )
    if hidden := used.hidden_points():
        print(f"Marking suits these better, as they face up or down: {hidden}.", file=sys.stderr)
    print(f"Trained on {len(used)} scans. Get the points with --set {args.name!r}.")
    return 0


def remove(args: argparse.Namespace) -> int:
    """delete one of your sets"""
    from ...library.sets import remove_set

    remove_set(args.name)
    print(f"Removed {args.name}.")
    return 0
