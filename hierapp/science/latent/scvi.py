"""scVI: a variational autoencoder of counts, conditioned on the batch."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hierapp.science.latent.cells import Minibatch
from hierapp.science.latent.likelihood import count_loss

HIDDEN = 128
DISPERSION_EVERY = 4
Weights = Mapping[str, np.ndarray]
# The axis along which a weight runs over genes.
GENE_AXES = {
    "gene_means": 0,
    "gene_shares": 0,
    "read": 0,
    "write": 1,
    "write_bias": 0,
    "dropout": 1,
    "log_dispersion": 0,
}


def initial_weights(sample: Minibatch, dimensions: int, zero_inflated: bool) -> Weights:
    n_genes = sample.counts.shape[1]
    shares = (sample.counts / sample.counts.sum(dim=1, keepdim=True).clamp(min=1)).mean(dim=0)

    def matrix(n_in: int, n_out: int, gain: float = 1.0) -> Tensor:
        return (torch.rand(n_in, n_out) * 2 - 1) * gain / n_in**0.5

    weights = {
        "gene_means": sample.logged.mean(dim=0),
        "gene_shares": shares + 1e-9,
        "read": matrix(n_genes, HIDDEN),
        "read_bias": torch.zeros(HIDDEN),
        "posterior": matrix(HIDDEN, 2 * dimensions),
        "posterior_bias": torch.zeros(2 * dimensions),
        "expand": matrix(dimensions, HIDDEN),
        "expand_bias": torch.zeros(HIDDEN),
        "write": matrix(HIDDEN, n_genes, 0.1),
        "write_bias": (shares + 0.01 / n_genes).log(),
        "log_dispersion": torch.zeros(n_genes),
    }
    if zero_inflated:
        weights["dropout"] = torch.full((HIDDEN, n_genes), -0.05)
    return {name: weight.cpu().numpy() for name, weight in weights.items()}


class Scvi(nn.Module):
    """Weights that all batches share, and for each batch an offset to each of three biases."""

    def __init__(self, weights: Weights, n_batches: int, genes: np.ndarray | None = None) -> None:
        """With `genes`, only those positions are read and predicted: the others are missing."""
        super().__init__()
        self.share_of_counts, self.gain = 1.0, 1.0
        if genes is not None:
            shares, strengths = weights["gene_shares"], np.square(weights["read"]).sum(axis=1)
            self.share_of_counts = float(shares[genes].sum() / shares.sum())
            # As with dropout, the genes that are present speak up for the missing.
            self.gain = float(strengths.sum() / strengths[genes].sum())
            weights = {
                name: weight.take(genes, GENE_AXES[name]) if name in GENE_AXES else weight
                for name, weight in weights.items()
            }
        self.shared = nn.ParameterDict(
            {name: nn.Parameter(torch.tensor(weight)) for name, weight in weights.items()}
        )
        self.offsets = nn.ParameterDict(
            {
                layer: nn.Parameter(torch.zeros(n_batches, len(weights[f"{layer}_bias"])))
                for layer in ("read", "expand", "write")
            }
        )

    def encode(self, cells: Minibatch) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log variance."""
        centred = (cells.logged - self.shared["gene_means"].detach()).mul_(self.gain)
        hidden = _activated(self._layer("read", centred, cells))
        posterior = torch.addmm(self.shared["posterior_bias"], hidden, self.shared["posterior"])
        mean, log_variance = posterior.chunk(2, dim=1)
        return mean, log_variance.clamp(-12, 6)

    def loss(self, cells: Minibatch, step: int, prior_weight: float) -> Tensor:
        mean, log_variance = self.encode(cells)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        hidden = _activated(self._layer("expand", latent, cells))
        log_dispersion = self.shared["log_dispersion"]
        reconstruction = count_loss(
            cells.counts,
            self._layer("write", hidden, cells),
            log_dispersion.detach() if step % DISPERSION_EVERY else log_dispersion,
            hidden @ self.shared["dropout"] if "dropout" in self.shared else None,
        )
        divergence = (mean.square() + log_variance.exp() - log_variance).sum(dim=1).mean() / 2
        return reconstruction + prior_weight * divergence

    def weights(self) -> Weights:
        """The shared weights, set for an average batch, which is where a new batch starts."""
        weights = {name: weight.detach().clone() for name, weight in self.shared.items()}
        for layer, offsets in self.offsets.items():
            weights[f"{layer}_bias"] += offsets.detach().mean(dim=0)
        return {name: weight.cpu().numpy() for name, weight in weights.items()}

    def _layer(self, name: str, inputs: Tensor, cells: Minibatch) -> Tensor:
        biases = cells.batches @ (self.offsets[name] + self.shared[f"{name}_bias"])
        return biases.addmm_(inputs, self.shared[name])


def _activated(values: Tensor) -> Tensor:
    return F.layer_norm(values, values.shape[1:]).relu()
