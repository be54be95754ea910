"""Each group's expression of every gene, and the genes that tell groups apart."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from hierapp.model.counts import Counts
from hierapp.model.progress import Progress
from hierapp.model.reference import Summary
from hierapp.science.expression import log_normalised, membership, with_values

# Added to a gene's variance, so that a gene seen in a handful of cells is no marker.
VARIANCE_FLOOR = 0.25


@dataclass(frozen=True, eq=False)
class Profile:
    """One group of cells: log expression, its square, and whether it is above 0, each summed."""

    cells: int
    sums: np.ndarray  # 3 x genes

    @property
    def mean(self) -> np.ndarray:
        return self.sums[0] / self.cells

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.sums[1] / self.cells - self.mean**2, 0)

    @property
    def detected(self) -> np.ndarray:
        """The share of cells with the gene; NaN where only a summary is left to tell from."""
        return self.sums[2] / self.cells


@dataclass(frozen=True, eq=False)
class Profiles:
    codes: np.ndarray
    sizes: np.ndarray
    sums: np.ndarray  # codes x 3 x genes

    def pooled(self, codes: Collection[int]) -> Profile | None:
        rows = np.isin(self.codes, list(codes))
        if not rows.any():
            return None
        return Profile(int(self.sizes[rows].sum()), self.sums[rows].sum(axis=0))


def profiles(source: Counts | Summary, codes: np.ndarray, progress: Progress) -> Profiles:
    """`codes` gives each cell's group, and is negative for cells to leave out."""
    present, sizes = np.unique(codes[codes >= 0], return_counts=True)
    groups = np.where(codes >= 0, np.searchsorted(present, codes), -1)
    if isinstance(source, Summary):
        return Profiles(present, sizes, _sums_from_summary(source, groups, sizes))
    sums = np.zeros((len(present), 3, source.n_genes), np.float32)
    for rows, piece in source.pieces(progress):
        logged, members = log_normalised(piece), membership(groups[rows], len(present))
        for moment, values in enumerate((logged.data, logged.data**2, np.sign(logged.data))):
            summed = (members @ with_values(logged, values)).tocoo()
            sums[summed.row, moment, summed.col] += summed.data
    return Profiles(present, sizes, sums)


def effect_sizes(inside: Profile, outside: Profile) -> np.ndarray:
    """Cohen's d for each gene, which unlike a p-value does not grow with the number of cells."""
    spread = np.sqrt((inside.variance + outside.variance) / 2 + VARIANCE_FLOOR)
    return (inside.mean - outside.mean) / spread


def _sums_from_summary(summary: Summary, groups: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    members = membership(groups, len(sizes))
    mixture = (members @ membership(summary.groups, len(summary.means)).T).toarray()
    sums = np.maximum(mixture @ summary.means + (members @ summary.scores) @ summary.loadings, 0)
    squares = mixture @ summary.variances + sums**2 / sizes[:, None]
    return np.stack([sums, squares, np.full_like(sums, np.nan)], axis=1, dtype=np.float32)
