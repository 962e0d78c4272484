"""`headfit compare` and `headfit evaluate`."""

import argparse
import json
from pathlib import Path

from ...core.analysis.choices import MEASURES
from .. import research_options as options
from . import Subparsers


def add_to(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("compare", help="the distance between every two heads")
    options.add_results(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="default: print")
    options.add_measure(parser)
    options.add_region(parser, "face")
    options.add_unit(parser)
    parser.set_defaults(run=run_compare)

    parser = subparsers.add_parser("evaluate", help="how well labelled heads are recognised")
    options.add_results(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="also write the figures and plots here"
    )
    options.add_labels(parser, "prefix")
    parser.add_argument(
        "--measure",
        action="append",
        choices=MEASURES,
        help="only this measure; may be repeated. The first gets the impostor plot",
    )
    options.add_unit(parser)
    parser.set_defaults(run=run_evaluate)


def run_compare(args: argparse.Namespace) -> int:
    from ...formats.research.study_files import write_distances
    from ...workflows.research.analyses import compare
    from ...workflows.research.sources import Results

    heads = Results(*args.results, unit=args.unit)
    distances = compare(heads, measure=args.measure, region=args.region)
    options.name_left_out(heads.failed)
    if args.output:
        write_distances(args.output, distances)
    else:
        rows = zip(distances.names, distances.matrix, strict=True)
        table = [[name, *(f"{gap:.3f}" for gap in row)] for name, row in rows]
        options.print_table([["", *distances.names], *table])
    print(f"Compared {len(heads)} heads by the {args.measure} measure, in {distances.unit}.")
    return 0


def run_evaluate(args: argparse.Namespace) -> int:
    from ...formats.atomic import write_text
    from ...formats.research import plots
    from ...workflows.research.analyses import evaluate
    from ...workflows.research.sources import Results

    heads = Results(*args.results, unit=args.unit)
    found = list(evaluate(heads, args.labels, measures=args.measure or MEASURES).values())
    print(f"{len(heads)} heads of {found[0].people} people; {len(heads.failed)} scans failed.")
    titles = ["measure", "rank-1", "mAP", "threshold", "false accepts", "false rejects", "EER"]
    figures = [one.figures() for one in found]
    line = (
        "{measure} {rank1:.2%} {mean_average_precision:.4f} {threshold:.4g} "
        "{false_accepts:.2%} {false_rejects:.2%} {equal_error_rate:.2%}"
    )
    options.print_table([titles, *(line.format(**row).split() for row in figures)])
    for one in found:
        if one.measure in ("vertex", "geodesic"):
            print(f"The {one.measure} measure is in {one.unit}.")
    if args.output:
        summary = {"version": 1, "heads": len(heads), "failed": heads.failed, "measures": figures}
        write_text(args.output / "evaluation.json", json.dumps(summary, indent=1) + "\n")
        plots.plot_precision_recall(args.output / "precision_recall.png", found)
        plots.plot_impostors(args.output / "impostors.png", found[0])
        print(f"Wrote evaluation.json, precision_recall.png and impostors.png to {args.output}.")
    return 0
