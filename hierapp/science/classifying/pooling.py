"""One profile for each type, from all the datasets that have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.profiles import SPREAD_AXES, Profiles, strongest
from hierapp.science.expression import shared_genes
from hierapp.science.summaries import VARIANCE_FLOOR


@dataclass(frozen=True, eq=False)
class Source:
    """One dataset's profiles, and the pooled type of each."""

    profiles: Profiles
    types: np.ndarray


def pooled(sources: Sequence[Source]) -> Profiles:
    """Each source is first made to look like those before it, by the types that they share."""
    if len(sources) == 1 and np.all(np.diff(sources[0].types) == 1):
        return sources[0].profiles
    genes = tuple(dict.fromkeys(gene for source in sources for gene in source.profiles.genes))
    n_types = max(source.types.max() for source in sources) + 1
    says, sums, squares = np.zeros((3, n_types, len(genes)), np.float32)
    sizes = np.zeros(n_types, np.float32)
    latent_sums = np.zeros((n_types, sources[0].profiles.latent_means.shape[1]), np.float32)
    versions: list[list[tuple[np.ndarray, float, np.ndarray, np.ndarray]]] = [[] for _ in sizes]
    for source in sources:
        own, types = source.profiles, source.types
        columns = shared_genes(own.genes, genes)[1]
        place = np.ix_(types, columns)
        means = _aligned(own, sums[place], says[place])
        say = np.sqrt(own.sizes)[:, None]
        says[place] += say
        sums[place] += say * means
        squares[place] += say * own.variances
        sizes[types] += own.sizes
        latent_sums[types] += own.sizes[:, None] * own.latent_means
        for row, kind in enumerate(types):
            versions[kind].append((columns, say[row, 0], means[row], own.spreads[row]))

    known = says > 0
    means, variances = (_filled(total / np.maximum(says, 1e-9), known) for total in (sums, squares))
    scale = np.sqrt(variances.mean(axis=0) + VARIANCE_FLOOR)
    spreads = np.stack(
        [_spread(mean, own, scale) for mean, own in zip(means, versions, strict=True)]
    )
    covariance = np.average(
        [source.profiles.latent_covariance for source in sources],
        axis=0,
        weights=[source.profiles.sizes.sum() for source in sources],
    )
    return Profiles(
        genes, sizes, means, variances, spreads, latent_sums / sizes[:, None], covariance
    )


def _aligned(own: Profiles, sums: np.ndarray, says: np.ndarray) -> np.ndarray:
    shared = says.any(axis=1)
    if not shared.any():
        return own.means
    target = np.where(says > 0, sums / np.maximum(says, 1e-9), own.means)
    factor, offset = gene_effects(own.means[shared], target[shared], say_of(own.sizes[shared]))
    return np.maximum(own.means * factor + offset, 0)


def _filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A gene that no dataset measured in a type says nothing about it: it gets the average."""
    return np.where(known, values, values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)).astype(
        np.float32
    )


def _spread(
    mean: np.ndarray,
    versions: Sequence[tuple[np.ndarray, float, np.ndarray, np.ndarray]],
    scale: np.ndarray,
) -> np.ndarray:
    """A type varies as it does within each dataset, and as it does between them."""
    total = sum(say for _, say, _, _ in versions)
    rows = np.zeros((len(versions), SPREAD_AXES + 1, len(mean)), np.float32)
    for block, (columns, say, own_mean, axes) in zip(rows, versions, strict=True):
        block[:, columns] = np.vstack([axes, own_mean - mean[columns]]) * (say / total) ** 0.5
    stacked = rows.reshape(-1, len(mean))
    scaled = stacked / scale
    return strongest(stacked, scaled @ scaled.T, SPREAD_AXES)
