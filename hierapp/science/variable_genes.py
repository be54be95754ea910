"""The genes that vary between cells within batches, and so are not batch effects."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from hierapp.science.expression import log_normalised, membership, with_values

MEAN_BINS = 20
FEWEST_CELLS = 3


def variable_genes(samples: Iterable[tuple[sparse.csr_array, np.ndarray]], n: int) -> np.ndarray:
    """Positions of the best `n` genes, from (counts, batches) with the same columns."""
    score: np.ndarray | float = 0.0
    for counts, batches in samples:
        logged = log_normalised(counts)
        members = membership(batches, batches.max() + 1)
        sizes = members.sum(axis=1)
        sums = (members @ logged).toarray()
        squares = (members @ with_values(logged, logged.data**2)).toarray()
        within = (squares - sums**2 / np.maximum(sizes, 1)[:, None]).sum(axis=0)
        seen = np.bincount(counts.indices, minlength=counts.shape[1]) >= FEWEST_CELLS
        excess = _excess(sums.sum(axis=0), within, seen)
        # Capped, so that a gene must vary in several datasets to beat one that varies in all.
        score = score + np.clip(excess, -1, 4)
    return np.sort(np.argsort(-score, kind="stable")[:n])


def _excess(means: np.ndarray, variances: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each gene's dispersion as a z-score among genes of like mean."""
    excess = np.full(len(means), -np.inf)
    dispersion = variances / np.maximum(means, 1e-9)
    ascending = np.flatnonzero(seen)[np.argsort(means[seen], kind="stable")]
    for genes in np.array_split(ascending, MEAN_BINS):
        if len(genes):
            deviations = dispersion[genes] - np.median(dispersion[genes])
            excess[genes] = deviations / (1.48 * np.median(np.abs(deviations)) + 1e-9)
    return excess
