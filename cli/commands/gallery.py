"""`headfit gallery`: enrol, list, rename, remove and identify."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .. import research_options as options
from . import Subparsers

if TYPE_CHECKING:
    from ...workflows.research.gallery import Gallery


def add_to(subparsers: Subparsers) -> None:
    actions = subparsers.add_parser(
        "gallery",
        help="enrol heads under names, and identify others",
        description="A gallery is biometric data. It is a research tool, not access control.",
    ).add_subparsers(metavar="ACTION", required=True)

    def add(run: Callable[[argparse.Namespace], int], *names: str) -> argparse.ArgumentParser:
        parser = actions.add_parser(names[0], aliases=names[1:], help=run.__doc__)
        parser.add_argument("gallery", type=Path, metavar="GALLERY", help="the gallery's file")
        parser.set_defaults(run=run)
        return parser

    parser = add(enrol, "enrol", "enroll")
    options.add_results(parser)
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--name", help="the person in all of these heads")
    options.add_labels(who, None)
    options.add_unit(parser)
    parser.add_argument(
        "--coefficients-only",
        action="store_true",
        help="a hundredth of the size, but no vertex or geodesic measure",
    )
    add(list_people, "list")
    parser = add(rename, "rename")
    parser.add_argument("person")
    parser.add_argument("new_name")
    parser.add_argument("--merge", action="store_true", help="allow a name that is in use")
    parser = add(remove, "remove")
    parser.add_argument("person")
    parser.add_argument("--head", help="only this one of the person's heads")
    parser = add(identify, "identify")
    options.add_results(parser)
    options.add_measure(parser)
    parser.add_argument("--top", type=int, default=5, help="matches to list (default: 5)")
    parser.add_argument("--threshold", type=float, help="default: calibrated")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="a row a match")
    options.add_unit(parser)


def _gallery(args: argparse.Namespace) -> "Gallery":
    from ...workflows.research.gallery import Gallery

    return Gallery(args.gallery)


def enrol(args: argparse.Namespace) -> int:
    """add heads, creating the gallery if need be"""
    from ...workflows.research.labels import people_of
    from ...workflows.research.sources import Results

    heads = Results(*args.results, unit=args.unit)
    people = args.name if args.labels is None else people_of(heads, args.labels)
    done = _gallery(args).enrol(heads, people, keep_faces=not args.coefficients_only)
    options.name_left_out(heads.failed)
    for name in done.doubtful:
        print(f"Check {name}: its fit is doubtful, and may match badly.", file=sys.stderr)
    print(f"Enrolled {done.added} heads; {len(heads) - done.added} were there already.")
    return 0


def list_people(args: argparse.Namespace) -> int:
    """the people and their heads"""
    for person, heads in _gallery(args).people().items():
        print(f"{person}: {', '.join(heads)}")
    return 0


def rename(args: argparse.Namespace) -> int:
    """change a person's name"""
    _gallery(args).rename(args.person, args.new_name, merge=args.merge)
    print(f"Renamed {args.person} to {args.new_name}.")
    return 0


def remove(args: argparse.Namespace) -> int:
    """erase a person, or one head"""
    print(f"Removed {_gallery(args).remove(args.person, args.head)} heads of {args.person}.")
    return 0


def identify(args: argparse.Namespace) -> int:
    """rank the people nearest each probe"""
    from ...core.analysis.heads import is_sound
    from ...formats.tables import write_csv
    from ...workflows.research.sources import Results

    gallery, probes = _gallery(args), Results(*args.results, unit=args.unit)
    options.check_not_input(args.output, args.gallery)
    rows: list[list[object]] = [["probe", "rank", "person", "head", "distance", "identified"]]
    for name, probe in probes.items():
        found = gallery.identify(
            probe, measure=args.measure, count=args.top, threshold=args.threshold
        )
        print(f"{name}: {found.summary}{'' if is_sound(probe) else '. Its fit is doubtful'}")
        for rank, match in enumerate(found.matches, 1):
            print(f"  {rank}. {match.distance:9.4f}  {match.person} ({match.head})")
            chosen = int(match.person == found.person)
            rows.append([name, rank, match.person, match.head, round(match.distance, 6), chosen])
    options.name_left_out(probes.failed)
    if args.output:
        write_csv(args.output, rows)
    return 0
