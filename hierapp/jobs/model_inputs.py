"""What scANVI, totalVI and scGen need of a dataset beyond its counts and batches."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hierapp.model.categories import MISSING, Categories
from hierapp.model.columns import plain
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.project import Project
from hierapp.model.reference import Reference
from hierapp.model.settings import BuildSettings
from hierapp.science.alignment import aligned
from hierapp.science.expression import by_first_cell


def numbered_labels(
    labels: Categories, first: int, settings: BuildSettings
) -> dict[str, np.ndarray]:
    if settings.model != "scanvi":
        return {}
    table = np.tile([MISSING, first, first + len(labels.values) - 1], (len(labels), 1))
    labelled = labels.codes != MISSING
    table[labelled, 0] = first + by_first_cell(labels.codes[labelled])
    return {"labels": table}


def antibodies_for(datasets: Sequence[Dataset], settings: BuildSettings) -> tuple[str, ...]:
    if settings.model != "totalvi":
        return ()
    names = {_identity(name) for dataset in datasets for name in dataset.antibodies}
    if not names:
        raise UserError(
            "totalVI needs antibody counts, and none of these datasets has any. "
            "Add a CITE-seq dataset, or choose scVI."
        )
    return tuple(sorted(names))


def antibody_counts(dataset: Dataset, antibodies: Sequence[str]) -> dict[str, np.ndarray]:
    if not antibodies:
        return {}
    measured = {_identity(name): counts for name, counts in dataset.antibodies.items()}
    missing = np.full(dataset.n_cells, np.nan)
    table = np.stack([measured.get(name, missing) for name in antibodies], axis=1)
    return {"antibodies": table.clip(min=0).astype(np.float32)}


def check_mappable(reference: Reference, dataset: Dataset, labels: Categories | None) -> None:
    if reference.settings.model == "scgen" and labels is None:
        raise UserError(
            f"This reference was built with scGen, which needs labels to line batches up, so it "
            f"cannot annotate {dataset.name}. Build it again with scVI, or add a labelled dataset."
        )


def lined_up(project: Project, added: Collection[str]) -> Project:
    """With scGen, moves the `added` datasets' types onto those that came before."""
    if project.require_reference().settings.model != "scgen":
        return project
    places: dict[int, np.ndarray] = {}
    embeddings = dict(project.embeddings)
    for name in sorted(project.labels, key=added.__contains__):
        embedding, nodes = embeddings[name], project.labelled_nodes(name)
        if name in added:
            batches = project.datasets[name].batches()
            embedding = replace(embedding, latent=aligned(embedding.latent, nodes, batches, places))
            embeddings[name] = embedding
        for node in set(np.unique(nodes[nodes >= 0]).tolist()) - places.keys():
            places[node] = embedding.latent[nodes == node].mean(axis=0)
    return replace(project, embeddings=embeddings)


def _identity(antibody: str) -> str:
    """So that "CD8a_TotalSeqB", "ADT-CD8A" and "CD8a" are one antibody."""
    return plain(antibody).partition("totalseq")[0].removeprefix("adt").removesuffix("adt")
