"""Hand a dataset's cells to the classifier, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from hierapp.model.counts import Counts
from hierapp.model.parallel import in_parallel
from hierapp.model.progress import Progress
from hierapp.model.reference import Embedding
from hierapp.science.classifying.combined import Prediction, predict
from hierapp.science.classifying.sample import Panel, Sample, sample_of
from hierapp.science.expression import log_normalised
from hierapp.science.summaries import reconstructed

# A batch smaller than this says too little about itself, and is read with the other small ones.
FEWEST_CELLS = 100
MOST_CELLS = 8000
# So many cells' counts are unpacked in one pass over the dataset.
CELLS_PER_PASS = 40_000


def verdicts(
    counts: Counts | None,
    embedding: Embedding,
    panel: Panel,
    cells: np.ndarray,
    seed: int,
    progress: Progress,
    allowed: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Iterator[tuple[np.ndarray, Sample, Prediction]]:
    """Each of `cells` once, in lots. Without counts, the summary stands in.

    `allowed` gives the types that some cells may be of, as `predict` takes them.
    """

    def verdict(lot: np.ndarray, rows: sparse.csr_array | None) -> tuple:
        if rows is None:
            logged = reconstructed(embedding.summary, lot, panel.columns)
        else:
            logged = rows.toarray()
        sample = sample_of(logged, embedding.latent[lot], np.random.default_rng(seed))
        return lot, sample, predict(panel.profiles, sample, allowed(lot) if allowed else None)

    batches = np.zeros_like(cells) if embedding.batches is None else embedding.batches[cells]
    lots = _lots(cells, batches, np.random.default_rng(seed))
    return in_parallel(lambda pair: verdict(*pair), _with_rows(counts, panel, lots, progress))


def _with_rows(
    counts: Counts | None, panel: Panel, lots: list[np.ndarray], progress: Progress
) -> Iterator[tuple[np.ndarray, sparse.csr_array | None]]:
    """Each lot with its log expression on the panel's genes."""
    if counts is None:
        yield from ((lot, None) for lot in progress.over(lots))
        return
    passes = np.cumsum([len(lot) for lot in lots]) // CELLS_PER_PASS
    for number, part in progress.split(np.unique(passes)):
        together = [lot for lot, its_pass in zip(lots, passes, strict=True) if its_pass == number]
        rows = _rows_of(counts, panel, together, part.part(0, 0.2))
        yield from zip(part.part(0.2, 1).over(together), rows, strict=True)


def _rows_of(
    counts: Counts, panel: Panel, lots: list[np.ndarray], progress: Progress
) -> Iterator[sparse.csr_array]:
    wanted = np.sort(np.concatenate(lots))
    pieces = counts.mapped(
        lambda _, piece: log_normalised(piece, panel.scale)[:, panel.columns], progress, wanted
    )
    held = sparse.vstack(list(pieces), "csr")
    return (held[np.searchsorted(wanted, lot)] for lot in lots)


def _lots(cells: np.ndarray, batches: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    batches = np.where(np.bincount(batches)[batches] < FEWEST_CELLS, -1, batches)
    lots: list[np.ndarray] = []
    for batch in np.unique(batches):
        # A lot that was drawn from all over a huge batch would need all of it unpacked.
        for stretch in _divided(cells[batches == batch], CELLS_PER_PASS):
            lots += map(np.sort, _divided(random.permutation(stretch), MOST_CELLS))
    return lots


def _divided(cells: np.ndarray, most: int) -> list[np.ndarray]:
    return np.array_split(cells, -(-len(cells) // most))
