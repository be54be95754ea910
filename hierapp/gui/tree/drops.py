"""What letting go of a dragged node or label would do, known before it happens."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from hierapp.model import edits
from hierapp.model.project import Project
from hierapp.model.tree import ROOT, Label, Tree

EMPTY = "It has no examples, so no cell can get this type. Give it some, or delete it."


@dataclass(frozen=True)
class Drop:
    # The undo step's name or, if there is no change, the reason why not.
    text: str
    change: Callable[[Project], Project] | None = None


def named(tree: Tree, nodes: Collection[int]) -> str:
    return f'"{tree[next(iter(nodes))].name}"' if len(nodes) == 1 else f"{len(nodes)} types"


def moving(tree: Tree, nodes: Collection[int], parent: int) -> Drop:
    if reason := edits.why_not_move(tree, nodes, parent):
        return Drop(reason)
    if all(tree[node].parent == parent for node in nodes):
        return Drop(f'Already under "{tree[parent].name}".')
    title = f'Move {named(tree, nodes)} under "{tree[parent].name}"'
    return Drop(title, lambda project: edits.move(project, nodes, parent))


def merging(tree: Tree, nodes: Collection[int], into: int) -> Drop:
    others = set(nodes) - {into}
    if ROOT in others:
        return Drop(f'"{tree[ROOT].name}" cannot be merged away.')
    if not others:
        return Drop("A type cannot be merged with itself.")
    title = f'Merge {named(tree, others)} into "{tree[into].name}"'
    return Drop(title, lambda project: edits.merge(project, others, into))


def uniting(tree: Tree, node: int) -> dict[str, Drop]:
    """The two ways to make one type of a node and its parent, by what a button calls them."""
    pair = tree[node].parent or ROOT, node
    return {f'Merge as "{tree[kept].name}"': merging(tree, pair, kept) for kept in pair}


def reuniting(tree: Tree, labels: Sequence[Label], home: int) -> dict[str, Drop]:
    """The ways to bring labels to `home`: with their types, or alone if those hold others too."""

    def moved(project: Project) -> Project:
        for label in labels:
            project = edits.move_label(project, label, home)
        return project

    name, nodes = tree[home].name, {tree.node_of[label] for label in labels}
    plans = {f'Merge into "{name}"': merging(tree, nodes, home)}
    if all(set(tree[node].labels) - set(labels) for node in nodes):
        what = "the label" if len(labels) == 1 else f"{len(labels)} labels"
        plans[f"Move only {what}"] = Drop(f'Move {what} "{labels[0].text}" to "{name}"', moved)
    return plans


def relabelling(tree: Tree, label: Label, node: int) -> Drop:
    if tree.node_of.get(label) == node:
        return Drop(f'Already on "{tree[node].name}".')
    title = f'Move the label "{label.text}" of {label.dataset} to "{tree[node].name}"'
    return Drop(title, lambda project: edits.move_label(project, label, node))
