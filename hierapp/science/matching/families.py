"""Gather the root's children into families, so that an unsure cell has somewhere to stop."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hierapp.model.tree import ROOT, Node, Tree

# Relatives differ from the average type in the same way: their mean cosine is at least this.
RELATED = 0.25
FEWEST_TO_DIVIDE = 5


def with_families(
    tree: Tree, centres: Mapping[int, np.ndarray], new: Container[int], parent: int = ROOT
) -> Tree:
    """Puts each new child of `parent` beside its relatives, under a node without labels.

    `centres` has the expression of every node with labels.
    """
    placed = {
        child: np.mean(points, axis=0)
        for child in tree.children(parent)
        if (points := [centres[node] for node in tree.subtree(child) if node in centres])
    }
    children = list(placed)
    for members in _families(np.array(list(placed.values()))):
        family = [children[member] for member in members]
        arrivals = [child for child in family if child in new]
        settled = [child for child in family if child not in new]
        if not arrivals:
            continue
        if len(settled) == 1 and not tree[settled[0]].labels:
            home, moved = tree[settled[0]], arrivals
        else:
            home = Node(tree.next_id, "", parent)
            moved = [child for child in family if not tree[child].curated]
        if len(moved) > 1 or home.id in tree:
            tree = tree.with_nodes(home, *(replace(tree[child], parent=home.id) for child in moved))
            if len(tree.children(home.id)) >= FEWEST_TO_DIVIDE:
                tree = with_families(tree, centres, new, home.id)
    return tree


def _families(points: np.ndarray) -> Sequence[np.ndarray]:
    """Ward's linkage, cut where the silhouette is best. Each family is a list of rows."""
    if len(points) < 3:
        return []
    points = points - points.mean(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    cosines = points @ points.T
    distances = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    cuts = _ward_cuts(distances)
    best = np.argmax([_silhouette(distances, cut) for cut in cuts])
    families, free = [], np.ones(len(points), dtype=bool)
    # A group that is too loose to be a family may still hold some.
    for rows in (np.flatnonzero(cut == code) for cut in cuts[best:] for code in np.unique(cut)):
        pairs = len(rows) * (len(rows) - 1)
        if (
            free[rows].all()
            and cosines[np.ix_(rows, rows)].sum() - len(rows) >= RELATED * pairs > 0
        ):
            families.append(rows)
            free[rows] = False
    return families


def _ward_cuts(distances: np.ndarray) -> list[np.ndarray]:
    """Each point's cluster: among two clusters, among three, and so on.

    SciPy's takes longer to import than a small tree takes to learn.
    """
    costs = np.square(distances, dtype=np.float64)
    np.fill_diagonal(costs, np.inf)
    codes, sizes, cuts = np.arange(len(costs)), np.ones(len(costs)), []
    for _ in range(len(costs) - 2):
        kept, gone = divmod(int(costs.argmin()), len(costs))
        # The Lance-Williams update.
        joined = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[gone]) * costs[gone]
        joined = (joined - sizes * costs[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        costs[kept], costs[:, kept] = joined, joined
        costs[gone] = costs[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        codes[codes == gone] = kept
        cuts.append(np.unique(codes, return_inverse=True)[1])
    return cuts[::-1]


def _silhouette(distances: np.ndarray, codes: np.ndarray) -> float:
    members = codes[:, None] == np.unique(codes)
    sizes = members.sum(axis=0)
    totals = distances @ members
    within = totals[members] / np.maximum(sizes[codes] - 1, 1)
    between = np.where(members, np.inf, totals / sizes).min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(within, between), 1e-9)
    return float(np.mean(widths * (sizes[codes] > 1)))
