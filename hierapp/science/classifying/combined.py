"""The default classifier: genes and latent together, adapted to each batch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.novelty import Novelty, novelty_of
from hierapp.science.classifying.profiles import TELLING_GENES, Profiles
from hierapp.science.classifying.sample import Sample
from hierapp.science.expression import group_means
from hierapp.science.structure import principal_axes, softmax
from hierapp.science.summaries import VARIANCE_FLOOR

ROUNDS = 3
SHARED_AXES = 50
# Genes are less independent than the model takes them for.
GENE_TEMPERATURE = 3.0
LATENT_TEMPERATURE = 2.0
LATENT_WEIGHT = 0.5
# How far a type's profile may move towards the cells given to it.
ADAPTATION = 0.5
SMOOTHING = 0.4
FW = 0.5
REL = 2
PR = 0.0
BREADTH = 0.5
EPS = 0.02
SHARP = 1.0
EXCL = 1.0


@dataclass(frozen=True, eq=False)
class Prediction:
    chances: np.ndarray  # cells x types
    # Above 1 is novel.
    novelty: np.ndarray
    clusters: Novelty


def predict(profiles: Profiles, sample: Sample, allowed: np.ndarray | None = None) -> Prediction:
    """With `allowed` (cells x types), the batch is read on the understanding that cells are of
    those types; the chances that come back are still for every type."""
    if allowed is None:
        allowed = np.ones((1, len(profiles.sizes)), dtype=bool)
    barred = np.where(allowed, np.float32(0), np.float32(-1e4))
    rivals = (allowed.T.astype(np.float32) @ allowed > 0) | np.eye(allowed.shape[1], dtype=bool)
    logged, means = sample.logged[:, :TELLING_GENES], profiles.means[:, :TELLING_GENES]
    axes, noise = _shared_variation(profiles)
    by_latent = np.log(_latent_chances(profiles, sample.latent) + EPS)
    logits = _log_likelihoods(logged, means, axes, noise + VARIANCE_FLOOR) / GENE_TEMPERATURE
    # Surgery and adaptation both assume that the sample is as varied as the reference.
    trust = _breadth(profiles, softmax(logits + barred).sum(axis=0))
    logits += trust * LATENT_WEIGHT * by_latent

    def judged(logits: np.ndarray) -> Novelty:
        chances = softmax(logits + barred)
        by_cluster = group_means(sample.clusters, len(sample.cluster_sizes), chances)
        return novelty_of(profiles, sample, by_cluster.argmax(axis=1), rivals)

    known = np.clip(2.2 - 1.6 * EXCL * judged(logits).score, 0.01, 1)[sample.clusters, None]
    own_noise = sample.noise[:TELLING_GENES]
    for _ in range(ROUNDS):
        members = softmax(2 * (logits + barred)) * known.astype(np.float32)
        sizes = members.sum(axis=0) + 1e-6
        seen, say = members.T @ logged / sizes[:, None], say_of(sizes)
        factor, offset = gene_effects(means, seen, say)
        expected = means * factor + offset
        misfit = seen - expected
        # A gene that the correction fails to explain is a poor witness.
        variance = (noise * factor**2 + own_noise) / 2 + REL * say @ misfit**2 + VARIANCE_FLOOR
        expected += trust * ADAPTATION * (sizes / (sizes + 30))[:, None] * misfit
        logits = _log_likelihoods(logged, expected, axes * factor, variance) / GENE_TEMPERATURE
        logits += trust * LATENT_WEIGHT * by_latent + (PR + (1 - trust) / 2) * np.log(sizes + 1)

    novelty = judged(logits)
    chances = softmax(logits.astype(np.float64) * SHARP)
    chances = (1 - SMOOTHING) * chances + SMOOTHING * chances[sample.neighbours].mean(axis=1)
    return Prediction(
        chances, novelty.score[sample.clusters][sample.neighbours].mean(axis=1), novelty
    )


def _shared_variation(profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
    """The axes along which cells vary within types, and each gene's variance besides."""
    within = profiles.weights @ profiles.variances[:, :TELLING_GENES]
    scale = np.sqrt(within + VARIANCE_FLOOR)
    each = zip(profiles.states, np.sqrt(profiles.weights), strict=True)
    rows = np.vstack([own.axes[:, :TELLING_GENES] * weight for own, weight in each]) / scale
    directions = principal_axes(rows, SHARED_AXES)
    axes = (directions * np.linalg.norm(rows @ directions, axis=0)).T * scale
    return axes * FW**0.5, np.maximum(within - np.square(axes).sum(axis=0), 0.3 * within)


def _log_likelihoods(
    points: np.ndarray, means: np.ndarray, axes: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """Up to a constant a point, for Gaussians whose covariance is axes'axes + diag(variance)."""
    centre = means.mean(axis=0)
    scaled = axes / variance
    offsets = means - centre
    explained = np.linalg.solve(np.eye(len(axes)) + scaled @ axes.T, scaled @ offsets.T).T @ scaled
    slopes = (offsets / variance - explained).astype(np.float32)
    return points @ slopes.T - ((means + centre) * slopes).sum(axis=1).astype(np.float32) / 2


def _latent_chances(profiles: Profiles, latent: np.ndarray) -> np.ndarray:
    means = profiles.latent_means
    slopes = np.linalg.solve(profiles.latent_covariance + 0.02 * np.eye(means.shape[1]), means.T)
    logits = latent @ slopes - (means * slopes.T).sum(axis=1) / 2
    return softmax(logits.astype(np.float32) / LATENT_TEMPERATURE)


def _breadth(profiles: Profiles, sizes: np.ndarray) -> float:
    """1 for a sample with a good part of the reference's variety, falling to 0 for one type."""
    scaled = profiles.places

    def variety(weights: np.ndarray) -> float:
        return float(weights @ np.square(scaled - weights @ scaled).sum(axis=1))

    share = variety(sizes / sizes.sum()) / (variety(profiles.weights) + 1e-9)
    return min(1.0, share / BREADTH) ** 2
