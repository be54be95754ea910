"""Which of a batch's clusters are of no known type.

Two signs add up. A cluster may lack the markers of its nearest type, or it may stand apart from
the cells of the same batch that are most like that type. A shift that touches every cell does
neither. In a batch that is strange throughout, genes that no type has are a third sign.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.markers_lost import markers_lost
from hierapp.science.classifying.profiles import Profiles
from hierapp.science.classifying.sample import Sample
from hierapp.science.classifying.witnesses import latent_chances
from hierapp.science.summaries import VARIANCE_FLOOR

# A cluster is novel if it is this many standard deviations apart, over its most extreme genes.
NOVEL_DISTANCE = 8.9
EXTREME_GENES = 10
# Along an axis on which a type varies by this much, a difference counts for half.
TOLERATED_VARIANCE = 20
# A label is broad if its states lie this many standard deviations from its mean, on average.
BROAD_FROM = 4.0
# A state this small may be a label's impurity. If a batch has no other, the latent must agree.
STRAYS = 0.03
# An abundant gene drifts with the quality of a cell, by about this share of its log expression.
DRIFT = 0.2
# Once even the best cells have lost this much of their markers, the whole sample is in doubt.
BEST_CELLS = 0.12
DOUBTFUL_SAMPLE = (0.36, 0.52)
# Genes that no type has may be a batch effect, but not if markers are lost as well. This is the
# range of the best cells' foreign genes squared, times the typical cell's lost markers.
STRANGE_SAMPLE = (0.14, 0.24)
# If the best cells correlate this well with their types, such genes come from another pipeline.
SAME_TISSUE = (0.75, 0.85)
# On a few shared genes no markers are left to lose, but even the best cells of another tissue
# correlate this little with their nearest type.
UNRELATED_SAMPLE = (0.2, 0.4)


@dataclass(frozen=True, eq=False)
class Novelty:
    """A row for each cluster."""

    # Above 1 is novel.
    score: np.ndarray
    # The part of the score that is distance from the batch's own cells of the nearest type.
    distance: np.ndarray
    # Each gene's expression above that type's, in standard deviations.
    excess: np.ndarray


def novelty_of(profiles: Profiles, sample: Sample, types: np.ndarray) -> Novelty:
    """`types` has each cluster's nearest."""
    batch = _Batch(profiles, sample, types)
    members = {kind: np.flatnonzero(types == kind) for kind in np.unique(types)}
    lost, distance = np.zeros((2, len(types)))
    for kind, rows in members.items():
        offsets, states = batch.states_of(kind, rows)
        for state in np.unique(states):
            some, own = rows[states == state], np.maximum(profiles.means[kind] + offsets[state], 0)
            errors = np.sqrt(batch.errors[some])
            lost[some] = markers_lost(profiles, kind, own, sample.cluster_means[some], errors)
    anchors, anchor_sizes = batch.expected(), profiles.sizes.astype(float)
    for kind, rows in members.items():
        weights = batch.typicality(kind, rows, lost[rows], anchors)
        anchors[kind] = weights @ batch.means[rows]
        anchor_sizes[kind] = 1 / (weights**2 / batch.sizes[rows]).sum()
    for kind, rows in members.items():
        distance[rows] = batch.distances(kind, rows, anchors[kind], anchor_sizes[kind], anchors)
    doubt = np.interp(np.quantile(lost[sample.clusters], BEST_CELLS), DOUBTFUL_SAMPLE, (1, 3))
    # With no cells of its type to be set beside, a cluster is described against the reference.
    against = np.where((lost * doubt > distance)[:, None], profiles.means[types], anchors[types])
    score = distance + lost * doubt + _strangeness(batch, sample, types, lost)
    return Novelty(score, distance, (batch.means - against) / batch.scale)


