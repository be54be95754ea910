"""Train a reference network, map a query onto it by surgery, and read off the latent."""

from __future__ import annotations

import numpy as np
import torch
from scipy import sparse

from hierapp.model.progress import Progress
from hierapp.model.settings import BuildSettings
from hierapp.science.latent.cells import Cells
from hierapp.science.latent.scvi import Scvi, Weights, initial_weights
from hierapp.science.latent.trainer import on_best_device, train

MINIBATCH = 128


def training_steps(n_cells: int, n_types: int) -> int:
    """More cells, and finer types, have more to teach."""
    return int(100 + 4 * n_cells**0.5 + 4 * n_types)


def fit_reference(
    counts: sparse.csr_array,
    batches: np.ndarray,
    n_batches: int,
    n_types: int,
    settings: BuildSettings,
    progress: Progress,
) -> Scvi:
    steps = int(settings.effort * training_steps(counts.shape[0], n_types))

    def fit(device: torch.device) -> Scvi:
        cells = Cells(counts, batches, n_batches, device)
        sample = next(cells.shuffled(2048))
        weights = initial_weights(sample, settings.dimensions, settings.likelihood == "zinb")
        model = Scvi(weights, n_batches).to(device)
        stream = cells.shuffled(MINIBATCH)
        train(
            model.parameters(),
            lambda step: model.loss(next(stream), step, prior_weight=min(1, 2 * step / steps)),
            steps,
            peak_rate=8e-3,
            progress=progress,
            weight_decay=0.01,
        )
        return model

    return on_best_device(fit, settings.seed)


def fit_query(
    weights: Weights,
    genes: np.ndarray,
    counts: sparse.csr_array,
    batches: np.ndarray,
    n_batches: int,
    seed: int,
    progress: Progress,
) -> Scvi:
    """Surgery: fresh offsets for each batch, and a frozen copy of everything else.

    `genes` says where the columns of `counts` stand among the reference's genes.
    """
    steps = int(60 + 20 * n_batches**0.5)

    def fit(device: torch.device) -> Scvi:
        model = Scvi(weights, n_batches, genes).to(device)
        model.shared.requires_grad_(False)
        stream = Cells(counts, batches, n_batches, device, model.share_of_counts).shuffled(
            MINIBATCH
        )
        train(
            model.offsets.parameters(),
            lambda step: model.loss(next(stream), step, prior_weight=1),
            steps,
            peak_rate=8e-2,
            progress=progress,
        )
        return model

    return on_best_device(fit, seed)


@torch.no_grad()
def latent_of(model: Scvi, counts: sparse.csr_array, batches: np.ndarray) -> np.ndarray:
    offsets = model.offsets["read"]
    cells = Cells(counts, batches, len(offsets), offsets.device, model.share_of_counts)
    return torch.cat([model.encode(some)[0] for some in cells.in_order()]).cpu().numpy()
