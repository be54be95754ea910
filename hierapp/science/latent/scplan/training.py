"""Training in rounds. Between them, every cell's candidates and batch are reviewed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from hierapp.model.progress import Progress
from hierapp.science.latent.cells import Cells
from hierapp.science.latent.scplan.inputs import (
    DEPTH,
    Training,
    batch_correction,
    familiarity,
    neighbours_of,
    unit,
)
from hierapp.science.latent.scplan.levels import Level
from hierapp.science.latent.scplan.network import Network, Pool
from hierapp.science.latent.scplan.novelty import e_scores, novelty_at
from hierapp.science.latent.scplan.recipe import Recipe
from hierapp.science.latent.trainer import train
from hierapp.science.structure import softmax

MINIBATCH = 128
# The batches are corrected before each of these stretches.
PRETRAINING_ROUNDS = (2, 4)
# Fewer cells than this are drawn no more often each, or they would be learned by heart.
SMALL_SAMPLE = 400
PROTOTYPE_TEMPERATURE = 0.1
# The classifier's say, beside the prototypes', in which type is nearest.
CLASSIFIER_SHARE = 0.3
# A prototype counts as this many of a batch's own cells.
PROTOTYPE_CELLS = 3
# A cell's say in its batch's correction is its E-score at the root to this power, so that a new
# type is not taken for a batch effect and corrected away. Once found novel, it has less still.
TRUST_POWER = 8
NOVEL_TRUST = 0.05


def training_steps(n_cells: int, n_types: int) -> int:
    return int(170 + 2.1 * n_cells**0.5 + 5.6 * n_types)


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
        totals = training.typed @ training.counts
        self.network = Network(totals, training.n_batches, n_types, recipe).to(device)
        self.neighbours = neighbours_of(training, progress)
        self.likeliest = training.allowed.argmax(axis=1)
        self.network.correct(batch_correction(training, self.likeliest, np.zeros(n_cells)))
        self.familiarity = np.ones(training.n_batches)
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
        descent = [*range(1, len(self.levels)), len(self.levels) - 1]
        n_rounds = 1 + sum(PRETRAINING_ROUNDS) + len(descent)
        steps = self.recipe.effort * training_steps(*self.training.allowed.shape)
        length = int(steps / n_rounds) + 1

        def rounds(n: int, weight_of_others: float) -> Sequence[Tensor]:
            return self.drawn(n * length * MINIBATCH, weight_of_others).split(MINIBATCH)

        def minibatches() -> Iterator[Tensor]:
            # Until its types have been guessed, nothing tells a batch's effect from its make-up.
            yield from rounds(1, weight_of_others=0)
            for n in PRETRAINING_ROUNDS:
                self.review(0)
                yield from rounds(n, weight_of_others=0.5)
            self.test_novelty()
            for level in descent:
                self.review(level)
                yield from rounds(1, weight_of_others=1)

        stream = minibatches()
        train(
            [weight for weight in self.network.parameters() if weight.requires_grad],
            lambda step: self.loss(next(stream), step),
            length * n_rounds,
            peak_rate=5e-3,
            progress=progress,
            weight_decay=0.1,
        )
        self.latent = self.network.latent_of(self.cells)

    def review(self, level: int) -> None:
        training, recipe = self.training, self.recipe
        latent, classes = self.network.latent_of(self.cells), self.levels[level].classes
        if not self.level:
            sums = training.allowed[training.typed].T @ latent[training.typed]
            self.prototypes = self._tensor(unit(sums))
        descending, self.level = level > self.level, level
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
            scores = e_scores(softmax(latent @ self.network.weights()) @ self.levels[1].classes)
            trust = chances.max(axis=1) * scores[self.neighbours].mean(axis=1) ** TRUST_POWER
            trust[self.novelty > 1] *= NOVEL_TRUST
            self.familiarity = familiarity(training, trust)
            self.network.correct(batch_correction(training, self.likeliest, trust))

    def test_novelty(self) -> None:
        """A cell is novel at the broadest level that says so.

        Before any cell learns from its own guess, which would make novel ones as sure as the rest.
        """
        latent, weights = self.network.latent_of(self.cells), self.network.weights()
        for level in reversed(self.levels[1:]):
            own = novelty_at(level, self.training, self.neighbours, latent, weights, self.recipe)
            self.novel_under[own > 1] = level.parent_depth
            self.novelty = np.maximum(self.novelty, own)

    def by_prototypes(self, latent: np.ndarray) -> np.ndarray:
        """Cells x types. Each batch first draws the prototypes towards its own cells."""
        training, prototypes = self.training, self.prototypes.cpu().numpy()
        logits = CLASSIFIER_SHARE * latent @ self.network.weights()
        logits[~training.allowed] = -1e4
        scaled = latent * (1 - CLASSIFIER_SHARE) / PROTOTYPE_TEMPERATURE
        chances = softmax(logits + scaled @ prototypes.T)
        unlabelled = training.allowed.sum(axis=1) == len(prototypes)
        for batch in np.unique(training.batches):
            cells = np.flatnonzero(training.batches == batch)
            known = latent[cells] * (self.novelty[cells, None] <= 1)
            # A sample may be sorted cells, but a broad label is expected to hold its subtypes.
            power = np.float32(self.recipe.abundance_prior) * unlabelled[cells, None]
            for _ in range(self.recipe.prototype_adaptations):
                own = unit(chances[cells].T @ known + PROTOTYPE_CELLS * prototypes)
                prior = power * np.log1p(chances[cells].sum(axis=0))
                chances[cells] = softmax(logits[cells] + scaled[cells] @ own.T + prior)
        return chances

    def drawn(self, size: int, weight_of_others: float) -> Tensor:
        """Cells of known type, the rare ones more often, and others. Novel cells leave training."""
        typed, others = self.training.typed, ~self.training.typed & (self.novelty <= 1)
        weights = typed / (np.bincount(self.likeliest, typed)[self.likeliest] + 1e-9) ** 0.5
        weights /= weights.sum()
        # Training on another tissue would only draw it towards some known type.
        familiar = others * self.familiarity[self.training.batches]
        weights += familiar * weight_of_others / max(others.sum(), SMALL_SAMPLE)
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
            return loss + recipe.contrast * alone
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
