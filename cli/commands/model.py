"""`headfit model`: list, add, download and remove."""

import argparse
from pathlib import Path

from ..progress import progress_bar
from . import Subparsers


def add_to(subparsers: Subparsers) -> None:
    actions = subparsers.add_parser(
        "model",
        help="list, add, download or remove head models",
        description="Models are kept in the user's data folder, or in HEADFIT_HOME if that is set.",
    ).add_subparsers(metavar="ACTION", required=True)

    actions.add_parser("list", help=list_models.__doc__).set_defaults(run=list_models)

    parser = actions.add_parser("add", help=add.__doc__)
    parser.add_argument(
        "path",
        type=Path,
        metavar="PATH",
        help="ICT-FaceKit's folder or archive, GNM's .npz, FLAME's .pkl, or a .model.npz",
    )
    parser.add_argument("--name", required=True, help="what to call it in --model")
    parser.add_argument("--replace", action="store_true", help="allow a name that is in use")
    parser.set_defaults(run=add)

    parser = actions.add_parser("download", help=download.__doc__)
    parser.add_argument("model", type=str.lower, choices=("ict", "gnm"))
    parser.add_argument("--name", help="what to call it (default: ict or gnm)")
    parser.set_defaults(run=download)

    parser = actions.add_parser("remove", help=remove.__doc__)
    parser.add_argument("name")
    parser.set_defaults(run=remove)


def list_models(_: argparse.Namespace) -> int:
    """each model's source, licence and size"""
    from ...library.catalogue import installed
    from ...library.downloads import not_installed

    for model in installed():
        print(model.name, *model.description, sep="\n  ")
    for key, offer in not_installed().items():
        print(f"{key} (get it with `headfit model download {key}`)\n  {offer.description}")
    return 0


def add(args: argparse.Namespace) -> int:
    """install a model from disk"""
    from ...library.installing import add_model

    with progress_bar() as progress:
        path = add_model(args.path, args.name, progress, replace=args.replace)
    return _installed(path)


def download(args: argparse.Namespace) -> int:
    """fetch and install a model learned from scans"""
    from ...library.downloads import DOWNLOADS, download_model

    with progress_bar() as progress:
        path = download_model(DOWNLOADS[args.model], args.name or args.model, progress)
    return _installed(path)


def remove(args: argparse.Namespace) -> int:
    """delete an installed model"""
    from ...library.installing import remove_model

    remove_model(args.name)
    print(f"Removed {args.name}.")
    return 0


def _installed(path: Path) -> int:
    from ...library.catalogue import name_of

    print(f"Installed {path}. Choose it with --model {name_of(path)!r}.")
    return 0
