"""Train scPLAN on a sample of cells, and then ask it about all of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from hierapp.model.progress import Progress
from hierapp.science.latent.cells import Cells
from hierapp.science.latent.scplan.inputs import DEPTH, Training
from hierapp.science.latent.scplan.levels import levels_of
from hierapp.science.latent.scplan.recipe import Recipe
from hierapp.science.latent.scplan.training import Learner
from hierapp.science.latent.trainer import on_best_device
from hierapp.science.neighbours import nearest, single_threaded
from hierapp.science.structure import softmax


class Verdicts(NamedTuple):
    chances: np.ndarray  # cells x types
    # Above 1 is novel: a new kind of the node at depth `novel_under` on the cell's path.
    novelty: np.ndarray
    novel_under: np.ndarray


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Cells learn from their own guesses, which magnifies any change in how sums are rounded."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with single_threaded():
            yield
    finally:
        torch.set_num_threads(before)


class Scplan:
    def __init__(
        self,
        training: Training,
        paths: Sequence[Sequence[int]],
        recipe: Recipe,
        seed: int,
        progress: Progress,
    ) -> None:
        """`paths` has each type's way down from the root."""
        levels = levels_of(paths, recipe.level_by_level)

        def fit(device: torch.device) -> Learner:
            learner = Learner(training, levels, recipe, device, progress.part(0, 0.08))
            learner.fit(progress.part(0.08, 1))
            return learner

        self.learner = on_best_device(fit, seed)

    def latent_of(self, counts: sparse.csr_array, batches: np.ndarray) -> np.ndarray:
        n_batches, device = self.learner.training.n_batches, self.learner.cells.device
        return self.learner.network.latent_of(Cells(counts, batches, n_batches, device, DEPTH))

    def verdicts(self, source: int, latent: np.ndarray, allowed: np.ndarray) -> Verdicts:
        """A cell that was not trained on has the neighbours and novelty of the nearest that was."""
        learner, weights = self.learner, self.learner.network.weights()
        trained = np.flatnonzero(learner.training.sources == source)
        twins = trained[nearest(learner.latent[trained], latent, 1)[1][:, 0]]
        beliefs = softmax(np.where(learner.training.allowed, learner.latent @ weights, -1e4))
        around = sum(beliefs[column] for column in learner.neighbours[twins].T)
        chances = softmax(np.where(allowed, latent @ weights, -1e4))
        chances += allowed * around / learner.neighbours.shape[1]
        # Smoothed labels and thinned cells leave the classifier less sure than it is right.
        chances **= 2
        chances /= chances.sum(axis=1, keepdims=True)
        return Verdicts(chances, learner.novelty[twins], learner.novel_under[twins])
