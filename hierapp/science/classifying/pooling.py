"""One profile for each type, from all the datasets that have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.profiles import Profiles, States
from hierapp.science.expression import shared_genes
from hierapp.science.neighbours import nearest


@dataclass(frozen=True, eq=False)
class Source:
    """One dataset's profiles, and the pooled type of each."""

    profiles: Profiles
    types: np.ndarray
    # Clusters of its unlabelled cells, to show its batch effect if its few types cannot.
    rest: Profiles | None = None


def pooled(sources: Sequence[Source]) -> Profiles:
    """Each source is first made to look like those before it, by the types that they share."""
    genes = tuple(dict.fromkeys(gene for source in sources for gene in source.profiles.genes))
    n_types = max(source.types.max() for source in sources) + 1
    says, sums, squares = np.zeros((3, n_types, len(genes)), np.float32)
    sizes = np.zeros(n_types, np.float32)
    latent_sums = np.zeros((n_types, sources[0].profiles.latent_means.shape[1]), np.float32)
    versions: list[list[_Version]] = [[] for _ in sizes]
    for source in sources:
        own, types = source.profiles, source.types
        columns = shared_genes(own.genes, genes)[1]
        place = np.ix_(types, columns)
        guide, guided = own, place
        if source.rest and len(known := np.flatnonzero(sizes)):
            guide, centres = source.rest, latent_sums[known] / sizes[known, None]
            guided = np.ix_(known[nearest(centres, guide.latent_means, 1)[1][:, 0]], columns)
        means = _aligned(own.means, guide, sums[guided], says[guided])
        say = np.sqrt(own.sizes)[:, None]
        says[place] += say
        sums[place] += say * means
        squares[place] += say * own.variances
        sizes[types] += own.sizes
        latent_sums[types] += own.sizes[:, None] * own.latent_means
        for row, kind in enumerate(types):
            versions[kind].append(_Version(columns, say[row, 0], means[row], own.states[row]))

    means, variances = (_averaged(total, says) for total in (sums, squares))
    covariance = np.average(
        [source.profiles.latent_covariance for source in sources],
        axis=0,
        weights=[source.profiles.sizes.sum() for source in sources],
    )
    states = tuple(map(_joined, means, versions))
    return Profiles(
        genes, sizes, means, variances, states, latent_sums / sizes[:, None], covariance
    )


class _Version(NamedTuple):
    """A type as one dataset has it."""

    columns: np.ndarray
    say: float
    mean: np.ndarray
    states: States


def _aligned(means: np.ndarray, guide: Profiles, sums: np.ndarray, says: np.ndarray) -> np.ndarray:
    """`means`, corrected in the way that brings the guide's types to the pool's."""
    shared = says.any(axis=1)
    if not shared.any():
        return means
    target = np.where(says > 0, sums / np.maximum(says, 1e-9), guide.means)
    factor, offset = gene_effects(guide.means[shared], target[shared], say_of(guide.sizes[shared]))
    return np.maximum(means * factor + offset, 0)


def _averaged(totals: np.ndarray, says: np.ndarray) -> np.ndarray:
    """A gene that no dataset measured in a type says nothing about it, so it gets the average."""
    return np.where(
        says > 0, totals / np.maximum(says, 1e-9), totals.sum(axis=0) / says.sum(axis=0)
    )


def _joined(mean: np.ndarray, versions: Sequence[_Version]) -> States:
    shares = np.concatenate([version.say * version.states.shares for version in versions])
    offsets = [
        np.zeros((len(version.states.shares), len(mean)), np.float32) for version in versions
    ]
    for rows, (columns, _, own_mean, states) in zip(offsets, versions, strict=True):
        rows[:, columns] = states.offsets + own_mean - mean[columns]
    return States(shares / shares.sum(), np.vstack(offsets))
