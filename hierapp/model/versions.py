"""As much of a project as is needed to compare it with another: its types, and each cell's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hierapp.model.annotation import Status
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.project import Project, WayBack
from hierapp.model.tallies import placed
from hierapp.model.tree import NO_NODE, ROOT, Node, Tree

UNREACHABLE = "The history does not lead back to that version. Compare with a saved copy instead."


@dataclass(frozen=True, eq=False)
class Version:
    tree: Tree
    datasets: Mapping[str, Dataset]
    # For each placed dataset, `cell_types`.
    types: Mapping[str, np.ndarray]


def version_of(project: Project, steps_ago: int = 0) -> Version:
    nodes = _outlines(project.tree)
    types = {name: cell_types(project, name) for name in placed(project)}
    for event in project.history[::-1][:steps_ago]:
        if (back := event.way_back) is None:
            raise UserError(UNREACHABLE)
        for node in back.added:
            nodes.pop(node, None)
        nodes |= {node.id: node for node in back.nodes}
        for name, rows in back.cells.items():
            if rows is None or name not in project.datasets:
                types.pop(name, None)
                continue
            n_cells = project.datasets[name].n_cells
            if not _are_rows(rows, n_cells):
                raise UserError(UNREACHABLE)
            types.setdefault(name, np.full((2, n_cells), NO_NODE))[:, rows[:, 0]] = rows.T[1:]
    tree = Tree(tuple(nodes.values()), project.tree.next_id)
    if not _is_whole(tree):
        raise UserError(UNREACHABLE)
    return Version(tree, project.datasets, types)


def way_back(before: Project, after: Project) -> WayBack:
    """Only what differs, so that every step can be kept. Cells are numbered as in `after`."""
    old, new = _outlines(before.tree), _outlines(after.tree)
    cells: dict[str, np.ndarray | None] = dict.fromkeys({*placed(after)} - {*placed(before)})
    for name in placed(before):
        if name in after.datasets and not _same_types(before, after, name):
            old_types, new_types = cell_types(before, name), cell_types(after, name)
            then, now = cells_in_both(before.datasets[name], after.datasets[name])
            if before.datasets[name].cells is not after.datasets[name].cells:
                old_types, new_types = old_types[:, then], new_types[:, now]
            if len(changed_cells := np.flatnonzero((old_types != new_types).any(axis=0))):
                rows = np.column_stack([now[changed_cells], *old_types[:, changed_cells]])
                cells[name] = rows.astype(np.int32)
    changed = tuple(node for node in old.values() if new.get(node.id) != node)
    return WayBack(changed, tuple(sorted(new.keys() - old.keys())), cells)


def cell_types(project: Project, name: str) -> np.ndarray:
    """2 x cells: the node by label, and the node as annotated, each standing in for the other.

    An annotation counts even when it is out of date, since that alone changes no cell.
    """
    given = found = np.full(project.datasets[name].n_cells, NO_NODE, np.int32)
    if name in project.labels:
        given = found = project.labelled_nodes(name)
    if annotation := project.annotations.get(name):
        found = np.where(annotation.status == Status.NOVEL, given, annotation.node)
    return np.stack([np.where(given == NO_NODE, found, given), found])


def cells_in_both(before: Dataset, after: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The positions in each of the cells that they share."""
    if before.cells is after.cells or before.cells == after.cells:
        return np.arange(before.n_cells), np.arange(after.n_cells)
    earlier = {cell: position for position, cell in enumerate(_identities(before))}
    then = np.array([earlier.get(cell, -1) for cell in _identities(after)], np.int64)
    return then[then >= 0], np.flatnonzero(then >= 0)


def _identities(dataset: Dataset) -> np.ndarray:
    """Barcodes repeat from run to run."""
    runs = dataset.column(dataset.batch_column).texts() if dataset.batch_column else ""
    return np.array(dataset.cells, dtype=object) + runs


def _outlines(tree: Tree) -> dict[int, Node]:
    return {node.id: Node(node.id, node.name, node.parent, node.labels) for node in tree.nodes}


def _same_types(before: Project, after: Project, name: str) -> bool:
    return (
        before.labels.get(name) is after.labels.get(name)
        and before.annotations.get(name) is after.annotations.get(name)
        and before.tree.node_of == after.tree.node_of
    )


# A history is read from a file, and may have been rescued from a damaged one.
def _are_rows(rows: np.ndarray, n_cells: int) -> bool:
    shaped = rows.shape[1:] == (3,) and rows.dtype.kind == "i"
    return shaped and bool(((rows[:, 0] >= 0) & (rows[:, 0] < n_cells)).all())


def _is_whole(tree: Tree) -> bool:
    return (
        ROOT in tree
        and all(n.id == ROOT if n.parent is None else n.parent in tree for n in tree.nodes)
        and tree[ROOT].parent is None
        and len(list(tree.subtree())) == len(tree)
    )
