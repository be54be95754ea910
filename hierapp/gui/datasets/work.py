"""What the datasets' commands do. A job is imported only when it runs, on the engine's thread."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hierapp.model import edits, roles
from hierapp.model.progress import Progress
from hierapp.model.project import Project
from hierapp.model.tree import NO_NODE


def build(project: Project, names: list[str], settings: Any, progress: Progress) -> Project:
    import hierapp.jobs.build

    return keeping_examples(
        partial(hierapp.jobs.build.build, project, names, settings), project, names, progress
    )


def keeping_examples(
    found: Callable[[Progress], Project], project: Project, names: list[str], progress: Progress
) -> Project:
    """Samples that the new reference is not built from still lend their cells to their types."""
    from hierapp.jobs.embedding import map_query

    lenders = [name for name in roles.lending(project) if name not in names]
    share = 0.8 if lenders else 1
    built = found(progress.part(0, share))
    reference = built.require_reference()
    for name, part in progress.part(share, 1).split(lenders):
        embedding = map_query(reference, built.datasets[name], None, reference.settings.seed, part)
        built = replace(built, embeddings={**built.embeddings, name: embedding})
        nodes = project.labelled_nodes(name)
        for node in np.unique(nodes[nodes != NO_NODE]).tolist():
            built = edits.relabel_cells(built, {name: np.flatnonzero(nodes == node)}, node)
    return built


def extend(project: Project, names: list[str], settings: Any, progress: Progress) -> Project:
    import hierapp.jobs.extend

    return hierapp.jobs.extend.extend(project, names, settings, progress)


def annotate(project: Project, names: list[str], settings: Any, progress: Progress) -> Project:
    import hierapp.jobs.annotate

    return hierapp.jobs.annotate.annotate(project, names, settings, progress)


def refine(project: Project, names: list[str], settings: Any, progress: Progress) -> Project:
    import hierapp.jobs.refine

    return hierapp.jobs.refine.refine(project, names, settings, progress)


def update(names: Collection[str], project: Project, progress: Progress) -> Project:
    """Each annotation keeps its own settings and thresholds."""
    due = [name for name in roles.out_of_date(project) if name in names]
    stale = {name: project.annotations[name] for name in due if name in project.annotations}
    members = roles.in_reference(project)
    if remade := [name for name in due if name in members and roles.has_new_columns(project, name)]:
        reference, part = project.require_reference(), progress.part(0, 0.7 if stale else 1)
        job = build if remade == members and not reference.origin else extend
        project, progress = job(project, remade, reference.settings, part), progress.part(0.7, 1)
    for kept, part in progress.split(dict.fromkeys(old.settings for old in stale.values())):
        alike = [name for name, old in stale.items() if old.settings == kept]
        project = annotate(project, alike, kept, part)
    fresh = {
        name: replace(project.annotations[name], novel_above=old.novel_above)
        for name, old in stale.items()
    }
    return replace(project, annotations={**project.annotations, **fresh}) if fresh else project


def remove_sample(name: str, sample: str, project: Project, progress: Progress) -> Project:
    import hierapp.jobs.removal

    return hierapp.jobs.removal.remove_sample(project, name, sample, progress)
