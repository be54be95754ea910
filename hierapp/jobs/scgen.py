"""scGen's last step, which needs the tree."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hierapp.model.project import Project
from hierapp.science.alignment import aligned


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
