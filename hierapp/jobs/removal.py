"""Remove a sample, and with it its share in what is kept of its dataset's expression."""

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
    dataset, embedding = project.datasets.get(name), project.embeddings.get(name)
    if not (dataset and dataset.counts and embedding):
        return project
    seed = project.reference.settings.seed if project.reference else 0
    groups = embedding.summary.groups
    summary = summarise(dataset.counts, groups, seed, progress.part(0.5, 1), dataset.genes)
    return replace(
        project, embeddings={**project.embeddings, name: replace(embedding, summary=summary)}
    )
