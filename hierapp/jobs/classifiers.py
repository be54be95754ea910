"""Run the chosen classifier over some datasets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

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


def annotations_of(
    project: Project,
    names: Sequence[str],
    known: KnownTypes,
    settings: AnnotateSettings,
    progress: Progress,
) -> dict[str, Annotation]:
    trained = {}
    if settings.method == "scplan":
        trained = scplan.run(project, names, known, settings.seed, progress.part(0, 0.85))
        progress = progress.part(0.85, 1)
    return {
        name: _annotation_of(project, name, known, settings, trained.get(name), part)
        for name, part in progress.split(names)
    }


def _annotation_of(
    project: Project,
    name: str,
    known: KnownTypes,
    settings: AnnotateSettings,
    trained: scplan.Result | None,
    progress: Progress,
) -> Annotation:
    """Whatever the classifier, the genes describe novel groups and point out wrong labels."""
    given = given_nodes(project, name)
    share = 1 if trained or settings.method == "combined" else 0.3
    calls, elsewhere, empty, clusters = _by_genes(
        project, name, known, given, settings.seed, progress.part(0, share)
    )
    if trained:
        calls = trained.calls
    elif settings.method != "combined":
        latent, examples = project.embeddings[name].latent, _examples(project, known)
        calls = treearches.classify(
            project.tree, examples, latent, given, settings, progress.part(share, 1)
        )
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
        joint_latent=trained.joint_latent if trained else None,
    )


def _by_genes(
    project: Project, name: str, known: KnownTypes, given: np.ndarray, seed: int, progress: Progress
) -> tuple[Calls, np.ndarray, np.ndarray, Clusters]:
    """The combined classifier's calls, where mislabelled cells belong, the empty, and clusters."""
    dataset, embedding = project.datasets[name], project.embeddings[name]
    panel = panel_for(known.profiles, dataset.genes, embedding.summary)
    clusters = Clusters([dataset.gene_names[column] for column in panel.columns])
    elsewhere = np.full(dataset.n_cells, NO_NODE, np.int32)
    empty = np.zeros(dataset.n_cells, bool)
    lots, parts = [], []

    def allowed(cells: np.ndarray) -> np.ndarray:
        return allowed_types(project, known, given[cells])

    for cells, sample, prediction in verdicts(
        dataset.counts, embedding, panel, np.arange(len(given)), seed, progress, allowed
    ):
        chances = prediction.chances * allowed(cells)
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
    return calls, elsewhere, empty, clusters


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
