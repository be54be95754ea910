"""What a reader finds in a file, before anything is chosen."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from hierapp.model.categories import Categories
from hierapp.model.counts import ENTRIES_PER_BLOCK, Block, Counts
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress

# Barcodes include empty droplets, and features include the peaks of a multiome.
MAX_BARCODES = 20_000_000
MAX_FEATURES = 2_000_000
MAX_COLUMNS = 10_000
MAX_ANTIBODIES = 2_000
CELLS_PER_BAND = 4096
BARCODE = re.compile(r"[ACGT]{10,}")

Pieces = Iterator[sparse.csr_array]
Column = Categories | np.ndarray


@dataclass(frozen=True)
class Features:
    names: Sequence[str]
    ids: Sequence[str] | None = None
    # Cell Ranger's feature types, such as "Gene Expression".
    kinds: Sequence[str] | None = None


@dataclass(frozen=True)
class Matrix:
    # Where it is, as the file's own tool would say.
    place: str
    features: Features
    # Yields consecutive runs of cells, each cells x features. There is always at least one.
    read: Callable[[Progress], Pieces]

    @classmethod
    def dense(cls, place: str, features: Features, cells_by_features: np.ndarray) -> Matrix:
        shape = len(cells_by_features), len(features.names)
        if cells_by_features.shape != shape:
            raise ValueError(f"{place} does not have a value for each cell and gene")
        return cls(place, features, partial(dense_pieces, cells_by_features.__getitem__, shape))


@dataclass(frozen=True)
class Source:
    format: str
    cells: Sequence[str]
    # Those that may hold gene expression. Of equally good ones, the first is used.
    matrices: Sequence[Matrix]
    columns: Mapping[str, Column] = field(default_factory=dict)
    antibodies: Matrix | None = None
    notes: Sequence[str] = ()
    # Its name says that it includes empty droplets.
    named_raw: bool = False


def within(limit: int, number: int, things: str) -> None:
    if number > limit:
        raise UserError(
            f"It has {number:,} {things}, and the limit is {limit:,}. "
            "If the file is not damaged, divide it."
        )


def check_shape(n_cells: int, n_features: int) -> None:
    within(MAX_BARCODES, n_cells, "cells or barcodes")
    within(MAX_FEATURES, n_features, "genes or features")
    if min(n_cells, n_features) < 1:
        raise UserError(f"It has {n_cells:,} cells and {n_features:,} genes. Choose another file.")


def numbered_cells(n_cells: int) -> list[str]:
    return [f"cell-{number}" for number in range(1, n_cells + 1)]


def dense_pieces(
    rows: Callable[[slice], np.ndarray], shape: tuple[int, int], progress: Progress
) -> Pieces:
    check_shape(*shape)
    step = max(1, 2 * ENTRIES_PER_BLOCK // shape[1])
    for first in progress.over(range(0, shape[0], step)):
        yield sparse.csr_array(np.asarray(rows(slice(first, first + step)), dtype=np.float32))


def compressed_pieces(
    values: Any, positions: Any, starts: np.ndarray, width: int, progress: Progress
) -> Pieces:
    """The rows of a CSR matrix whose values and positions may be on disk."""
    starts = starts.astype(np.int64)
    if starts[0] != 0 or (np.diff(starts) < 0).any() or starts[-1] > len(values):
        raise ValueError("the index of a sparse matrix is out of order")
    within(MAX_BARCODES, np.diff(starts).max(), "values for one cell or gene")
    # A little under a block, since a piece runs on to the end of its last row.
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], ENTRIES_PER_BLOCK * 0.9)).tolist()
    bounds = sorted({0, *cuts, len(starts) - 1})
    for first, last in progress.over(list(pairwise(bounds))):
        entries = slice(starts[first], starts[last])
        columns = positions[entries]
        # SciPy does not check this, and would crash.
        if len(columns) and not (columns.min() >= 0 and columns.max() < width):
            raise ValueError("a sparse matrix has an entry outside its shape")
        yield sparse.csr_array(
            (
                np.asarray(values[entries], dtype=np.float32),
                columns.astype(np.int32, copy=False),
                (starts[first : last + 1] - starts[first]).astype(np.int32),
            ),
            shape=(last - first, width),
        )


def transposed(genes_by_cells: Iterable[sparse.csr_array], progress: Progress) -> Pieces:
    """Runs of cells from runs of genes, by way of packed tiles, so that memory stays small."""
    bands: dict[tuple[int, int], list[Block]] = {}
    for piece in genes_by_cells:
        by_cell = piece.tocsc()
        for first in range(0, piece.shape[1], CELLS_PER_BAND):
            tile = Counts.of([by_cell[:, first : first + CELLS_PER_BAND]])
            bands.setdefault((first, tile.n_genes), []).extend(tile.blocks)
    for first, width in progress.over(list(bands)):
        yield Counts(tuple(bands.pop((first, width))), width).take().T.tocsr()


def renumbered(rows: sparse.csr_array, places: np.ndarray, width: int) -> sparse.csr_array:
    """With each column moved to its place. Those that share one are added together."""
    moved = sparse.csr_array(
        (rows.data.copy(), places[rows.indices], rows.indptr.copy()), (rows.shape[0], width)
    )
    moved.sum_duplicates()
    return moved
