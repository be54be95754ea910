"""Why each node stands where it does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hierapp.model.progress import Progress
from hierapp.model.tree import ROOT, Evidence, Label, Node, Tree
from hierapp.science.classification.paths import below
from hierapp.science.matching.placement import Options, without
from hierapp.science.matching.relations import Overlaps, Relations, relations_of

RESAMPLES = 20
# Unrelated labels are in conflict if one takes this much of the other and gives a little back.
CONFLICT_SHARES = (0.3, 0.1)


def with_evidence(
    tree: Tree,
    start: Tree,
    labels: Sequence[Label],
    overlaps: Overlaps,
    random: np.random.Generator,
    progress: Progress,
) -> Tree:
    """Fresh evidence for each node whose parent or labels are not as they were at the start."""
    relations = relations_of(overlaps)
    redrawn = [relations_of(overlaps.resampled(random)) for _ in range(RESAMPLES)]
    homes = [tree.node_of[label] for label in labels]
    within = below(tree, homes)
    related = within[:, homes] | within[:, homes].T
    shares = overlaps.shares * overlaps.apart
    most, least = np.maximum(shares, shares.T), np.minimum(shares, shares.T)
    clashing = ~related & (most > CONFLICT_SHARES[0]) & (least > CONFLICT_SHARES[1])

    def evidence(node: Node) -> Evidence:
        own = [index for index, home in enumerate(homes) if home == node.id]
        inner, outer = within[:, node.id], within[:, node.parent]
        trials = [_trial(tree, start, labels, index, relations, redrawn) for index in own]
        support, runner_up = min(trials, key=lambda trial: trial[0], default=(1.0, None))
        return Evidence(
            _share(overlaps, inner, outer),
            _share(overlaps, outer, inner),
            support,
            runner_up,
            tuple(labels[other] for other in np.flatnonzero(clashing[own].any(axis=0)).tolist()),
        )

    changed = [node for node in tree.nodes if node.id != ROOT and _is_changed(node, start)]
    return tree.with_nodes(*(replace(n, evidence=evidence(n)) for n in progress.over(changed)))


def _is_changed(node: Node, start: Tree) -> bool:
    if node.id not in start:
        return True
    return (node.parent, node.labels) != (start[node.id].parent, start[node.id].labels)


def _trial(
    tree: Tree,
    start: Tree,
    labels: Sequence[Label],
    label: int,
    relations: Relations,
    redrawn: Sequence[Relations],
) -> tuple[float, int | None]:
    """How often the label returns to its place, and the next best parent for it."""
    rest = without(tree, labels[label], start)
    options = Options(rest, labels)
    (best, _), *others = options.ranked(label, relations)
    support = np.mean([options.ranked(label, again)[0][0].node == best.node for again in redrawn])
    home = tree[tree.node_of[labels[label]]]
    taken = {home.parent, *tree.subtree(home.id)}
    rivals = (place.node for place, score in others if place.node not in taken and score > -100)
    return float(support), next(rivals, None)


def _share(overlaps: Overlaps, of: np.ndarray, taken_for: np.ndarray) -> float | None:
    """Of some labels' cells, the share that other datasets take for any of some other labels."""
    judges = np.unique(overlaps.datasets[taken_for])
    votes = (overlaps.datasets[:, None] == judges) & taken_for[:, None]
    weights = (overlaps.sizes * of)[:, None] * (overlaps.datasets[:, None] != judges)
    if not weights.any():
        return None
    return float(np.clip(np.average(overlaps.shares @ votes, weights=weights), 0, 1))
