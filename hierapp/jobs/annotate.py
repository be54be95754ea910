"""Annotate: give each cell a type, or say that it is unsure or novel.

A cell that has a label in the reference is refined: it stays at or below that label's node.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hierapp.jobs.embedding import map_query
from hierapp.jobs.known_types import KnownTypes, allowed_types, known_types
from hierapp.jobs.sampling import samples
from hierapp.model.annotation import Annotation
from hierapp.model.progress import SILENT, Progress
from hierapp.model.project import Project
from hierapp.model.reference import Columns
from hierapp.model.settings import AnnotateSettings
from hierapp.model.tree import NO_NODE
from hierapp.science.classifying.combined import predict
from hierapp.science.classifying.novel_groups import Suspects
from hierapp.science.classifying.paths import descend, routes
from hierapp.science.classifying.sample import panel_for

# A labelled cell is probably mislabelled if its label's subtree has less than this chance.
MISLABELLED_BELOW = 0.02


def annotate(
    project: Project, names: Sequence[str], settings: AnnotateSettings, progress: Progress = SILENT
) -> Project:
    """A dataset that was mapped before is not mapped again, so following an edit is quick."""
    reference = project.require_reference()
    unmapped = [name for name in names if _needs_mapping(project, name)]
    mapped = 0.6 if unmapped else 0
    embeddings = {
        name: map_query(reference, project.datasets[name], None, settings.seed, part)
        for name, part in progress.part(0, mapped).split(unmapped)
    }
    project = replace(
        project,
        embeddings={**project.embeddings, **embeddings},
        layouts={name: kept for name, kept in project.layouts.items() if name not in embeddings},
    )
    labelling = progress.part(mapped, 1, "Labelling cells")
    known = known_types(project, settings.seed, labelling.part(0, 0.3))
    annotations = {
        name: _annotation(project, name, known, settings, part)
        for name, part in labelling.part(0.3, 1).split(names)
    }
    return replace(project, annotations={**project.annotations, **annotations})


def _needs_mapping(project: Project, name: str) -> bool:
    if name not in project.embeddings:
        return True
    rebatched = (
        project.embeddings[name].columns.batches != Columns.of(project.datasets[name]).batches
    )
    return rebatched and name not in project.labels


def _annotation(
    project: Project, name: str, known: KnownTypes, settings: AnnotateSettings, progress: Progress
) -> Annotation:
    dataset, embedding, tree = project.datasets[name], project.embeddings[name], project.tree
    n_cells, types = dataset.n_cells, np.array(known.nodes)
    given = project.labelled_nodes(name) if name in project.labels else np.full(n_cells, NO_NODE)
    paths = np.empty((n_cells, routes(tree, known.nodes).shape[1]), np.int32)
    along = np.empty(paths.shape, np.float32)
    confidence, novelty = np.empty((2, n_cells), np.float32)
    elsewhere = np.full(n_cells, NO_NODE, np.int32)
    suspects = Suspects()
    panel = panel_for(known.profiles, dataset.genes, embedding.summary)
    everyone = np.arange(n_cells)
    for cells, sample in samples(dataset, embedding, panel, everyone, settings.seed, progress):
        allowed = allowed_types(project, known, given[cells])
        prediction = predict(panel.profiles, sample, allowed)
        chances = (prediction.chances + 1e-300) * allowed
        inside = chances.sum(axis=1)
        chances /= inside[:, None]
        paths[cells], along[cells] = descend(tree, known.nodes, chances)
        confidence[cells], novelty[cells] = chances.max(axis=1), prediction.novelty
        misplaced = inside < MISLABELLED_BELOW
        elsewhere[cells[misplaced]] = types[prediction.chances[misplaced].argmax(axis=1)]
        suspects.add(cells, sample.clusters, prediction)

    gene_names = [dataset.gene_names[column] for column in panel.columns]
    draft = Annotation(paths, along, confidence, novelty, given, (), settings, project.basis)
    groups, novel_groups = suspects.grouped(draft.best_leaf, gene_names)
    mislabelled_as = elsewhere if name in project.labels else None
    return replace(draft, groups=groups, novel_groups=novel_groups, mislabelled_as=mislabelled_as)
