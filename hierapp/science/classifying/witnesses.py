"""What the genes say of a cell's type, and what the latent says: two linear discriminants."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hierapp.science.classifying.profiles import TELLING_GENES, Profiles
from hierapp.science.structure import principal_axes, softmax
from hierapp.science.summaries import VARIANCE_FLOOR

SHARED_AXES = 30
# A type's states are cluster means, which show only part of the way in which its cells vary.
UNSEEN_VARIATION = 1.5
# Neither witness's inputs are as independent as it takes them for.
GENE_TEMPERATURE = 4.0
LATENT_TEMPERATURE = 1.5


@dataclass(frozen=True, eq=False)
class GeneModel:
    """A Gaussian for each type, all with the covariance axes'axes + diag(noise)."""

    means: np.ndarray
    axes: np.ndarray
    noise: np.ndarray
    # The variance of each of `means`, which is large for a type of few cells.
    errors: np.ndarray

    @classmethod
    def of(cls, profiles: Profiles) -> GeneModel:
        """On the first genes, which in a panel are those that tell the types apart."""
        genes = slice(TELLING_GENES)
        within = profiles.weights @ profiles.variances[:, genes]
        scale = np.sqrt(within + VARIANCE_FLOOR)
        each = zip(profiles.states, np.sqrt(profiles.weights), strict=True)
        rows = np.vstack([states.axes[:, genes] * weight for states, weight in each]) / scale
        directions = principal_axes(rows, SHARED_AXES)
        axes = (directions * np.linalg.norm(rows @ directions, axis=0)).T * scale
        noise = np.maximum(within - np.square(axes).sum(axis=0), 0.3 * within)
        # Less than is due to a type of a cell or two, which could else take others' by luck.
        errors = noise / (profiles.sizes[:, None] + 1).astype(np.float32)
        return cls(profiles.means[:, genes], axes * UNSEEN_VARIATION**0.5, noise, errors)

    @property
    def n_genes(self) -> int:
        return len(self.noise)

    def logits(self, logged: np.ndarray) -> np.ndarray:
        variance, centre = self.noise + VARIANCE_FLOOR, self.means.mean(axis=0)
        offsets, scaled = self.means - centre, self.axes / variance
        # Woodbury's identity inverts the covariance.
        inner = np.eye(len(scaled), dtype=np.float32) + scaled @ self.axes.T
        slopes = offsets / variance - np.linalg.solve(inner, scaled @ offsets.T).T @ scaled
        middles = ((self.means + centre) * slopes).sum(axis=1) / 2
        # A mean's error sets it further from every cell, which would hide the rare types.
        middles -= self.errors @ (1 / variance) / 2
        return (logged @ slopes.T - middles) / GENE_TEMPERATURE


def latent_chances(profiles: Profiles, latent: np.ndarray) -> np.ndarray:
    means = profiles.latent_means
    slopes = np.linalg.solve(profiles.latent_covariance + 0.02 * np.eye(means.shape[1]), means.T)
    logits = latent @ slopes - (means * slopes.T).sum(axis=1) / 2
    return softmax(logits.astype(np.float32) / LATENT_TEMPERATURE)
