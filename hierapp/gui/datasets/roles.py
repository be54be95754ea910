"""What part each dataset plays in the project, and so what can be done with it next."""

from __future__ import annotations

from dataclasses import replace

from hierapp.model import edits
from hierapp.model.dataset import Dataset
from hierapp.model.project import Project


def in_reference(project: Project) -> list[str]:
    """A sample that only lends a few cells as examples of a type is not counted."""
    return [
        name
        for name, dataset in project.datasets.items()
        if name in project.labels and (dataset.label_column or name not in project.annotations)
    ]


def buildable(project: Project) -> list[str]:
    return [name for name, dataset in project.datasets.items() if dataset.label_column]


def addable(project: Project) -> list[str]:
    return [name for name in annotatable(project) if project.datasets[name].label_column]


def annotatable(project: Project) -> list[str]:
    members = in_reference(project)
    return [name for name in project.datasets if project.reference and name not in members]


def out_of_date(project: Project) -> list[str]:
    return [name for name in project.datasets if project.is_out_of_date(name)]


def with_columns(project: Project, dataset: Dataset) -> Project:
    """Replaces a dataset by one with other columns chosen, dropping what came of the old ones."""
    name, old = dataset.name, project.datasets[dataset.name]
    datasets = {**project.datasets, name: dataset}
    if dataset.batch_column != old.batch_column or name in in_reference(project):
        project = edits.remove_dataset(project, name)
    return replace(project, datasets=datasets)
