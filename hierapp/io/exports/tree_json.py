"""The tree as nested JSON, with each node's labels."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from hierapp.io.writing import replacing
from hierapp.model.tree import ROOT, Tree


def write_tree_json(tree: Tree, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(_nested(tree, ROOT), indent=1) + "\n")


def _nested(tree: Tree, node: int) -> dict[str, Any]:
    return {
        "name": tree[node].name,
        "labels": [{"dataset": label.dataset, "label": label.text} for label in tree[node].labels],
        "ontology_id": tree[node].ontology_term,
        "children": [_nested(tree, child) for child in tree.children(node)],
    }
