"""From each cell's chances for the types to its way down the tree."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hierapp.model.tree import NO_NODE, Tree


def below(tree: Tree, nodes: Sequence[int]) -> np.ndarray:
    """`nodes` x node ids: is each of `nodes` at or below that id? The last column is NO_NODE's."""
    table = np.zeros((len(nodes), tree.next_id + 1), dtype=bool)
    for row, node in zip(table, nodes, strict=True):
        row[list(tree.path(node))] = True
    return table


def routes(tree: Tree, nodes: Sequence[int]) -> np.ndarray:
    """The path to each of `nodes`, padded with NO_NODE."""
    paths = [tree.path(node) for node in nodes]
    depth = max(map(len, paths))
    return np.array([path + (NO_NODE,) * (depth - len(path)) for path in paths], dtype=np.int32)


def descend(tree: Tree, types: Sequence[int], chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's path to its likeliest type, and the chance of each node on it."""
    paths, best = routes(tree, types), chances.argmax(axis=1)
    inside = below(tree, types).astype(chances.dtype)
    along = np.zeros((len(chances), paths.shape[1]), np.float32)
    for kind in np.unique(best):
        cells = best == kind
        along[cells] = chances[cells] @ inside[:, paths[kind]]
    return paths[best], np.minimum(along, 1)
