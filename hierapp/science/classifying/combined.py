"""The default classifier: genes and latent together, adapted to each batch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hierapp.science.classifying.correction import gene_effects, say_of
from hierapp.science.classifying.novelty import Novelty, novelty_of
from hierapp.science.classifying.profiles import Profiles
from hierapp.science.classifying.sample import Sample
from hierapp.science.classifying.smoothing import smoothed
from hierapp.science.classifying.witnesses import GeneModel, latent_chances
from hierapp.science.structure import mixed, softmax

ROUNDS = 3
# The least chance that the latent gives a type, so that it cannot overrule the genes.
LATENT_FLOOR = 0.02
# The latent's own say in the first guess; half as much if the reference's types are so small.
LATENT_SHARE_AT_START, CELLS_TO_LEARN = 0.6, 10
# How far a type's profile moves towards the cells given to it; half as far with so few cells.
ADAPTATION = 0.7
CELLS_TO_ADAPT = 30
# The power of a type's abundance in its prior: in a varied sample, and in one of a single type.
ABUNDANCE_POWERS = (0.35, 0.85)
# Between these novelty scores, a cluster loses its say in what its type looks like.
DOUBTED_FROM, IGNORED_FROM = 0.55, 1.0
# The share of the reference's variety at which a sample counts as fully varied.
VARIED_FROM = 0.5
# A call that only holds after batch correction is a little less sure.
UNCORRECTED_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Prediction:
    chances: np.ndarray  # cells x types
    # Above 1 is novel.
    novelty: np.ndarray
    clusters: Novelty


def predict(profiles: Profiles, sample: Sample, allowed: np.ndarray | None = None) -> Prediction:
    """With `allowed` (cells x types), the batch is read on the understanding that each cell is of
    one of those types. The chances that come back are still for every type."""
    if allowed is None:
        allowed = np.ones((1, len(profiles.sizes)), dtype=bool)
    barred = np.where(allowed, np.float32(0), np.float32(-1e4))

    def judged(chances: np.ndarray) -> Novelty:
        return novelty_of(profiles, sample, sample.by_cluster(chances).argmax(axis=1))

    model = GeneModel.of(profiles)
    logged = sample.logged[:, : model.n_genes]
    by_latent = np.log(latent_chances(profiles, sample.latent) + LATENT_FLOOR)
    by_genes = model.logits(logged)
    # Surgery and adaptation would spread a sample of one type over its relatives.
    trust = _variety(profiles, softmax(by_genes + barred).sum(axis=0))
    learnt = float(profiles.weights @ (profiles.sizes / (profiles.sizes + CELLS_TO_LEARN)))
    chances = mixed(
        softmax(by_genes + trust * by_latent + barred),
        softmax(by_latent + barred),
        trust * learnt * LATENT_SHARE_AT_START,
    )
    doubts = np.interp(judged(chances).score, (DOUBTED_FROM, IGNORED_FROM), (1, 0.01))
    say = doubts.astype(np.float32)[sample.clusters, None]
    for _ in range(ROUNDS):
        members = say * chances**2 / np.square(chances).sum(axis=1, keepdims=True)
        sizes = members.sum(axis=0) + 1e-6
        adapted = _adapted(model, members.T @ logged / sizes[:, None], sizes, sample.noise, trust)
        prior = mixed(*ABUNDANCE_POWERS, 1 - trust) * np.log1p(sizes)
        logits = adapted.logits(logged) + trust * by_latent + prior
        chances = softmax(logits + barred)

    novelty = judged(chances)
    chances = smoothed(sample, logits, chances)
    chances = mixed(chances, softmax(by_genes), UNCORRECTED_SHARE)
    # By squares, so that a small novel group is not diluted by the known cells around it.
    by_cell = np.sqrt(sample.among_neighbours(np.square(novelty.score)[sample.clusters]))
    return Prediction(chances, by_cell, novelty)


def _adapted(
    model: GeneModel, seen: np.ndarray, sizes: np.ndarray, noise: np.ndarray, trust: float
) -> GeneModel:
    """The model for a batch in which the types have these means and sizes."""
    say = say_of(sizes)
    factor, offset = gene_effects(model.means, seen, say)
    expected = model.means * factor + offset
    misfit = seen - expected
    # A gene that the correction fails to explain is a poor witness.
    variance = (model.noise * factor**2 + noise[: model.n_genes]) / 2 + 2 * say @ misfit**2
    moved = trust * ADAPTATION * (sizes / (sizes + CELLS_TO_ADAPT))[:, None]
    errors = model.errors * np.square(factor * (1 - moved))
    return GeneModel(expected + moved * misfit, model.axes * factor, variance, errors)


def _variety(profiles: Profiles, sizes: np.ndarray) -> float:
    """1 for a sample with a good part of the reference's variety, falling to 0 for one type."""
    places = profiles.places

    def spread(weights: np.ndarray) -> float:
        return float(weights @ np.square(places - weights @ places).sum(axis=1))

    share = spread(sizes / sizes.sum()) / (spread(profiles.weights) + 1e-9)
    return min(1.0, share / VARIED_FROM) ** 2
