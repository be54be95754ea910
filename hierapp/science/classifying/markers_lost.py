"""How much of what marks a type is missing from some cells."""

from __future__ import annotations

import numpy as np

from hierapp.science.classifying.profiles import Profiles
from hierapp.science.summaries import VARIANCE_FLOOR

LINEAGE_MARKERS = 40
OWN_MARKERS = 12
# The share of its markers that a cluster may lose before it is novel, and how much more for each
# share of the genes common to all types that it has lost too, as in another species.
ALLOWANCE = 0.34
ALLOWANCE_PER_COMMON_LOSS = 4
MOST_COMMON_LOSS = 0.12


def markers_lost(
    profiles: Profiles, kind: int, own: np.ndarray, means: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """For clusters with these means and errors, against the profile `own`. 1 is the allowance."""
    others = np.sort(np.delete(profiles.means, kind, axis=0), axis=0)
    if not len(others):
        others = np.zeros((1, len(own)), np.float32)
    # One close relative may share a marker without spoiling it.
    usual, rival = others[(len(others) - 1) // 2], others[-2 if len(others) > 2 else -1]
    scale = np.sqrt(profiles.weights @ profiles.variances + 3 * VARIANCE_FLOOR)
    common = (usual > 0.6 * own) & (own > 0.7)
    ratios = (means + errors / 2) / (own + 1e-6)
    common_loss = np.zeros(len(means))
    if common.sum() > 5:
        ratios /= np.clip(np.median(means[:, common] / own[common], axis=1), 0.3, 1.5)[:, None]
        common_loss = _shortfall(ratios[:, common], 0.5).mean(axis=1)

    sure = own - usual - 2 * np.sqrt(profiles.variances[kind] / profiles.sizes[kind])
    lineage = sure / scale * np.clip((own - usual) / (own + VARIANCE_FLOOR / 2), 0, 1)
    specific = np.square(np.maximum(own - rival, 0) / scale)
    loss = _loss(ratios, lineage, LINEAGE_MARKERS, 0.5) + _loss(ratios, specific, OWN_MARKERS, 0.7)
    return (
        loss / 2 / (ALLOWANCE + ALLOWANCE_PER_COMMON_LOSS * common_loss.clip(max=MOST_COMMON_LOSS))
    )


def _loss(ratios: np.ndarray, strengths: np.ndarray, n: int, kept_from: float) -> np.ndarray:
    markers = np.argsort(-strengths, kind="stable")[:n]
    weights = np.maximum(strengths[markers], 1e-6)
    return _shortfall(ratios[:, markers], kept_from) @ weights / weights.sum()


def _shortfall(ratios: np.ndarray, kept_from: float) -> np.ndarray:
    return np.clip(1 - ratios / kept_from, 0, 1)
