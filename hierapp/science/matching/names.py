"""Names for the nodes that matching made."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from hierapp.model.tree import Label, Node, Tree

EMPTY_WORDS = {"", "cell", "cells", "and", "or", "of", "group", "relatives"}
MOST_PARTS = 3
LONGEST_NAME = 32


def named(tree: Tree, sizes: Mapping[Label, int]) -> Tree:
    """Each nameless node is named after its commonest label or, with none, after its children."""
    nameless = [tree[node] for node in reversed(list(tree.subtree())) if not tree[node].name]
    # A node with one label has the first claim to that label's name.
    for node in sorted(nameless, key=lambda node: (not node.labels, len(node.labels))):
        name = (
            _after_labels(tree, node, sizes) if node.labels else _after_children(tree, node, sizes)
        )
        tree = tree.with_nodes(replace(node, name=tree.unused_name(name)))
    return tree


def _after_labels(tree: Tree, node: Node, sizes: Mapping[Label, int]) -> str:
    uses = Counter(label.text for label in node.labels)
    ranked = sorted(node.labels, key=lambda label: (-uses[label.text], -sizes[label], label))
    taken = {other.name for other in tree.nodes}
    free = (label.text for label in ranked if label.text not in taken)
    return next(free, f"{ranked[0].text} ({ranked[0].dataset})")


def _after_children(tree: Tree, node: Node, sizes: Mapping[Label, int]) -> str:
    members = [tree[below] for below in tree.subtree(node.id) if tree[below].labels]
    members = [tree[top] for top in tree.topmost({member.id for member in members})]
    members.sort(key=lambda member: -sum(sizes[label] for label in member.labels))
    parts, left = [], [_without_dataset(member) for member in members]
    while left:
        # The words that the largest shares with the most others stand for them all.
        holders = {
            word: [name for name in left if word in _words(name)] for word in _words(left[0])
        }
        covered = max([left[:1], *holders.values()], key=len)
        shared = [word for word, names in holders.items() if names == covered]
        parts.append(" ".join(shared) if len(covered) > 1 else left[0])
        left = [name for name in left if name not in covered]
    name = " / ".join(parts)
    if len(parts) > MOST_PARTS or len(name) > LONGEST_NAME:
        return f"{parts[0]} and relatives"
    return name if len(parts) > 1 else f"{name} group"


def _without_dataset(node: Node) -> str:
    """A dataset's name only tells two namesakes apart, and says nothing of their family."""
    name = node.name
    for label in node.labels:
        name = name.replace(f" ({label.dataset})", "")
    return name


def _words(name: str) -> list[str]:
    words = re.split(r"[\s_]+", name)
    return [word for word in words if word.casefold() not in EMPTY_WORDS and not word.isdigit()]
