"""Hand a dataset's cells to the classifier, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hierapp.model.dataset import Dataset
from hierapp.model.progress import Progress
from hierapp.model.reference import Embedding
from hierapp.science.classifying.sample import Panel, Sample, sample_of
from hierapp.science.expression import log_normalised
from hierapp.science.summaries import reconstructed

# A batch smaller than this says too little about itself, and is read with the other small ones.
FEWEST_CELLS = 100
MOST_CELLS = 8000
# So many cells' counts are unpacked in one pass over the dataset.
CELLS_PER_PASS = 200_000


def samples(
    dataset: Dataset,
    embedding: Embedding,
    panel: Panel,
    cells: np.ndarray,
    seed: int,
    progress: Progress,
) -> Iterator[tuple[np.ndarray, Sample]]:
    """Each of `cells` once, with its position. Without counts, the summary stands in."""
    random = np.random.default_rng(seed)
    batches = np.zeros_like(cells) if embedding.batches is None else embedding.batches[cells]
    lots = _lots(cells, batches, random)
    passes = np.cumsum([len(lot) for lot in lots]) // CELLS_PER_PASS
    for number, part in progress.split(np.unique(passes)):
        together = [lot for lot, its_pass in zip(lots, passes, strict=True) if its_pass == number]
        wanted = np.sort(np.concatenate(together))
        if dataset.counts:
            pieces = dataset.counts.pieces(part.part(0, 0.3), wanted)
            held = sparse.vstack(
                [log_normalised(piece, panel.scale)[:, panel.columns] for _, piece in pieces], "csr"
            )
        for lot in part.part(0.3, 1).over(together):
            if dataset.counts:
                logged = held[np.searchsorted(wanted, lot)].toarray()
            else:
                logged = reconstructed(embedding.summary, lot, panel.columns)
            yield lot, sample_of(logged, embedding.latent[lot], random)


def _lots(cells: np.ndarray, batches: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    batches = np.where(np.bincount(batches)[batches] < FEWEST_CELLS, -1, batches)
    lots: list[np.ndarray] = []
    for batch in np.unique(batches):
        members = cells[batches == batch]
        parts = np.array_split(random.permutation(members), -(-len(members) // MOST_CELLS))
        lots += map(np.sort, parts)
    return lots
