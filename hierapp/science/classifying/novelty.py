"""Which of a batch's clusters are of no known type.

Two signs add up. A cluster may lack the markers of its nearest type, or it may stand apart from
the cells of the same batch that are most like that type. A shift that touches every cell does
neither.
"""

from __future__ import annotations

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.markers_lost import markers_lost
from hierapp.science.classifying.profiles import Profiles
from hierapp.science.classifying.sample import Sample
from hierapp.science.summaries import VARIANCE_FLOOR

# A cluster is novel if it is this many standard deviations apart, over its most telling genes.
NOVEL_DISTANCE = 8.5
TELLING_GENES = 10
# Along an axis on which a type varies by this much, a difference counts for half.
TOLERATED_VARIANCE = 20
# Once the typical cell has lost this much of its type's markers, the whole sample is in doubt.
DOUBTFUL_SAMPLE = (0.5, 0.65)


def novelty_of(
    profiles: Profiles, sample: Sample, types: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each cluster's nearest type: its novelty, and its genes' excess over that type."""
    batch = _Batch(profiles, sample, types)
    members = {kind: np.flatnonzero(types == kind) for kind in np.unique(types)}
    lost, distance = np.zeros((2, len(types)))
    anchors, anchor_sizes = batch.expected(), profiles.sizes.astype(float)
    for kind, rows in members.items():
        lost[rows] = markers_lost(profiles, kind, batch.means[rows], np.sqrt(batch.errors[rows]))
        weights = batch.typicality(kind, rows, lost[rows], anchors)
        anchors[kind] = weights @ batch.means[rows]
        anchor_sizes[kind] = 1 / (weights**2 / batch.sizes[rows]).sum()
    for kind, rows in members.items():
        distance[rows] = batch.distances(kind, rows, anchors[kind], anchor_sizes[kind], anchors)
    doubt = np.interp(np.median(lost[sample.clusters]), DOUBTFUL_SAMPLE, (1, 3))
    # With no cells of its type to be set beside, a cluster is described against the reference.
    against = np.where((lost * doubt > distance)[:, None], profiles.means[types], anchors[types])
    return distance + lost * doubt, (batch.means - against) / batch.scale


class _Batch:
    def __init__(self, profiles: Profiles, sample: Sample, types: np.ndarray) -> None:
        self.profiles, self.means, self.sizes = profiles, sample.cluster_means, sample.cluster_sizes
        noise = sample.noise
        self.scale = np.sqrt((noise + profiles.weights @ profiles.variances) / 2 + VARIANCE_FLOOR)
        self.variances = np.maximum(sample.cluster_variances, noise) + VARIANCE_FLOOR / 2
        self.errors = self.variances / self.sizes[:, None]
        members = (types == np.arange(len(profiles.sizes))[:, None]) * self.sizes
        self._type_sizes = members.sum(axis=1)
        self._seen = members @ self.means / np.maximum(self._type_sizes, 1)[:, None]

    def expected(self, but_for: int | None = None) -> np.ndarray:
        """Every type as it should look in this batch, going by all types or all but one."""
        sizes = self._type_sizes * (np.arange(len(self._type_sizes)) != but_for)
        if sizes.sum() <= 10:
            return self.profiles.means.copy()
        factor, offset = gene_effects(self.profiles.means, self._seen, say_of(sizes))
        return np.maximum(self.profiles.means * factor + offset, 0)

    def typicality(
        self, kind: int, rows: np.ndarray, lost: np.ndarray, others: np.ndarray
    ) -> np.ndarray:
        """Weights on a type's clusters: the one most like the reference, and those near it."""
        expected = self.expected(but_for=kind)
        centre = self.profiles.weights @ expected
        pattern, own = (
            (expected[kind] - centre) / self.scale,
            (self.means[rows] - centre) / self.scale,
        )
        by_chance = 0.7 * (self.errors[rows] / self.scale**2).sum(axis=1)
        lengths = np.maximum(np.square(own).sum(axis=1) - by_chance, 1) * (pattern @ pattern + 1e-9)
        unlike = lost + 1 - own @ pattern / np.sqrt(lengths) + 0.75 / np.sqrt(self.sizes[rows])
        best = rows[unlike.argmin()]
        apart = self.distances(kind, rows, self.means[best], self.sizes[best], others)
        weights = self.sizes[rows] * np.exp(-4 * apart**2 - 2 * (unlike - unlike.min()))
        return weights / weights.sum()

    def distances(
        self, kind: int, rows: np.ndarray, anchor: np.ndarray, size: float, others: np.ndarray
    ) -> np.ndarray:
        """From the mean of `size` cells, in units of NOVEL_DISTANCE.

        Three things do not count: the ways in which the type varies in the reference, lying part
        of the way to one of the `others`, and chance.
        """
        axes = self.profiles.spreads[kind] / self.scale
        damping = np.linalg.solve(axes @ axes.T + TOLERATED_VARIANCE * np.eye(len(axes)), axes)
        offsets, ways = ((points - anchor) / self.scale for points in (self.means[rows], others))
        offsets, ways = (v - (v @ axes.T) @ damping.astype(np.float32) for v in (offsets, ways))
        along, lengths = offsets @ ways.T, np.square(ways).sum(axis=1) + 1e-9
        shares = np.clip(along / lengths, 0, 1)
        way = (shares * (2 * along - shares * lengths)).argmax(axis=1)
        offsets -= shares[np.arange(len(rows)), way, None] * ways[way]
        chance = 2 * np.sqrt(self.errors[rows] + self.variances[rows] / size) / self.scale
        clear = np.sort(offsets - np.clip(offsets, -chance, chance), axis=1)
        raised, lowered = (
            clear[:, -TELLING_GENES:].clip(min=0),
            clear[:, :TELLING_GENES].clip(max=0),
        )
        return np.linalg.norm(np.hstack([raised, lowered]), axis=1) / NOVEL_DISTANCE
