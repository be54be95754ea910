"""Run the chosen classifier over some datasets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hierapp.jobs import scplan
from hierapp.jobs.known_types import KnownTypes, allowed_types, given_nodes
from hierapp.jobs.sampling import verdicts
from hierapp.model.annotation import Annotation
from hierapp.model.progress import Progress
from hierapp.model.project import Project
from hierapp.model.settings import AnnotateSettings
from hierapp.model.tree import NO_NODE
from hierapp.science.classifying import treearches
from hierapp.science.classifying.novel_groups import Clusters
from hierapp.science.classifying.paths import Calls, descend, held_to_labels
from hierapp.science.classifying.sample import panel_for

# A labelled cell is probably mislabelled if its label's subtree has less than this chance.
MISLABELLED_BELOW = 0.05


class _ByGenes(NamedTuple):
    """What the combined classifier says of a dataset."""

    calls: Calls
    # Where each mislabelled cell belongs, or NO_NODE.
    elsewhere: np.ndarray
    empty: np.ndarray
    clusters: Clusters


def annotations_of(
    project: Project,
    names: Sequence[str],
    known: KnownTypes,
    settings: AnnotateSettings,
    progress: Progress,
) -> dict[str, Annotation]:
    """Whatever the classifier, the genes describe novel groups and point out wrong labels."""
    share = 1 if settings.method == "combined" else 0.2
    by_genes = {
        name: _by_genes(project, name, known, settings.seed, part)
        for name, part in progress.part(0, share).split(names)
    }
    calls, joint = {name: said.calls for name, said in by_genes.items()}, {}
    if settings.method == "scplan":
        results = scplan.run(project, calls, known, settings.seed, progress.part(share, 1))
        for name, result in results.items():
            calls[name], joint[name] = result
    elif settings.method != "combined":
        examples = _examples(project, known)
        for name, part in progress.part(share, 1).split(names):
            latent, given = project.embeddings[name].latent, given_nodes(project, name)
            calls[name] = treearches.classify(project.tree, examples, latent, given, settings, part)
    return {
        name: _annotation_of(project, name, calls[name], by_genes[name], settings, joint.get(name))
        for name in names
    }


def _annotation_of(
    project: Project,
    name: str,
    calls: Calls,
    by_genes: _ByGenes,
    settings: AnnotateSettings,
    joint_latent: Mapping[str, np.ndarray] | None,
) -> Annotation:
    given, (_, elsewhere, empty, clusters) = given_nodes(project, name), by_genes
    # A cell without a count says nothing of its type.
    calls.chances[empty, 1:] = calls.confidence[empty] = calls.novelty[empty] = 0
    elsewhere[empty] = NO_NODE
    calls = held_to_labels(calls, given, elsewhere != NO_NODE)
    draft = Annotation(*calls, given, (), settings, project.basis)
    groups, novel_groups = clusters.novel_groups(calls.novelty > 1, draft.best_leaf)
    return replace(
        draft,
        groups=groups,
        novel_groups=novel_groups,
        mislabelled_as=elsewhere if name in project.labels else None,
        joint_latent=joint_latent,
    )


def _by_genes(
    project: Project, name: str, known: KnownTypes, seed: int, progress: Progress
) -> _ByGenes:
    dataset, embedding = project.datasets[name], project.embeddings[name]
    given = given_nodes(project, name)
    panel = panel_for(known.profiles, dataset.genes, embedding.summary)
    clusters = Clusters([dataset.gene_names[column] for column in panel.columns])
    elsewhere = np.full(dataset.n_cells, NO_NODE, np.int32)
    empty = np.zeros(dataset.n_cells, bool)
    lots, parts = [], []
    every, allowed = np.arange(len(given)), allowed_types(project.tree, known.nodes)
    for cells, sample, prediction in verdicts(
        dataset.counts, embedding, panel, every, seed, progress, lambda lot: allowed[given[lot]]
    ):
        chances = prediction.chances * allowed[given[cells]]
        inside = chances.sum(axis=1)
        misplaced = inside < MISLABELLED_BELOW
        likeliest = prediction.chances[misplaced].argmax(axis=1)
        elsewhere[cells[misplaced]] = np.take(known.nodes, likeliest)
        chances /= np.where(misplaced, 1, inside)[:, None]
        empty[cells] = ~sample.logged.any(axis=1)
        lots.append(cells)
        parts.append(descend(project.tree, known.nodes, chances, prediction.novelty))
        clusters.add(cells, sample.clusters, prediction.clusters.excess)
    order = np.argsort(np.concatenate(lots))
    calls = Calls(*(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)))
    return _ByGenes(calls, elsewhere, empty, clusters)


def _examples(project: Project, known: KnownTypes) -> treearches.Examples:
    latent, nodes, typed = (
        np.concatenate([part(name) for name in known.examples])
        for part in (
            lambda name: project.embeddings[name].latent,
            project.labelled_nodes,
            known.examples.__getitem__,
        )
    )
    labelled = nodes != NO_NODE
    return treearches.Examples(latent[labelled], nodes[labelled], (typed != nodes)[labelled])
