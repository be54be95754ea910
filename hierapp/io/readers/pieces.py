"""A matrix as consecutive runs of rows, each small enough to hold."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from hierapp.io.readers.failures import Damaged
from hierapp.io.readers.limits import MAX_BARCODES, within
from hierapp.model.counts import ENTRIES_PER_BLOCK
from hierapp.model.progress import Progress

Pieces = Iterator[sparse.csr_array]


def compressed_pieces(
    values: Any, positions: Any, starts: np.ndarray, width: int, progress: Progress
) -> Pieces:
    """The rows of a CSR matrix whose values and positions may be on disk."""
    starts = starts.astype(np.int64)
    if starts[0] != 0 or (np.diff(starts) < 0).any() or starts[-1] > len(values):
        raise Damaged("the index of a sparse matrix is out of order")
    within(MAX_BARCODES, np.diff(starts).max(), "values for one cell or gene")
    # A little under a block, since a piece runs on to the end of its last row.
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], ENTRIES_PER_BLOCK * 0.9)).tolist()
    bounds = sorted({0, *cuts, len(starts) - 1})
    for first, last in progress.over(list(pairwise(bounds))):
        entries = slice(starts[first], starts[last])
        columns = positions[entries]
        # SciPy does not check this, and would crash.
        if len(columns) and not (columns.min() >= 0 and columns.max() < width):
            raise Damaged("a sparse matrix has an entry outside its shape")
        yield sparse.csr_array(
            (
                np.asarray(values[entries], dtype=np.float32),
                columns.astype(np.int32, copy=False),
                (starts[first : last + 1] - starts[first]).astype(np.int32),
            ),
            shape=(last - first, width),
        )


def select(rows: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    """`columns` are ascending."""
    return rows if len(columns) == rows.shape[1] else rows[:, columns]


def renumbered(rows: sparse.csr_array, places: np.ndarray, width: int) -> sparse.csr_array:
    """With each column moved to its place. Those that share one are added together."""
    moved = sparse.csr_array(
        (rows.data.copy(), places.take(rows.indices), rows.indptr.copy()), (rows.shape[0], width)
    )
    moved.sum_duplicates()
    return moved


def tidied(rows: sparse.csr_array) -> sparse.csr_array:
    """Without stored zeros or NaN, which joining studies leaves for the genes that one lacks."""
    if rows.data.min(initial=1) > 0:
        return rows
    rows = rows.copy()
    rows.data[np.isnan(rows.data)] = 0
    rows.eliminate_zeros()
    return rows
