"""Each module adds its commands in `add_to(subparsers)`, and imports heavy things only to run."""

import argparse
from typing import TypeAlias

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
