"""Find the tree that agrees best with all pairs of labels at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hierapp.model.progress import Progress
from hierapp.model.tree import ROOT, Label, Node, Tree
from hierapp.science.matching.relations import Relations

MOST_PASSES = 6


@dataclass(frozen=True)
class Place:
    """On `node`, or on a new child of it that takes over `adopted`."""

    node: int
    joins: bool
    adopted: tuple[int, ...] = ()


class Options:
    """Every place that a label could take in a tree that lacks it."""

    def __init__(self, tree: Tree, labels: Sequence[Label]) -> None:
        self.tree, self.nodes = tree, list(tree.subtree())
        row = {node: index for index, node in enumerate(self.nodes)}
        self._parents = np.array([row[tree[node].parent or ROOT] for node in self.nodes])
        self._above = np.eye(len(row), dtype=np.float64)
        for index, parent in enumerate(self._parents[1:], 1):
            self._above[index] += self._above[parent]
        self._rows = np.array([row.get(tree.node_of.get(label, -1), len(row)) for label in labels])
        self._movable = np.array([node != ROOT and not tree[node].curated for node in self.nodes])

    def ranked(self, label: int, relations: Relations) -> list[tuple[Place, float]]:
        """The best place at each of the three best nodes, with its score."""
        same, inside, around = (
            np.bincount(self._rows, scores, len(self.nodes) + 1)[:-1]
            for scores in (
                relations.same[label],
                relations.inside[label],
                relations.inside[:, label],
            )
        )
        upwards, downwards = self._above @ inside, around @ self._above
        adopted = self._movable & (downwards > 0)
        as_child = upwards + np.bincount(self._parents, downwards * adopted, len(self.nodes))
        joined = upwards - inside + same + downwards - around
        # A node without labels is only worth joining for what lies below it.
        joins = (joined >= as_child - 1e-9) & (joined > upwards - inside)
        joins[0] = False
        scores = np.where(joins, joined, as_child)
        places = []
        for row in np.argsort(-scores.round(9), kind="stable")[:3]:
            taken = () if joins[row] else np.flatnonzero(adopted & (self._parents == row))
            place = Place(self.nodes[row], bool(joins[row]), tuple(self.nodes[i] for i in taken))
            places.append((place, float(scores[row])))
        return places


def place_labels(
    tree: Tree, labels: Sequence[Label], relations: Relations, progress: Progress
) -> Tree:
    """Adds those of `labels` that the tree lacks, moving each in turn until none gains by it."""
    start = tree
    free = [index for index, label in enumerate(labels) if label not in tree.node_of]
    # The labels that hold the most go first, so that the tree grows from its root.
    holding = np.maximum(relations.inside, 0).sum(axis=0)
    free.sort(key=lambda index: -holding[index])
    shape = None
    for _, part in progress.split(range(MOST_PASSES)):
        for index in part.over(free):
            tree = without(tree, labels[index], start)
            place, _ = Options(tree, labels).ranked(index, relations)[0]
            tree = _placed(tree, labels[index], place)
        if shape == (shape := _shape(tree)):
            break
    return _renumbered(tree, start)


def without(tree: Tree, label: Label, start: Tree) -> Tree:
    """A node goes with its last label, unless it was there from the start."""
    if label not in tree.node_of:
        return tree
    node = tree[tree.node_of[label]]
    remaining = tuple(other for other in node.labels if other != label)
    if remaining or node.id in start:
        return tree.with_nodes(replace(node, labels=remaining))
    tree = tree.with_nodes(*(replace(tree[c], parent=node.parent) for c in tree.children(node.id)))
    return replace(tree, nodes=tuple(other for other in tree.nodes if other.id != node.id))


def _placed(tree: Tree, label: Label, place: Place) -> Tree:
    if place.joins:
        node = tree[place.node]
        return tree.with_nodes(replace(node, labels=(*node.labels, label)))
    new = Node(tree.next_id, "", place.node, (label,))
    return tree.with_nodes(new, *(replace(tree[child], parent=new.id) for child in place.adopted))


def _shape(tree: Tree) -> set[tuple[frozenset[Label], ...]]:
    return {tuple(frozenset(tree[n].labels) for n in tree.path(node.id)) for node in tree.nodes}


def _renumbered(tree: Tree, start: Tree) -> Tree:
    """Trying places used up ids that no one ever saw."""
    new = [node for node in tree.subtree() if node not in start]
    ids: dict[int | None, int] = {old: start.next_id + offset for offset, old in enumerate(new)}
    nodes = (
        replace(node, id=ids.get(node.id, node.id), parent=ids.get(node.parent, node.parent))
        for node in tree.nodes
    )
    return Tree(tuple(nodes), start.next_id + len(new))
