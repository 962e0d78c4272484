"""`headfit measure` and `headfit map`."""

import argparse
import sys
from pathlib import Path

from ...core.errors import HeadfitError
from .. import research_options as options
from . import Subparsers


def add_to(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("measure", help="anthropometric distances and angles")
    options.add_results(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="default: print")
    options.add_unit(parser)
    parser.set_defaults(run=run_measure)

    parser = subparsers.add_parser("map", help="a signed distance or asymmetry map of one head")
    parser.add_argument("head", type=Path, metavar="HEAD.fit.npz")
    against = parser.add_mutually_exclusive_group(required=True)
    against.add_argument("--to", type=Path, metavar="OTHER.fit.npz", help="against another head")
    against.add_argument("--scan", type=Path, help="against the scan it was registered to")
    against.add_argument("--asymmetry", action="store_true", help="against its mirror image")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.ply|csv")
    parser.add_argument("--limit", type=float, metavar="MM", help="where the colours end")
    options.add_region(parser, "head")
    options.add_unit(parser)
    parser.set_defaults(run=run_map)


def run_measure(args: argparse.Namespace) -> int:
    from ...formats.research.study_files import write_measurements
    from ...workflows.research.analyses import measure
    from ...workflows.research.sources import Results

    heads = Results(*args.results, unit=args.unit)
    table = measure(heads)
    options.name_left_out(heads.failed)
    if args.output:
        write_measurements(args.output, table)
        print(f"Measured {len(table)} heads into {args.output}.")
    else:
        for name, head in table.items():
            rows = [[f"  {one.label}", one.text.ljust(10)] for one in head.preferred]
            options.print_table([[name, head.verdict.ljust(10)], *rows])
        print("* rests on a point that the scan does not show")
    for note in dict.fromkeys(head.note for head in table.values() if head.note):
        names = [name for name, head in table.items() if head.note == note]
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        print(f"{names[0]}{others}: {note}", file=sys.stderr)
    if any(head.unit is None for head in table.values()):
        print("For millimetres, state the scans' unit with --unit.", file=sys.stderr)
    return 0


def run_map(args: argparse.Namespace) -> int:
    from ...core.analysis.heads import with_unit
    from ...workflows.research import analyses
    from ...workflows.research.sources import as_head

    if args.limit is not None and not 0 < args.limit < float("inf"):
        raise HeadfitError(f"The limit is {args.limit}. Use a distance above zero.")
    head = with_unit(as_head(args.head), args.unit)
    if args.to:
        other = with_unit(as_head(args.to), args.unit)
        found = analyses.distance_map(head, other, region=args.region)
    elif args.scan:
        options.check_not_input(args.output, args.scan)
        found = analyses.scan_map(head, args.scan, region=args.region)
    else:
        found = analyses.asymmetry_map(head, region=args.region)
    print(f"Over the face, mean absolute distance: {found.mean:.2f} ({found.unit}).")
    if args.output:
        analyses.write_map(args.output, head, found, args.limit)
    if args.output and args.output.suffix.lower() == ".ply":
        limit = args.limit or found.limit
        print(f"Red stands out by {limit:g} mm, blue lies in by {limit:g} mm, grey is not scanned.")
    return 0
