"""Run scPLAN on a project: the reference and a sample together, or the reference alone."""

from __future__ import annotations

import numpy as np

from hierapp.model.project import Project


def why_unavailable(project: Project) -> str | None:
    """The reason that scPLAN cannot run on this reference, or None if it can."""
    missing = [name for name in project.labels if project.datasets[name].counts is None]
    if not missing:
        return None
    return (
        "scPLAN trains on the reference's counts, and this project does not hold those of "
        f"{', '.join(missing)}. Choose another classifier, or use the project it was built in."
    )


def joint_latent(project: Project, name: str) -> dict[str, np.ndarray]:
    """The latent in which scPLAN annotated a dataset, for it and those it was trained with."""
    joint = project.annotations[name].joint_latent or {}
    return {
        other: joint[other]
        for other, dataset in project.datasets.items()
        if other in joint and len(joint[other]) == dataset.n_cells
    }
