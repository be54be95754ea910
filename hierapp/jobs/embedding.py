"""Put datasets into a reference's space: by training a new network, or by surgery on one."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from hierapp.model.categories import Categories
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress
from hierapp.model.reference import Columns, Embedding, Reference
from hierapp.model.settings import BuildSettings
from hierapp.science.expression import by_first_cell, even_sample, shared_genes
from hierapp.science.summaries import summarise
from hierapp.science.variable_genes import variable_genes

if TYPE_CHECKING:
    from hierapp.science.latent.scvi import Scvi

TRAINING_CELLS = 60_000
SURGERY_CELLS = 20_000
FEWEST_GENES = 50
SMALLEST_GENE_SHARE = 0.05
GENE_ADVICE = (
    "They may be from different species, or name their genes in a way that is not recognised. "
    "Use files with all their genes, named by symbol or Ensembl id."
)


def train_reference(
    datasets: Sequence[Dataset],
    labels: Mapping[str, Categories],
    settings: BuildSettings,
    progress: Progress,
) -> tuple[Reference, dict[str, Embedding]]:
    common = _common_genes(datasets)
    random = np.random.default_rng(settings.seed)
    samples, batches, n_batches = [], {}, 0
    for dataset, part in progress.part(0, 0.08, "Choosing genes").split(datasets):
        own = dataset.batches()
        strata = own * (len(labels[dataset.name].values) + 1) + by_first_cell(
            labels[dataset.name].codes
        )
        cells = even_sample(strata, TRAINING_CELLS // len(datasets), random)
        counts = dataset.require_counts().take(cells, shared_genes(common, dataset.genes)[1], part)
        batches[dataset.name] = own + n_batches
        samples.append((counts, batches[dataset.name][cells]))
        n_batches += own.max() + 1
    chosen = variable_genes(samples, settings.genes)
    genes = tuple(common[gene] for gene in chosen)

    training = progress.part(0.08, 0.75, "Training the reference")
    from hierapp.science.latent.fitting import fit_reference

    model = fit_reference(
        sparse.vstack([counts[:, chosen] for counts, _ in samples], format="csr"),
        np.concatenate([sampled for _, sampled in samples]),
        n_batches,
        max(len(labels[dataset.name].values) for dataset in datasets),
        settings,
        training,
    )
    weights = model.weights()
    digest = hashlib.sha256(b"".join(weight.tobytes() for weight in weights.values())).hexdigest()
    reference = Reference(digest, genes, weights, settings)
    embeddings = {
        dataset.name: _embed(
            reference, model, dataset, batches[dataset.name], labels[dataset.name], part
        )
        for dataset, part in progress.part(0.75, 1, "Placing cells").split(datasets)
    }
    return reference, embeddings


def map_query(
    reference: Reference, dataset: Dataset, labels: Categories | None, seed: int, progress: Progress
) -> Embedding:
    """Needs the reference's network alone, and leaves it as it was."""
    genes, columns = shared_genes(reference.genes, dataset.genes)
    if len(genes) < max(FEWEST_GENES, SMALLEST_GENE_SHARE * len(reference.genes)):
        raise UserError(
            f"{dataset.name} has only {len(genes):,} of the reference's "
            f"{len(reference.genes):,} genes, too few to place its cells. {GENE_ADVICE}"
        )
    training = progress.part(0, 0.6, f"Mapping {dataset.name}")
    from hierapp.science.latent.fitting import fit_query

    batches = dataset.batches()
    cells = even_sample(batches, SURGERY_CELLS, np.random.default_rng(seed))
    counts = dataset.require_counts().take(cells, columns, training.part(0, 0.2))
    model = fit_query(
        reference.weights,
        genes,
        counts,
        batches[cells],
        batches.max() + 1,
        seed,
        training.part(0.2, 1),
    )
    return _embed(reference, model, dataset, batches, labels, progress.part(0.6, 1))


def _embed(
    reference: Reference,
    model: Scvi,
    dataset: Dataset,
    batches: np.ndarray,
    labels: Categories | None,
    progress: Progress,
) -> Embedding:
    from hierapp.science.latent.fitting import latent_of

    counts, columns = dataset.require_counts(), shared_genes(reference.genes, dataset.genes)[1]
    pieces = counts.pieces(progress.part(0, 0.3))
    latent = np.vstack(
        [latent_of(model, piece[:, columns], batches[rows]) for rows, piece in pieces]
    )
    groups = by_first_cell(labels.codes) if labels else np.zeros(dataset.n_cells, np.int32)
    summary = summarise(
        counts, groups, reference.settings.seed, progress.part(0.3, 1), dataset.genes
    )
    own_batches = dataset.batches().astype(np.int32) if dataset.batch_column else None
    chosen = Columns.of(dataset) if labels else replace(Columns.of(dataset), labels="")
    found = len(columns) / len(reference.genes)
    return Embedding(latent, summary, found, chosen, own_batches)


def _common_genes(datasets: Sequence[Dataset]) -> list[str]:
    common = sorted(set.intersection(*(set(dataset.genes) for dataset in datasets)))
    if len(common) < FEWEST_GENES:
        names = " and ".join(dataset.name for dataset in datasets)
        raise UserError(
            f"Only {len(common):,} genes are found in all of {names}; a reference needs at least "
            f"{FEWEST_GENES}. {GENE_ADVICE}"
        )
    return common
