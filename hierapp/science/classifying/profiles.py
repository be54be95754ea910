"""What each type looks like, worked out from summaries alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hierapp.model.reference import Embedding
from hierapp.science.expression import group_means, membership
from hierapp.science.structure import k_means
from hierapp.science.summaries import VARIANCE_FLOOR, means_and_variances

TELLING_GENES = 1000
# Each type is set against this many of its nearest, and gives its say to about this many genes.
RIVALS, GENES_PER_RIVAL = 2, 200
MOST_STATES = 16
CELLS_PER_STATE = 15
CLUSTERED_CELLS = 3000


@dataclass(frozen=True, eq=False)
class States:
    """The clusters within one type: each one's share of it, and offset from its mean."""

    shares: np.ndarray
    offsets: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        """Rows whose products sum to the covariance between the states."""
        return self.offsets * np.sqrt(self.shares)[:, None]


@dataclass(frozen=True, eq=False)
class Profiles:
    """Log expression and latent position, a row for each type."""

    genes: tuple[str, ...]
    sizes: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    states: tuple[States, ...]
    latent_means: np.ndarray
    # Within types.
    latent_covariance: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Each type's say in an average: more for a large one, but not in proportion."""
        roots = np.sqrt(self.sizes, dtype=np.float32)
        return roots / roots.sum()

    @cached_property
    def contrast(self) -> np.ndarray:
        """How well each gene tells the types apart, less what chance would give."""
        within = self.weights @ self.variances
        chance = (within + VARIANCE_FLOOR / 2) / self.sizes[:, None]
        between = np.square(self.means - self.weights @ self.means) - chance
        return self.weights @ between / (within + VARIANCE_FLOOR)

    @cached_property
    def places(self) -> np.ndarray:
        """Each type's mean, in standard deviations, on the genes that tell types apart."""
        genes = np.argsort(-self.contrast, kind="stable")[:TELLING_GENES]
        return (self.means / np.sqrt(self.weights @ self.variances + VARIANCE_FLOOR))[:, genes]

    @cached_property
    def telling(self) -> np.ndarray:
        """Each gene's worth to a classifier: its contrast, and twice its use between close types.

        By contrast alone, the lineages' many markers would crowd out a rare subtype's few.
        """
        if len(self.sizes) <= RIVALS:
            return self.contrast
        gaps = np.square(self.places).sum(axis=1) - 2 * self.places @ self.places.T
        np.fill_diagonal(gaps, np.inf)
        close = np.zeros_like(self.contrast)
        for rivals in np.argsort(gaps, axis=1, kind="stable")[:, :RIVALS].T:
            variances = (self.variances + self.variances[rivals]) / 2 + VARIANCE_FLOOR
            by_chance = 3 * (1 / self.sizes + 1 / self.sizes[rivals])[:, None]
            apart = np.square(self.means - self.means[rivals]) / variances - by_chance
            close += _as_shares(apart.clip(min=0), GENES_PER_RIVAL, doubt=10).sum(axis=0)
        return _as_shares(self.contrast, TELLING_GENES) + 2 * _as_shares(close, TELLING_GENES)

    def on_genes(self, genes: np.ndarray) -> Profiles:
        return replace(
            self,
            genes=tuple(self.genes[gene] for gene in genes),
            means=self.means[:, genes],
            variances=self.variances[:, genes],
            states=tuple(States(own.shares, own.offsets[:, genes]) for own in self.states),
        )


def _as_shares(scores: np.ndarray, n: int, doubt: float = 1e-9) -> np.ndarray:
    """Of the sum of the best `n`."""
    return scores / (np.sort(scores)[..., -n:].clip(min=0).sum(axis=-1, keepdims=True) + doubt)


def profiles_of(genes: Sequence[str], embedding: Embedding, types: np.ndarray) -> Profiles:
    """`types` numbers each cell's type from 0 without gaps, or is negative."""
    summary, n_types = embedding.summary, types.max() + 1
    members = membership(types, n_types)
    sizes = members.sum(axis=1)
    means, variances = means_and_variances(summary, types, n_types)

    basis = np.vstack([summary.means, summary.loadings])
    scaled = basis / np.sqrt(variances.mean(axis=0) + VARIANCE_FLOOR)
    strengths, turn = np.linalg.eigh((scaled @ scaled.T).astype(np.float64))
    to_places = (turn * np.sqrt(np.maximum(strengths, 0))).astype(np.float32)
    one_hot = np.eye(len(summary.means), dtype=np.float32)
    states = []
    for cells in np.split(members.indices, members.indptr[1:-1]):
        some = cells[:: -(-len(cells) // CLUSTERED_CELLS)]
        weights = np.hstack([one_hot[summary.groups[some]], summary.scores[some]])
        weights -= weights.mean(axis=0)
        n_states = int(np.clip(len(some) // CELLS_PER_STATE, 1, MOST_STATES))
        clusters = k_means(weights @ to_places, n_states, np.random.default_rng(0))
        shares = np.bincount(clusters).astype(np.float32) / len(some)
        states.append(States(shares, group_means(clusters, len(shares), weights) @ basis))
    latent_means = group_means(types, n_types, embedding.latent)
    offsets = (embedding.latent - latent_means[types])[types >= 0]
    covariance = offsets.T @ offsets / len(offsets)
    return Profiles(tuple(genes), sizes, means, variances, tuple(states), latent_means, covariance)
