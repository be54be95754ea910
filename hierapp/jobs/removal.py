"""Remove cells, and with them their share in what is kept of their dataset's expression."""

from __future__ import annotations

from dataclasses import replace

from hierapp.model import edits
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress
from hierapp.model.project import Project
from hierapp.science.summaries import summarise


def remove_sample(project: Project, name: str, sample: str, progress: Progress = SILENT) -> Project:
    if name not in project.datasets:
        raise UserError(f"{name} has already been removed, with all its samples.")
    project = edits.remove_sample(project, name, sample, progress.part(0, 0.5))
    return _summarised_again(project, name, progress.part(0.5, 1))


def remove_cells(project: Project, cells: edits.Cells, progress: Progress = SILENT) -> Project:
    project = edits.remove_cells(project, cells, progress.part(0, 0.5))
    for name, part in progress.part(0.5, 1).split([n for n in cells if len(cells[n])]):
        project = _summarised_again(project, name, part)
    return project


def _summarised_again(project: Project, name: str, progress: Progress) -> Project:
    dataset, embedding = project.datasets.get(name), project.embeddings.get(name)
    if not (dataset and dataset.counts and embedding):
        return project
    seed = project.reference.settings.seed if project.reference else 0
    groups = embedding.summary.groups
    summary = summarise(dataset.counts, groups, seed, progress, dataset.genes)
    return replace(
        project, embeddings={**project.embeddings, name: replace(embedding, summary=summary)}
    )
