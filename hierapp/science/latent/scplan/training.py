"""Training in rounds. Before each, every cell's candidates, novelty and batch are reviewed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hierapp.model.progress import Progress
from hierapp.science.expression import membership
from hierapp.science.latent.cells import Cells
from hierapp.science.latent.scplan.inputs import (
    DEPTH,
    Training,
    neighbours_of,
    standardisation,
    unit,
)
from hierapp.science.latent.scplan.levels import Level
from hierapp.science.latent.scplan.network import Network, Pool
from hierapp.science.latent.scplan.novelty import novelty_at
from hierapp.science.latent.scplan.recipe import Recipe
from hierapp.science.latent.trainer import train
from hierapp.science.structure import softmax

MINIBATCH = 128
PRETRAINING_ROUNDS = 3
PROTOTYPE_TEMPERATURE = 0.1
# The classifier's say, beside the prototypes', in which type is nearest.
CLASSIFIER_SHARE = 0.3
# A prototype counts as this many of a batch's own cells.
PROTOTYPE_CELLS = 3
# A novel cell's say in its batch's correction.
NOVEL_TRUST = 0.05


def training_steps(n_cells: int, n_types: int) -> int:
    return int(120 + 1.5 * n_cells**0.5 + 4 * n_types)


class Learner:
    def __init__(
        self,
        training: Training,
        levels: Sequence[Level],
        recipe: Recipe,
        device: torch.device,
        progress: Progress,
    ) -> None:
        self.training, self.levels, self.recipe = training, levels, recipe
        n_cells, n_types = training.allowed.shape
        self.cells = Cells(training.counts, training.batches, training.n_batches, device, DEPTH)
        totals = membership(training.batches, training.n_batches) @ training.counts
        self.network = Network(totals.toarray(), n_types, recipe).to(device)
        self.neighbours = neighbours_of(training, progress)
        self.likeliest = training.allowed.argmax(axis=1)
        self.network.standardise(*standardisation(training, self.likeliest, np.zeros(n_cells)))
        # The level being learned, counted from the root's.
        self.level = 0
        # Cells x that level's classes.
        self.candidates = self.of_neighbours = np.ones((n_cells, 1), np.float32)
        self.novelty = np.zeros(n_cells)
        # The depth of the parent that a novel cell is a new kind of.
        self.novel_under = np.zeros(n_cells, np.int64)
        self.prototypes = torch.empty(0)
        self.pool = Pool(recipe.queue)
        self.latent = np.empty(0)

    def fit(self, progress: Progress) -> None:
        rounds = [*[0] * PRETRAINING_ROUNDS, *range(1, len(self.levels)), len(self.levels) - 1]
        steps = self.recipe.effort * training_steps(*self.training.allowed.shape)
        length = int(steps / len(rounds)) + 1

        def minibatches() -> Iterator[Tensor]:
            for level in rounds:
                if level:
                    self.review(level)
                yield from self.drawn(length * MINIBATCH).split(MINIBATCH)

        stream = minibatches()
        train(
            [weight for weight in self.network.parameters() if weight.requires_grad],
            lambda step: self.loss(next(stream), step),
            length * len(rounds),
            peak_rate=5e-3,
            progress=progress,
            weight_decay=0.1,
        )
        self.latent = self.network.latent_of(self.cells)
        self._test_novelty(self.latent)

    def review(self, level: int) -> None:
        training, recipe = self.training, self.recipe
        latent, classes = self.network.latent_of(self.cells), self.levels[level].classes
        if not self.level:
            sums = training.allowed[training.typed].T @ latent[training.typed]
            self.prototypes = self._tensor(unit(sums))
        descending, self.level = level > self.level, level
        self._test_novelty(latent)
        chances = self.by_prototypes(latent)
        chances += sum(chances[column] for column in self.neighbours.T) / self.neighbours.shape[1]
        chances *= training.allowed
        chances /= chances.sum(axis=1, keepdims=True)
        self.likeliest, self.of_neighbours = chances.argmax(axis=1), chances @ classes
        if descending:
            self.candidates, self.pool = self.of_neighbours.copy(), Pool(recipe.queue)
        closest = np.eye(classes.shape[1], dtype=np.float32)[self.of_neighbours.argmax(axis=1)]
        self.candidates += (1 - recipe.candidate_memory) * (closest - self.candidates)
        if recipe.correct_batches:
            trust = chances.max(axis=1) * np.where(self.novelty > 1, NOVEL_TRUST, 1)
            self.network.standardise(*standardisation(training, self.likeliest, trust))

    def _test_novelty(self, latent: np.ndarray) -> None:
        """At every level so far. A cell is novel at the broadest one that says so."""
        weights, under = self.network.weights(), np.zeros_like(self.novel_under)
        earlier = np.where(self.novelty > 1, self.novel_under, 0)
        self.novelty = np.zeros(len(latent))
        for level in reversed(self.levels[1 : self.level + 1]):
            own = novelty_at(level, self.training, self.neighbours, latent, weights, self.recipe)
            under[own > 1] = level.parent_depth
            self.novelty = np.maximum(self.novelty, own)
        # A cell that has left training drifts, so it keeps a parent that it was once found under.
        self.novel_under = np.maximum(under, earlier)

    def by_prototypes(self, latent: np.ndarray) -> np.ndarray:
        """Cells x types. Each batch first draws the prototypes towards its own cells."""
        training, prototypes = self.training, self.prototypes.cpu().numpy()
        logits = CLASSIFIER_SHARE * latent @ self.network.weights()
        logits[~training.allowed] = -1e4
        scaled = latent * (1 - CLASSIFIER_SHARE) / PROTOTYPE_TEMPERATURE
        chances = softmax(logits + scaled @ prototypes.T)
        for batch in np.unique(training.batches):
            cells = np.flatnonzero(training.batches == batch)
            known = latent[cells] * (self.novelty[cells, None] <= 1)
            for _ in range(self.recipe.prototype_adaptations):
                own = unit(chances[cells].T @ known + PROTOTYPE_CELLS * prototypes)
                chances[cells] = softmax(logits[cells] + scaled[cells] @ own.T)
        return chances

    def drawn(self, size: int) -> Tensor:
        """Cells of known type, the rare ones more often, and others. Novel cells leave training."""
        typed, others = self.training.typed, ~self.training.typed & (self.novelty <= 1)
        weights = typed / (np.bincount(self.likeliest, typed)[self.likeliest] + 1e-9) ** 0.5
        weights /= weights.sum()
        weights += others * (1 if self.level else 0.5) / max(others.sum(), 1)
        return torch.multinomial(torch.as_tensor(weights), size, replacement=True)

    def loss(self, rows: Tensor, step: int) -> Tensor:
        recipe, cells, at = self.recipe, self.cells.take(rows), rows.numpy()
        allowed, typed, candidates, classes = map(
            self._tensor,
            (
                self.training.allowed[at],
                self.training.typed[at],
                self.candidates[at],
                self.levels[self.level].classes,
            ),
        )
        latent, second = self.network.views(cells)
        chances = self.network.chances(latent)
        # Only allowed types count, so a label teaches all that it knows at every level.
        logs = ((chances * allowed) @ classes + 1e-9).log()
        loss = -(candidates * logs).sum(dim=1).mean()
        loss -= recipe.smoothing * (typed * (chances + 1e-9).log().mean(dim=1)).mean()
        loss += recipe.reconstruction * self.network.reconstruction_loss(cells, latent, step)
        if not self.level:
            batches = cells.batches.argmax(dim=1)
            alone = self.pool.contrastive_loss(latent, second, cells.rows, batches)
            return loss + recipe.contrast / 2 * alone
        predicted = candidates.argmax(dim=1)
        agreement = (self._tensor(self.of_neighbours[at]) * logs).sum(dim=1) * (1 - typed)
        by_prototypes = (latent / PROTOTYPE_TEMPERATURE @ self.prototypes.T).softmax(
            dim=1
        ) @ classes
        loss += recipe.contrast * self.pool.contrastive_loss(latent, second, predicted)
        loss -= recipe.neighbour_loss * agreement.mean()
        loss += recipe.prototype_loss * F.nll_loss((by_prototypes + 1e-9).log(), predicted)
        self._move_prototypes(latent.detach(), self.likeliest[at])
        return loss

    def _move_prototypes(self, latent: Tensor, types: np.ndarray) -> None:
        members = self._tensor(types == np.arange(len(self.prototypes))[:, None])
        kept = self.recipe.prototype_momentum ** members.sum(dim=1, keepdim=True)
        self.prototypes = F.normalize(F.normalize(members @ latent).lerp(self.prototypes, kept))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.cells.device)
