"""Each gene's mean and variance in groups of cells, added up a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Moments:
    """A row for each of `groups`."""

    groups: np.ndarray
    sizes: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, logged: sparse.csr_array, codes: np.ndarray) -> Moments:
        groups, sizes, (sums, squares) = group_sums(logged, codes, np.asarray, np.square)
        return cls(groups, sizes, sums, squares)

    @classmethod
    def total(cls, parts: Iterable[Moments], n_groups: int, n_genes: int) -> Moments:
        whole = cls(np.arange(n_groups), np.zeros(n_groups), *np.zeros((2, n_groups, n_genes)))
        for part in parts:
            whole.sizes[part.groups] += part.sizes
            whole.sums[part.groups] += part.sums
            whole.squares[part.groups] += part.squares
        return whole

    @property
    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.sizes, 1)[:, None]

    @property
    def variances(self) -> np.ndarray:
        return np.maximum(self.squares / np.maximum(self.sizes, 1)[:, None] - self.means**2, 0)

    def on_genes(self, genes: np.ndarray) -> Moments:
        return replace(self, sums=self.sums[:, genes], squares=self.squares[:, genes])


def group_sums(
    logged: sparse.csr_array, codes: np.ndarray, *functions: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The groups present, their sizes, and groups x genes sums of each function of the entries."""
    groups, rows, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    grouped = logged[np.argsort(rows, kind="stable")]
    # Each group's cells become one long row, whose repeated genes add up as it is made dense.
    places = grouped.indices, grouped.indptr[np.cumsum([0, *sizes])]
    shape = len(groups), logged.shape[1]
    long_rows = (sparse.csr_array((of(grouped.data), *places), shape=shape) for of in functions)
    return groups, sizes, [each.toarray() for each in long_rows]
