"""What each type looks like, worked out from summaries alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hierapp.model.reference import Embedding
from hierapp.science.expression import group_means, membership
from hierapp.science.summaries import VARIANCE_FLOOR

SPREAD_AXES = 12


@dataclass(frozen=True, eq=False)
class Profiles:
    """Log expression and latent position, a row for each type."""

    genes: tuple[str, ...]
    sizes: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    # Types x axes x genes: the main ways in which a type's cells vary, a standard deviation long.
    spreads: np.ndarray
    latent_means: np.ndarray
    # Within types.
    latent_covariance: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Each type's say in an average: more for a large one, but not in proportion."""
        roots = np.sqrt(self.sizes, dtype=np.float32)
        return roots / roots.sum()

    @property
    def contrast(self) -> np.ndarray:
        """How well each gene tells the types apart, less what chance would give."""
        within = self.weights @ self.variances
        chance = (within + VARIANCE_FLOOR / 2) / self.sizes[:, None]
        between = np.square(self.means - self.weights @ self.means) - chance
        return self.weights @ between / (within + VARIANCE_FLOOR)

    def on_genes(self, genes: np.ndarray) -> Profiles:
        return replace(
            self,
            genes=tuple(self.genes[gene] for gene in genes),
            means=self.means[:, genes],
            variances=self.variances[:, genes],
            spreads=self.spreads[:, :, genes],
        )


def profiles_of(genes: Sequence[str], embedding: Embedding, types: np.ndarray) -> Profiles:
    """`types` numbers each cell's type from 0 without gaps, or is negative."""
    summary, n_types = embedding.summary, types.max() + 1
    members = membership(types, n_types)
    sizes = members.sum(axis=1)
    mixture = (members @ membership(summary.groups, len(summary.means)).T).toarray() / sizes[
        :, None
    ]
    centres = group_means(types, n_types, summary.scores)
    means = np.maximum(mixture @ summary.means + centres @ summary.loadings, 0)
    between = mixture @ np.square(summary.means) - np.square(mixture @ summary.means)
    variances = mixture @ summary.variances + np.maximum(between, 0)

    basis = np.vstack([summary.means, summary.loadings])
    scaled = basis / np.sqrt(variances.mean(axis=0) + VARIANCE_FLOOR)
    overlaps = (scaled @ scaled.T).astype(np.float64)
    one_hot = np.eye(len(summary.means), dtype=np.float32)
    spreads = np.stack(
        [
            _main_weights(
                np.hstack([one_hot[summary.groups[cells]], summary.scores[cells]]), overlaps
            )
            for cells in np.split(members.indices, members.indptr[1:-1])
        ]
    )
    latent_means = group_means(types, n_types, embedding.latent)
    offsets = (embedding.latent - latent_means[types])[types >= 0]
    covariance = offsets.T @ offsets / len(offsets)
    return Profiles(
        tuple(genes), sizes, means, variances, spreads @ basis, latent_means, covariance
    )


def strongest(rows: np.ndarray, overlaps: np.ndarray, n: int) -> np.ndarray:
    """`n` mixtures of `rows` that keep the most of their covariance, given their dot products."""
    turned = np.linalg.eigh(overlaps)[1][:, ::-1][:, :n].T @ rows
    return np.pad(turned, ((0, n - len(turned)), (0, 0))).astype(np.float32)


def _main_weights(weights: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """From cells' weights on a basis with these dot products, their main axes' weights on it."""
    roots = np.linalg.qr((weights - weights.mean(axis=0)) / len(weights) ** 0.5, mode="r")
    return strongest(roots, roots @ overlaps @ roots.T, SPREAD_AXES)
