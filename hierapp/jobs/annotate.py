"""Annotate: give each cell a type, or say that it is unsure or novel.

A cell that has a label in the reference is refined: it stays at or below that label's node.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from hierapp.jobs.by_latent import annotations_by_latent
from hierapp.jobs.classifiers import annotations_of
from hierapp.jobs.embedding import map_query
from hierapp.jobs.known_types import known_types
from hierapp.jobs.room import LABELLING, MAPPING_AND_LABELLING, require_room
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress
from hierapp.model.project import Project
from hierapp.model.reference import AtlasLatent, Columns
from hierapp.model.scplan import why_unavailable
from hierapp.model.settings import AnnotateSettings


def annotate(
    project: Project, names: Sequence[str], settings: AnnotateSettings, progress: Progress = SILENT
) -> Project:
    """A dataset that was mapped before is not mapped again, so following an edit is quick."""
    reference = project.require_reference()
    if settings.method == "scplan" and (reason := why_unavailable(project)):
        raise UserError(reason)
    unmapped = [name for name in names if _needs_mapping(project, name)]
    trains = unmapped or settings.method == "scplan"
    require_room(project, names, MAPPING_AND_LABELLING if trains else LABELLING)
    mapped = (0.25 if settings.method == "scplan" else 0.6) if unmapped else 0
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
    if isinstance(reference, AtlasLatent):
        annotations = annotations_by_latent(project, names, settings, labelling)
        return replace(project, annotations={**project.annotations, **annotations})
    known = known_types(project, settings.seed, labelling.part(0, 0.1))
    annotations = annotations_of(project, names, known, settings, labelling.part(0.1, 1))
    return replace(project, annotations={**project.annotations, **annotations})


def _needs_mapping(project: Project, name: str) -> bool:
    """A dataset whose own labels are in the reference never moves."""
    if name not in project.embeddings:
        return True
    then, now = project.embeddings[name].columns, Columns.of(project.datasets[name])
    return then.batches != now.batches and not then.labels
