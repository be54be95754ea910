"""Which of a batch's clusters are of no known type."""

from __future__ import annotations

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.profiles import Profiles
from hierapp.science.classifying.sample import Sample
from hierapp.science.summaries import VARIANCE_FLOOR


def novelty_of(
    profiles: Profiles, sample: Sample, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means, sizes = sample.cluster_means, sample.cluster_sizes
    types = chances.argmax(axis=1)
    own_noise = np.average(sample.cluster_variances, 0, sizes)
    scale = np.sqrt((own_noise + profiles.weights @ profiles.variances) / 2 + VARIANCE_FLOOR)
    members = chances**2
    members *= (sizes / members.sum(axis=1))[:, None]
    totals = members.sum(axis=0) + 1e-6
    factor, offset = gene_effects(
        profiles.means, members.T @ means / totals[:, None], say_of(totals)
    )
    anchors = np.maximum(profiles.means * factor + offset, 0)
    for kind in np.unique(types):
        rows = np.flatnonzero(types == kind)
        gaps = np.square((means[rows] - anchors[kind]) / scale).sum(axis=1)
        weights = sizes[rows] * ((gaps.min() + 1) / (gaps + 1)) ** 3
        anchors[kind] = weights @ means[rows] / weights.sum()
    excess = (means - anchors[types]) / scale
    errors = (
        np.sqrt((np.maximum(sample.cluster_variances, own_noise) + 0.05) / sizes[:, None]) / scale
    )
    clear = np.sort(np.maximum(np.abs(excess) - 2 * errors, 0), axis=1)[:, -20:]
    return np.linalg.norm(clear, axis=1) / 8, excess
