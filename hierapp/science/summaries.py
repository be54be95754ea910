"""Make a dataset's Summary from its counts, and read expression back out of one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hierapp.model.counts import Counts
from hierapp.model.progress import Progress
from hierapp.model.reference import Summary
from hierapp.science.expression import (
    even_sample,
    group_means,
    log_normalised,
    membership,
    with_values,
)
from hierapp.science.structure import principal_axes
from hierapp.science.variable_genes import variable_genes

FACTORS = 50
FACTOR_GENES = 2000
FACTOR_CELLS = 15_000
# Added to a gene's variance before scaling by it, so that genes seen in few cells count for less.
VARIANCE_FLOOR = 0.1


def summarise(
    counts: Counts, labels: np.ndarray, seed: int, progress: Progress, names: Sequence[str] = ()
) -> Summary:
    """Each label's mean, and the main ways in which cells differ from their label's.

    With the genes' `names`, the result does not depend on the order of the columns.
    """
    random = np.random.default_rng(seed)
    groups = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    n_groups = groups.max() + 1
    chosen = even_sample(groups, FACTOR_CELLS, random)
    sample = counts.take(chosen, progress=progress.part(0, 0.3))
    order = np.argsort(names) if names else np.arange(counts.n_genes)
    genes = order[variable_genes([(sample[:, order], np.zeros_like(chosen))], FACTOR_GENES)]
    axes = _axes(log_normalised(sample)[:, genes].toarray(), groups[chosen])

    scores = np.empty((len(groups), axes.shape[1]), np.float32)
    sums, squares = np.zeros((2, n_groups, counts.n_genes))
    products = np.zeros((counts.n_genes, axes.shape[1]))
    for rows, piece in counts.pieces(progress.part(0.5, 1)):
        logged, members = log_normalised(piece), membership(groups[rows], n_groups)
        scores[rows] = logged[:, genes] @ axes
        sums += (members @ logged).toarray()
        squares += (members @ with_values(logged, logged.data**2)).toarray()
        products += logged.T @ scores[rows]

    sizes = np.bincount(groups)[:, None]
    centres = group_means(groups, n_groups, scores)
    scores -= centres[groups]
    # With uncorrelated scores of unit variance, a gene's loadings are its covariances with them.
    strengths, turn = np.linalg.eigh(scores.T.astype(np.float64) @ scores / len(scores))
    real = strengths > 1e-6 * max(strengths.max(), 1)
    whitening = (turn[:, real] / np.sqrt(strengths[real]))[:, ::-1]
    loadings = ((products - sums.T @ centres) @ whitening).T / len(scores)
    means = sums / sizes
    variances = np.maximum(squares / sizes - means**2, 0)
    arrays = (means, variances, scores @ whitening.astype(np.float32), loadings)
    return Summary(groups, *(np.ascontiguousarray(array, np.float32) for array in arrays))


def reconstructed(summary: Summary, cells: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """These cells' log expression without its noise, for when the counts are gone."""
    varying = summary.scores[cells] @ summary.loadings[:, genes]
    return np.maximum(summary.means[:, genes][summary.groups[cells]] + varying, 0)


def gene_means_and_signal(summary: Summary) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's mean, and how much of its variance follows the groups and factors."""
    shares = np.bincount(summary.groups, minlength=len(summary.means)) / len(summary.groups)
    means = shares @ summary.means
    between = shares @ np.square(summary.means - means)
    # Later factors are mostly noise.
    following = np.square(summary.loadings[: FACTORS // 2]).sum(axis=0)
    return means, (between + following) / (between + shares @ summary.variances + VARIANCE_FLOOR)


def _axes(logged: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Genes x factors: the principal axes of what the groups' means leave over."""
    logged -= group_means(groups, groups.max() + 1, logged)[groups]
    scale = 1 / np.sqrt(np.einsum("ij,ij->j", logged, logged) / len(logged) + VARIANCE_FLOOR)
    logged *= scale
    return scale[:, None] * principal_axes(logged, FACTORS)
