"""`hierapp export`."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("export", help="write results for other programs and people")
    parser.add_argument("project", type=Path)
    parser.add_argument("--tree", type=Path, required=True)
    parser.set_defaults(run=_export)


def _export(arguments: argparse.Namespace) -> None:
    from hierapp.io import bundle
    from hierapp.io.exports.tree_json import write_tree_json

    write_tree_json(bundle.load(arguments.project).tree, arguments.tree)
