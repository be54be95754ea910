"""What building learns, and what it keeps of each dataset so that counts are not needed again."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hierapp.model.dataset import Dataset
from hierapp.model.settings import BuildSettings
from hierapp.model.tree import Label


@dataclass(frozen=True, eq=False)
class Reference:
    """The trained network. Adding or annotating a dataset never changes it."""

    # A digest of the weights, by which results know whether they came from this network.
    id: str
    genes: tuple[str, ...]
    weights: Mapping[str, np.ndarray]
    settings: BuildSettings
    # Those that totalVI reads, in plain lower case.
    antibodies: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Summary:
    """A dataset's log expression over all its genes, in brief.

    A cell is about `means[group] + scores @ loadings`, which gives the profile of any set of cells.
    """

    groups: np.ndarray  # cells
    means: np.ndarray  # groups x genes
    variances: np.ndarray  # groups x genes
    scores: np.ndarray  # cells x factors
    loadings: np.ndarray  # factors x genes


@dataclass(frozen=True)
class Columns:
    """A digest of the columns that a dataset had chosen, to tell when it has chosen others."""

    # Empty if the dataset was mapped without its labels.
    labels: str = ""
    batches: str = ""

    @classmethod
    def of(cls, dataset: Dataset) -> Columns:
        labels = (dataset.label_column, dataset.split_column, sorted(dataset.not_types))
        choices = (repr(choice).encode() for choice in (labels, dataset.batch_column))
        return cls(*(hashlib.sha256(choice).hexdigest() for choice in choices))


@dataclass(frozen=True, eq=False)
class Embedding:
    """One dataset, as the reference sees it."""

    latent: np.ndarray  # cells x dimensions
    summary: Summary
    # The share of the reference's genes that the dataset has.
    genes_found: float
    columns: Columns = field(default_factory=Columns)
    # Each cell's batch, numbered from 0; None if there is only one.
    batches: np.ndarray | None = None

    def take(self, cells: np.ndarray) -> Embedding:
        summary = self.summary
        kept = replace(summary, groups=summary.groups[cells], scores=summary.scores[cells])
        batches = None if self.batches is None else self.batches[cells]
        return replace(self, latent=self.latent[cells], summary=kept, batches=batches)


@dataclass(frozen=True, eq=False)
class Matches:
    """`shares[a, b]` is the share of label a's cells that b's dataset takes for b.

    Within one dataset this is its own confusion matrix, so the diagonal is each label's recall.
    """

    labels: tuple[Label, ...]
    shares: np.ndarray
