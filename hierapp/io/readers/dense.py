"""A dense matrix, read as sparse pieces."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from hierapp.io.readers.limits import check_shape
from hierapp.io.readers.pieces import Pieces
from hierapp.io.readers.regrouping import CELLS_PER_BAND, side_by_side
from hierapp.model.counts import ENTRIES_PER_BLOCK
from hierapp.model.parallel import in_parallel
from hierapp.model.progress import Progress


def dense_pieces(array: Any, progress: Progress, cells_first: bool = True) -> Pieces:
    """From an array that may be on disk, where each of its chunks is read only once."""
    order = slice(None, None, 1 if cells_first else -1)
    n_cells, n_genes = array.shape[order]
    check_shape(n_cells, n_genes)
    chunks = getattr(array, "chunks", None)
    unchunked = (1, n_genes) if cells_first else (CELLS_PER_BAND, 1)
    tall, wide = chunks[order] if chunks else unchunked
    values_per_read = 4 * ENTRIES_PER_BLOCK
    height = max(1, values_per_read // n_genes // tall) * tall
    width = max(1, values_per_read // min(height, n_cells) // wide) * wide

    def read(cell: int, gene: int = 0) -> np.ndarray:
        return array[(slice(cell, cell + height), slice(gene, gene + width))[order]]

    def by_cell(stored: np.ndarray) -> sparse.csr_array:
        return sparsened(stored) if cells_first else sparsened(stored).T.tocsr()

    if width >= n_genes:
        yield from in_parallel(by_cell, map(read, progress.over(range(0, n_cells, height))))
        return
    for cell, part in progress.split(range(0, n_cells, height)):
        tiles = (read(cell, gene) for gene in part.part(0, 0.8).over(range(0, n_genes, width)))
        yield from side_by_side(in_parallel(by_cell, tiles), part.part(0.8, 1))


def sparsened(table: np.ndarray) -> sparse.csr_array:
    """Several times quicker than SciPy's conversion."""
    n_rows, width = table.shape
    places = np.flatnonzero(table != 0)
    row_starts = np.arange(n_rows + 1) * width
    starts = np.searchsorted(places, row_starts)
    values = table.ravel().take(places).astype(np.float32, copy=False)
    places -= np.repeat(row_starts[:-1], np.diff(starts))
    return sparse.csr_array((values, places.astype(np.int32), starts.astype(np.int32)), table.shape)