def _strangeness(batch: _Batch, sample: Sample, types: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Nothing, unless the whole batch is unlike the reference."""
    foreign, cells = batch.foreign(), sample.clusters
    both = np.quantile(foreign[cells], BEST_CELLS) ** 2 * np.median(lost[cells])
    seen, known = (
        (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-9)
        for rows in (sample.cluster_means, batch.profiles.means)
    )
    likeness = np.quantile((seen * known[types]).mean(axis=1)[cells], 1 - BEST_CELLS)
    unrelated = np.interp(likeness, UNRELATED_SAMPLE, (1, 0))
    strange = np.interp(both, STRANGE_SAMPLE, (0, 1)) * np.interp(likeness, SAME_TISSUE, (1, 0))
    return foreign * strange + unrelated


class _Batch:
    def __init__(self, profiles: Profiles, sample: Sample, types: np.ndarray) -> None:
        self.profiles, self.sizes, self._sample = profiles, sample.cluster_sizes, sample
        # A copy, since `states_of` moves a broad label's clusters to its mean.
        self.means = sample.cluster_means.copy()
        noise = sample.noise
        drift = DRIFT * self.sizes @ self.means / self.sizes.sum()
        within = (noise + profiles.weights @ profiles.variances) / 2
        self.scale = np.sqrt(within + drift**2 + VARIANCE_FLOOR)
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

    def foreign(self) -> np.ndarray:
        """How far each cluster's genes rise above every type's, in units of NOVEL_DISTANCE."""
        above = self.means - 2 * np.sqrt(self.errors) - self.profiles.means.max(axis=0)
        raised = np.sort(above / self.scale, axis=1)[:, -EXTREME_GENES:].clip(min=0)
        return np.linalg.norm(raised, axis=1) / NOVEL_DISTANCE

    def states_of(self, kind: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Offsets from a type's mean, and each cluster's. Only a broad label has more than one."""
        states = self.profiles.states[kind]
        ways = states.offsets / self.scale
        apart = np.linalg.norm(np.sort(np.abs(ways), axis=1)[:, -2 * EXTREME_GENES :], axis=1)
        if states.shares @ apart >= BROAD_FROM:
            offsets = (self.means[rows] - self.expected(but_for=kind)[kind]) / self.scale
            best, shares = _nearest_ways(offsets, ways)
            usual = np.average(states.shares[best], weights=self.sizes[rows]) > STRAYS
            if usual or self._latent_agrees(kind, rows):
                self.means[rows] -= shares * states.offsets[best]
                return states.offsets, best
        return np.zeros_like(ways[:1]), np.zeros(len(rows), int)

    def _latent_agrees(self, kind: int, rows: np.ndarray) -> bool:
        latent = self._sample.latent[np.isin(self._sample.clusters, rows)]
        return latent_chances(self.profiles, latent)[:, kind].mean() > 0.5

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
        axes = self.profiles.states[kind].axes / self.scale
        damping = np.linalg.solve(axes @ axes.T + TOLERATED_VARIANCE * np.eye(len(axes)), axes)
        offsets, ways = ((points - anchor) / self.scale for points in (self.means[rows], others))
        offsets, ways = (v - (v @ axes.T) @ damping.astype(np.float32) for v in (offsets, ways))
        best, shares = _nearest_ways(offsets, ways)
        offsets -= shares * ways[best]
        chance = 2 * np.sqrt(self.errors[rows] + self.variances[rows] / size) / self.scale
        clear = np.sort(offsets - np.clip(offsets, -chance, chance), axis=1)
        raised, lowered = (
            clear[:, -EXTREME_GENES:].clip(min=0),
            clear[:, :EXTREME_GENES].clip(max=0),
        )
        return np.linalg.norm(np.hstack([raised, lowered]), axis=1) / NOVEL_DISTANCE


def _nearest_ways(offsets: np.ndarray, ways: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each offset, which of `ways` passes nearest, and the share of it gone by then."""
    along, lengths = offsets @ ways.T, np.square(ways).sum(axis=1) + 1e-9
    shares = np.clip(along / lengths, 0, 1)
    best = (shares * (2 * along - shares * lengths)).argmax(axis=1)
    return best, shares[np.arange(len(offsets)), best, None]
