"""The cells of one batch, ready to be classified."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hierapp.model.reference import Summary
from hierapp.science.classifying.profiles import TELLING_GENES, Profiles
from hierapp.science.expression import group_means, shared_genes
from hierapp.science.neighbours import nearest
from hierapp.science.structure import k_means, principal_axes
from hierapp.science.summaries import VARIANCE_FLOOR, gene_means_and_signal

VARYING_GENES = 800
ABUNDANT_GENES = 400
OWN_AXES = 30
NEIGHBOURS = 15
# Times the square root of the cells. With fewer, a small novel type shares its relative's cluster.
CLUSTERS_PER_ROOT = 3


@dataclass(frozen=True, eq=False)
class Panel:
    """The genes on which a dataset is compared with some profiles."""

    # On the panel's genes only, those that tell types apart first.
    profiles: Profiles
    columns: np.ndarray
    # Brings the dataset's counts per cell to the profiles' level.
    scale: float


@dataclass(frozen=True, eq=False)
class Sample:
    logged: np.ndarray  # cells x the panel's genes
    latent: np.ndarray
    # Neighbours and small clusters by the batch's own expression, which the reference cannot bias.
    neighbours: np.ndarray
    clusters: np.ndarray
    cluster_sizes: np.ndarray
    cluster_means: np.ndarray
    cluster_variances: np.ndarray

    @cached_property
    def noise(self) -> np.ndarray:
        """Each gene's variance within clusters."""
        return self.cluster_sizes @ self.cluster_variances / len(self.clusters)

    def by_cluster(self, values: np.ndarray) -> np.ndarray:
        return group_means(self.clusters, len(self.cluster_sizes), values)

    def among_neighbours(self, values: np.ndarray) -> np.ndarray:
        return sum(values[column] for column in self.neighbours.T) / self.neighbours.shape[1]


def panel_for(profiles: Profiles, genes: tuple[str, ...], summary: Summary) -> Panel:
    """Genes that tell the types apart, and those that could show a cell to be of none."""
    rows, columns = shared_genes(profiles.genes, genes)
    means, signal = (values[columns] for values in gene_means_and_signal(summary))
    expected = (profiles.weights @ profiles.means)[rows]
    rankings = (
        (np.where(means > 0, profiles.telling[rows], -np.inf), TELLING_GENES),
        (signal, VARYING_GENES),
        (np.maximum(means, expected), ABUNDANT_GENES),
    )
    ranked = np.concatenate([np.argsort(-score, kind="stable")[:n] for score, n in rankings])
    chosen = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
    scale = (np.expm1(expected).sum() + 1) / (np.expm1(means).sum() + 1)
    return Panel(profiles.on_genes(rows[chosen]), columns[chosen], float(np.clip(scale, 0.1, 3)))


def sample_of(logged: np.ndarray, latent: np.ndarray, random: np.random.Generator) -> Sample:
    n_cells = len(logged)
    scaled = logged - logged.mean(axis=0)
    scaled /= np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / n_cells + 5 * VARIANCE_FLOOR)
    places = scaled @ principal_axes(scaled, min(OWN_AXES, n_cells // 8 + 1))
    places /= np.linalg.norm(places, axis=1, keepdims=True) + 1e-9
    neighbours = nearest(places, places, min(NEIGHBOURS, n_cells // 15 + 1))[1]
    n_clusters = max(1, min(n_cells // 5, int(CLUSTERS_PER_ROOT * n_cells**0.5)))
    # Unsmoothed, noisy cells draw the centres, and a tight type's cluster hides a small relative.
    clusters = k_means(places[neighbours].mean(axis=1), n_clusters, random)
    sizes = np.bincount(clusters).astype(np.float32)
    means = group_means(clusters, len(sizes), logged)
    squares = group_means(clusters, len(sizes), np.square(logged, out=scaled))
    variances = np.maximum(squares - np.square(means), 0)
    return Sample(logged, latent, neighbours, clusters, sizes, means, variances)
