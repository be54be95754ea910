"""Put datasets into a reference's space: by training a new network, or by surgery on one."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from hierapp.jobs import imported, model_inputs
from hierapp.model.categories import Categories
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress
from hierapp.model.reference import (
    AtlasLatent,
    Columns,
    Embedding,
    ImportedModel,
    Reference,
    Summary,
)
from hierapp.model.settings import BuildSettings
from hierapp.science.expression import by_first_cell, even_sample, shared_genes
from hierapp.science.latent.observed import Observed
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


@dataclass(frozen=True, eq=False)
class _Input:
    """A dataset, with its batches as the network numbers them."""

    dataset: Dataset
    labels: Categories | None
    batches: np.ndarray
    extras: Mapping[str, np.ndarray]

    def observed(self, cells: np.ndarray | slice, counts: sparse.csr_array) -> Observed:
        extras = {name: values[cells] for name, values in self.extras.items()}
        return Observed(counts, self.batches[cells], extras)

    @property
    def groups(self) -> np.ndarray:
        return by_first_cell(self.labels.codes) if self.labels else np.zeros_like(self.batches)


def train_reference(
    datasets: Sequence[Dataset],
    labels: Mapping[str, Categories],
    settings: BuildSettings,
    progress: Progress,
) -> tuple[Reference, dict[str, Embedding]]:
    common = common_genes(datasets)
    antibodies = model_inputs.antibodies_for(datasets, settings)
    random = np.random.default_rng(settings.seed)
    inputs, samples, n_batches, n_labels = [], [], 0, 0
    for dataset, part in progress.part(0, 0.08, "Choosing genes").split(datasets):
        own = labels[dataset.name]
        extras = model_inputs.antibody_counts(dataset, antibodies)
        extras |= model_inputs.numbered_labels(own, n_labels, settings)
        inputs.append(given := _Input(dataset, own, dataset.batches() + n_batches, extras))
        n_batches, n_labels = given.batches.max() + 1, n_labels + len(own.values)
        strata = given.batches * (len(own.values) + 1) + given.groups
        cells = even_sample(strata, TRAINING_CELLS // len(datasets), random)
        counts = dataset.require_counts().take(cells, shared_genes(common, dataset.genes)[1], part)
        samples.append(given.observed(cells, counts))
    chosen = variable_genes([(s.counts, s.batches) for s in samples], settings.genes)

    training = progress.part(0.08, 0.75, "Training the reference")
    from hierapp.science.latent.fitting import fit_reference

    n_types = max(len(own.values) for own in labels.values())
    model = fit_reference(Observed.joined(samples, chosen), n_batches, n_types, settings, training)
    weights = model.weights()
    digest = hashlib.sha256(b"".join(weight.tobytes() for weight in weights.values())).hexdigest()
    genes = tuple(common[gene] for gene in chosen)
    reference = Reference(digest, genes, weights, settings, antibodies)
    placing = progress.part(0.75, 1, "Placing cells").split(inputs)
    return reference, {own.dataset.name: _embed(reference, model, own, p) for own, p in placing}


def map_query(
    reference: Reference, dataset: Dataset, labels: Categories | None, seed: int, progress: Progress
) -> Embedding:
    """Needs the reference's network alone, and leaves it as it was."""
    model_inputs.check_mappable(reference, dataset, labels)
    extras = model_inputs.antibody_counts(dataset, reference.antibodies)
    given = _Input(dataset, labels, dataset.batches(), extras)
    if isinstance(reference, AtlasLatent):
        return _described(reference, given, reference.latent_of(dataset), 0, progress)
    counts = dataset.require_counts()
    if isinstance(reference, ImportedModel):
        genes, columns = imported.genes_in(reference, dataset)
    else:
        genes, columns = shared_genes(reference.genes, dataset.genes)
    if len(genes) < max(FEWEST_GENES, SMALLEST_GENE_SHARE * len(reference.genes)):
        raise UserError(
            f"{dataset.name} has only {len(genes):,} of the reference's "
            f"{len(reference.genes):,} genes, too few to place its cells. {GENE_ADVICE}"
        )
    training = progress.part(0, 0.6, f"Mapping {dataset.name}")
    if isinstance(reference, ImportedModel):
        latent = imported.latent_by_surgery(reference, dataset, seed, training)
        return _described(reference, given, latent, len(genes), progress.part(0.6, 1))
    from hierapp.science.latent.fitting import fit_query

    cells = even_sample(given.batches, SURGERY_CELLS, np.random.default_rng(seed))
    sample = counts.take(cells, columns, training.part(0, 0.2))
    model = fit_query(
        reference.settings.model,
        reference.weights,
        genes,
        given.observed(cells, sample),
        given.batches.max() + 1,
        seed,
        training.part(0.2, 1),
    )
    return _embed(reference, model, given, progress.part(0.6, 1))


def _embed(reference: Reference, model: Scvi, given: _Input, progress: Progress) -> Embedding:
    from hierapp.science.latent.fitting import latent_of

    dataset = given.dataset
    counts, columns = dataset.require_counts(), shared_genes(reference.genes, dataset.genes)[1]
    pieces = counts.pieces(progress.part(0, 0.3))
    latent = [latent_of(model, given.observed(rows, piece[:, columns])) for rows, piece in pieces]
    return _described(reference, given, np.vstack(latent), len(columns), progress.part(0.3, 1))


def _described(
    reference: Reference, given: _Input, latent: np.ndarray, n_found: int, progress: Progress
) -> Embedding:
    dataset, seed = given.dataset, reference.settings.seed
    return Embedding(
        latent,
        summarise(dataset.counts, given.groups, seed, progress, dataset.genes)
        if dataset.counts
        else Summary.without_genes(dataset.n_cells),
        genes_found=n_found / max(len(reference.genes), 1),
        columns=Columns.of(dataset) if given.labels else replace(Columns.of(dataset), labels=""),
        batches=dataset.batches().astype(np.int32) if dataset.batch_column else None,
    )


def common_genes(datasets: Sequence[Dataset]) -> list[str]:
    for dataset in datasets:
        dataset.require_counts()
    common = sorted(set.intersection(*(set(dataset.genes) for dataset in datasets)))
    if len(common) < FEWEST_GENES:
        names = " and ".join(dataset.name for dataset in datasets)
        raise UserError(
            f"Only {len(common):,} genes are found in all of {names}; a reference needs at least "
            f"{FEWEST_GENES}. {GENE_ADVICE}"
        )
    return common
