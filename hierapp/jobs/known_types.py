"""The types that a cell can be given, as the tree and the labels now stand."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hierapp.jobs.sampling import verdicts
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress
from hierapp.model.project import Project
from hierapp.model.tree import NO_NODE, ROOT, Tree
from hierapp.science.classifying.paths import below
from hierapp.science.classifying.pooling import Source, pooled
from hierapp.science.classifying.profiles import Profiles, profiles_of
from hierapp.science.classifying.sample import panel_for
from hierapp.science.expression import even_sample
from hierapp.science.structure import k_means

EXAMINED_CELLS = 3000
# A parent is a type of its own if this many of its cells, and this share, fit none of its children.
FEWEST_UNCOVERED = 10
SMALLEST_UNCOVERED_SHARE = 0.1
# A cluster fits none if it is this far from its batch's own cells of the nearest.
UNCOVERED_DISTANCE = 0.65
# If the typical cell is this novel, the parent has little to do with its children.
UNRELATED_NOVELTY = 1.3


@dataclass(frozen=True, eq=False)
class KnownTypes:
    """Every node with labels and none below it, and each parent that its children do not cover."""

    nodes: list[int]
    profiles: Profiles
    # For each reference dataset, the node that each cell is an example of, or NO_NODE.
    examples: Mapping[str, np.ndarray]


def own_examples(project: Project) -> tuple[dict[str, np.ndarray], set[int]]:
    """The examples that the labels alone give, and the labelled nodes with labels below them."""
    tree = project.tree
    holders = {node.id for node in tree.nodes if node.labels and node.id != ROOT}
    parents = holders & {above for node in holders for above in tree.path(node)[:-1]}
    if not holders:
        raise UserError("No type in the tree has any cells. Build the reference again, or undo.")
    # Where every dataset with labels below a parent has one on it too, they told the two apart.
    divided: set[int] = set()
    for name in project.labels:
        used = {node for label, node in tree.node_of.items() if label.dataset == name}
        divided |= {above for node in used for above in tree.path(node)[:-1]} - used
    types = list(holders - divided)
    labelled = {name: project.labelled_nodes(name) for name in project.labels}
    return {n: np.where(np.isin(at, types), at, NO_NODE) for n, at in labelled.items()}, parents


def known_types(project: Project, seed: int, progress: Progress) -> KnownTypes:
    tree, (examples, parents) = project.tree, own_examples(project)
    labelled = {name: project.labelled_nodes(name) for name in project.labels}
    rests = {name: _rest(project, name) for name in examples}
    known = _pooled(project, examples, rests)
    # Datasets with finer parents go first, so that cells are left over at the finest one.
    depth = {node: len(tree.path(node)) for node in parents}
    coarse = {
        name: set(np.unique(nodes[examples[name] == NO_NODE]).tolist()) & parents
        for name, nodes in labelled.items()
    }
    order = sorted(
        filter(coarse.get, coarse), key=lambda name: -max(map(depth.__getitem__, coarse[name]))
    )
    for name, part in progress.split(order):
        sorted_out = _sorted_out(project, name, known, coarse[name], seed, part)
        if np.any(sorted_out != NO_NODE):
            examples[name] = np.where(sorted_out == NO_NODE, examples[name], sorted_out)
            known = _pooled(project, examples, rests)
    return known


def given_nodes(project: Project, name: str) -> np.ndarray:
    """The node of each cell's label, or NO_NODE, in any dataset."""
    if name in project.labels:
        return project.labelled_nodes(name)
    return np.full(project.datasets[name].n_cells, NO_NODE)


def allowed_types(tree: Tree, types: Sequence[int]) -> np.ndarray:
    """Nodes x types: is the type at or below the node? At NO_NODE, any is allowed."""
    allowed = below(tree, types).T
    allowed[NO_NODE] = True
    return allowed


def _pooled(
    project: Project, examples: Mapping[str, np.ndarray], rests: Mapping[str, Profiles | None]
) -> KnownTypes:
    own = {name: np.unique(nodes[nodes != NO_NODE]) for name, nodes in examples.items()}
    nodes = np.unique(np.concatenate(list(own.values())))
    sources = []
    for name in sorted(own, key=lambda name: -len(own[name])):
        if len(own[name]):
            types = np.searchsorted(own[name], examples[name])
            types[examples[name] == NO_NODE] = -1
            profiles = profiles_of(project.datasets[name].genes, project.embeddings[name], types)
            sources.append(Source(profiles, np.searchsorted(nodes, own[name]), rests[name]))
    return KnownTypes(nodes.tolist(), pooled(sources), examples)


def _rest(project: Project, name: str) -> Profiles | None:
    """The other cells of a sample in which a person has made a type of a few."""
    embedding, unlabelled = project.embeddings[name], project.labelled_nodes(name) == NO_NODE
    if unlabelled.mean() < 0.5:
        return None
    random, cells = np.random.default_rng(0), np.flatnonzero(unlabelled)
    cells = random.permutation(cells)[:EXAMINED_CELLS]
    clusters = np.full(len(unlabelled), -1)
    clusters[cells] = k_means(embedding.latent[cells], int(len(cells) ** 0.5 / 2) + 1, random)
    return profiles_of(project.datasets[name].genes, embedding, clusters)


def _sorted_out(
    project: Project, name: str, known: KnownTypes, parents: set[int], seed: int, progress: Progress
) -> np.ndarray:
    """The types of cells labelled as one of `parents` that the types below it do not cover.

    Cells like none of those types become examples of the parent itself. The rest become examples
    of the type that they are like, or the parent would win them all by being from their dataset.
    """
    dataset, embedding = project.datasets[name], project.embeddings[name]
    nodes = project.labelled_nodes(name)
    examined = even_sample(nodes, EXAMINED_CELLS, np.random.default_rng(seed))
    panel = panel_for(known.profiles, dataset.genes, embedding.summary)
    likeliest, (distance, novelty) = np.full(len(nodes), NO_NODE), np.zeros((2, len(nodes)))
    allowed = allowed_types(project.tree, known.nodes)
    # Summaries alone, so that a reference gives the same answers once its counts are gone.
    for cells, sample, prediction in verdicts(
        None, embedding, panel, examined, seed, progress, lambda lot: allowed[nodes[lot]]
    ):
        chances = np.where(allowed[nodes[cells]], prediction.chances, -1)
        likeliest[cells] = np.take(known.nodes, chances.argmax(axis=1))
        distance[cells] = prediction.clusters.distance[sample.clusters]
        novelty[cells] = prediction.novelty
    types = np.full(len(nodes), NO_NODE)
    for parent in parents:
        members = examined[nodes[examined] == parent]
        unlike = distance[members] > UNCOVERED_DISTANCE
        # A person who gives a type one child means it to be more than that child.
        first, *others = set(project.tree.subtree(parent)).intersection(known.nodes)
        only_child = not others and project.tree[first].curated
        if unlike.sum() >= max(FEWEST_UNCOVERED, SMALLEST_UNCOVERED_SHARE * len(members)):
            types[members] = np.where(unlike, parent, likeliest[members])
        elif only_child or np.median(novelty[members]) > UNRELATED_NOVELTY:
            types[members] = parent
    return types
