"""What in a project most needs a person's eye."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from statistics import fmean

import numpy as np

from hierapp.model import edits
from hierapp.model.agreement import Agreement
from hierapp.model.categories import MISSING
from hierapp.model.ontology import Ontology
from hierapp.model.project import Project
from hierapp.model.tallies import label_sizes, summed_upwards
from hierapp.model.tree import NO_NODE, ROOT, Node, Tree

WEAK_SUPPORT = 0.8
WEAK_SHARE = 0.5
FEWEST_TO_LEARN = 20
FEWEST_MISLABELLED = 5
# A branch is not doubted for what happens to fewer of its cells.
FEWEST_MISPLACED = 10


class Kind(Enum):
    MISPLACED = "Misplaced?"
    WEAK_EDGE = "Weak edge"
    CONFLICT = "Conflict"
    ONLY_CHILD = "Same type?"
    TOO_SMALL = "Too small"
    MISLABELLED = "Mislabelled?"
    NOVEL = "Novel group"
    ONTOLOGY = "Ontology"


@dataclass(frozen=True, eq=False)
class Doubt:
    kind: Kind
    node: int
    # From 0 to 1; the highest is shown first.
    weight: float
    subject: str
    reason: str
    # The node to move to, merge into or relabel as, where there is an obvious one.
    remedy: int | None = None
    cells: edits.Cells = field(default_factory=dict)
    # What the doubt is about, beyond its kind and node.
    about: tuple[object, ...] = ()

    @property
    def key(self) -> str:
        return hashlib.sha256(repr((self.kind.name, self.about)).encode()).hexdigest()[:12]


def doubts(project: Project, ontology: Ontology) -> list[Doubt]:
    tree = project.tree
    found = (
        *_edges(project),
        *_small_types(project),
        *_mislabelled(project),
        *_novel_groups(project),
        *_against_ontology(tree, ontology),
    )
    standing = (doubt for doubt in found if doubt.key not in tree[doubt.node].dismissed)
    return sorted(standing, key=lambda doubt: -doubt.weight)


def let_stand(project: Project, doubt: Doubt) -> Project:
    if doubt.kind in (Kind.MISPLACED, Kind.WEAK_EDGE, Kind.CONFLICT, Kind.ONLY_CHILD):
        project = edits.accept(project, [doubt.node])
    return edits.dismiss(project, doubt.node, doubt.key)


def _edges(project: Project) -> Iterator[Doubt]:
    tree, agreement = project.tree, Agreement(project)
    # What is below a misplaced node is wrong with it, and moving that one mends them all.
    astray: set[int | None] = set()
    for node in (tree[below] for below in tree.subtree() if below != ROOT):
        # A person's edge is doubted only if the cells speak against it, as after a slip.
        each = [None if node.parent in astray else _misplaced(tree, node, agreement)]
        if each[0] or node.parent in astray:
            astray.add(node.id)
        if not node.curated:
            each += _weak(tree, node), _conflict(tree, node), _only_child(tree, node)
        yield from sorted(filter(None, each), key=lambda doubt: -doubt.weight)[:1]


def _misplaced(tree: Tree, node: Node, agreement: Agreement) -> Doubt | None:
    opinions, line = agreement.opinions(node.id), {*tree.path(node.id), *tree.subtree(node.id)}
    shares = [opinion.in_line for opinion in opinions if opinion.in_line is not None]
    if not shares or (in_line := fmean(shares)) >= WEAK_SHARE:
        return None
    paths = {x: tree.path(tree.node_of[x.taken_for]) for x in opinions if x.share >= WEAK_SHARE}
    homes = {path[-1] for x, path in paths.items() if x.in_line is not None} - line
    # A dataset that lacks the present branch cannot speak against it, but can narrow a new home.
    telling = [x for x in paths if x.cells >= FEWEST_MISPLACED]
    against = [x for x in telling if homes.intersection(paths[x])]
    if not against:
        return None
    best = max(against, key=lambda x: (x.share >= WEAK_SUPPORT, len(paths[x]), x.share))
    reason = (
        f"{best.taken_for.dataset} takes {best.share:.0%} of its cells in {best.of.dataset} "
        f'({best.cells:,}) for "{best.taken_for.text}", in another branch.'
    )
    weight, home = best.share - in_line / 4, paths[best][-1]
    return Doubt(Kind.MISPLACED, node.id, weight, node.name, reason, home, about=(node.parent,))


def _only_child(tree: Tree, node: Node) -> Doubt | None:
    if not is_only_subtype(tree, node.id):
        return None
    parent = tree[node.parent or ROOT]
    share = node.evidence.share_of_parent if node.evidence else None
    holding = "" if share is None else f", and matches {share:.0%} of it"
    reason = f'It is the only subtype of "{parent.name}"{holding}.'
    weight = 0.5 + 0.1 * (share or 0)
    return Doubt(Kind.ONLY_CHILD, node.id, weight, node.name, reason, parent.id)


def is_only_subtype(tree: Tree, node: int) -> bool:
    """Matching put it alone below a labelled type, so the two may be one type under two names."""
    parent = tree[tree[node].parent or ROOT]
    alone = tree.children(parent.id) == (node,) and parent.id != ROOT
    return alone and bool(parent.labels and tree[node].evidence and not tree[node].curated)


def _weak(tree: Tree, node: Node) -> Doubt | None:
    if not node.evidence or node.evidence.support >= WEAK_SUPPORT:
        return None
    support, other = node.evidence.support, runner_up(tree, node.id)
    parent = tree[node.parent or ROOT].name
    reason = f'Its place under "{parent}" held in {support:.0%} of resamples.'
    return Doubt(Kind.WEAK_EDGE, node.id, 1 - support * 0.8, node.name, reason, other)


def _conflict(tree: Tree, node: Node) -> Doubt | None:
    labels = [x for x in (node.evidence.conflicts if node.evidence else ()) if x in tree.node_of]
    if not labels:
        return None
    others = ", ".join(f'"{label.text}" of {label.dataset}' for label in labels)
    reason = f"It partly overlaps {others}, which no tree can show."
    return Doubt(Kind.CONFLICT, node.id, 0.5, node.name, reason, runner_up(tree, node.id))


def runner_up(tree: Tree, node: int) -> int | None:
    """The next best parent, if the node could still move there."""
    evidence = tree[node].evidence
    other = evidence.runner_up if evidence else None
    if other is None or other not in tree or other == tree[node].parent:
        return None
    return None if edits.why_not_move(tree, [node], other) else other


def _small_types(project: Project) -> Iterator[Doubt]:
    tree, own = project.tree, np.zeros(project.tree.next_id, np.int64)
    for label, size in label_sizes(project).items():
        own[tree.node_of[label]] += size
    sizes = summed_upwards(tree, own)
    for node in tree.nodes:
        if (size := sizes[node.id]) < FEWEST_TO_LEARN and node.id != ROOT:
            reason = (
                f"It has {size} labelled cells, and about {FEWEST_TO_LEARN} are needed to learn it."
                if size
                else "It has no labelled cells, so no cell will be given this type."
            )
            weight = 0.45 - 0.3 * size / FEWEST_TO_LEARN
            yield Doubt(Kind.TOO_SMALL, node.id, weight, node.name, reason, node.parent or None)


def _mislabelled(project: Project) -> Iterator[Doubt]:
    tree = project.tree
    for name, labels in project.labels.items():
        annotation = project.annotations.get(name)
        if annotation is None or annotation.mislabelled_as is None:
            continue
        own, elsewhere = project.labelled_nodes(name), annotation.mislabelled_as
        flagged = np.flatnonzero((elsewhere != NO_NODE) & (own != NO_NODE))
        pairs = np.column_stack([labels.codes[flagged], elsewhere[flagged]])
        kinds, kind_of, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        for kind in np.flatnonzero(sizes >= FEWEST_MISLABELLED):
            (code, other), cells = kinds[kind].tolist(), flagged[kind_of == kind]
            node, text = int(own[cells[0]]), labels.values[code]
            # An edit since then may have brought the two into line.
            if other not in tree or other in tree.path(node) or node in tree.path(other):
                continue
            share = len(cells) / labels.sizes[code]
            yield Doubt(
                Kind.MISLABELLED,
                node,
                0.3 + 0.6 * share,
                f"{text} in {name}",
                f'{len(cells):,} of these cells ({share:.0%}) look like "{tree[other].name}".',
                other,
                {name: cells},
                (name, text, other),
            )


def _novel_groups(project: Project) -> Iterator[Doubt]:
    tree = project.tree
    # After a rebuild, a sample's cells are nowhere until it is updated.
    for name in filter(project.embeddings.__contains__, project.annotations):
        annotation = project.annotations[name]
        for index, group in enumerate(annotation.novel_groups):
            cells = edits.novel_cells(project, name, index)
            labels = project.labels.get(name)
            if not len(cells) or (labels and np.mean(labels.codes[cells] != MISSING) > 0.5):
                continue
            nearest = group.nearest_node if group.nearest_node in tree else ROOT
            genes = f" High in {', '.join(group.genes[:4])}." if group.genes else ""
            yield Doubt(
                Kind.NOVEL,
                nearest,
                0.4 + 0.5 * len(cells) / (len(cells) + 50),
                f"Group {index + 1} in {name}",
                f'{len(cells):,} unknown cells, nearest "{tree[nearest].name}".{genes}',
                None,
                {name: cells},
                (name, sorted(group.genes[:3]) or index),
            )


def _against_ontology(tree: Tree, ontology: Ontology) -> Iterator[Doubt]:
    for node, above in ontology.contradictions(tree):
        term, kind = (ontology[str(tree[n].ontology_term)] for n in (node, above))
        reason = f'In the Cell Ontology, "{term.name}" is not a kind of "{kind.name}".'
        yield Doubt(Kind.ONTOLOGY, node, 0.7, tree[node].name, reason, about=(term.id, kind.id))
