"""Runs of cells from a matrix that is stored in another order, such as gene by gene.

The entries wait in bands of cells, in a temporary file if they are many, so memory stays small.
"""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from scipy import sparse

from hierapp.io.readers.pieces import Pieces, compressed_pieces
from hierapp.model.parallel import in_parallel
from hierapp.model.progress import Progress

CELLS_PER_BAND = 8192
BYTES_IN_MEMORY = 1 << 28


@dataclass(frozen=True)
class _Tile:
    """Where one part's entries for one band are: each cell's number of them, genes, and values."""

    offset: int
    arrays: list[tuple[np.dtype, int]]

    @classmethod
    def write(cls, file: IO[bytes], *arrays: np.ndarray) -> _Tile:
        offset = file.seek(0, io.SEEK_END)
        for array in arrays:
            file.write(array.data)
        return cls(offset, [(array.dtype, array.nbytes) for array in arrays])

    def read(self, file: IO[bytes]) -> list[np.ndarray]:
        file.seek(self.offset)
        return [np.frombuffer(file.read(n_bytes), kind) for kind, n_bytes in self.arrays]


def transposed(genes_by_cells: Iterable[sparse.csr_array], progress: Progress) -> Pieces:
    return side_by_side(in_parallel(lambda piece: piece.T.tocsr(), genes_by_cells), progress)


def side_by_side(parts: Iterable[sparse.csr_array], progress: Progress) -> Pieces:
    """Each part has all the cells, and the next few genes."""

    def moved_along() -> Pieces:
        width = 0
        for part in parts:
            genes = part.indices + width
            width += part.shape[1]
            yield sparse.csr_array((part.data, genes, part.indptr), (part.shape[0], width))

    return summed(moved_along(), progress)


def summed(parts: Iterable[sparse.csr_array], progress: Progress) -> Pieces:
    """Each part has a row for every cell. There is at least one, and the last is the widest."""
    with SpooledTemporaryFile(BYTES_IN_MEMORY) as file:
        tiles: dict[int, list[_Tile]] = {}
        for part in parts:
            n_cells, n_genes = part.shape
            bands = list(pairwise([*range(0, n_cells, CELLS_PER_BAND), n_cells]))
            sizes, genes, values = map(_narrowed, (np.diff(part.indptr), part.indices, part.data))
            for first, last in bands:
                entries = slice(part.indptr[first], part.indptr[last])
                if entries.start < entries.stop:
                    tile = _Tile.write(file, sizes[first:last], genes[entries], values[entries])
                    tiles.setdefault(first, []).append(tile)
        for (first, last), stretch in progress.split(bands):
            stored = [tile.read(file) for tile in tiles.pop(first, [])]
            band = _assembled(stored, last - first, n_genes)
            yield from compressed_pieces(band.data, band.indices, band.indptr, n_genes, stretch)


def _assembled(tiles: list[list[np.ndarray]], n_cells: int, n_genes: int) -> sparse.csr_array:
    if not tiles:
        return sparse.csr_array((n_cells, n_genes), dtype=np.float32)
    sizes, genes, values = zip(*tiles, strict=True)
    cells = np.arange(n_cells, dtype=np.int32)
    rows = np.concatenate([np.repeat(cells, size) for size in sizes])
    places = rows, np.concatenate(genes, dtype=np.int32)
    return sparse.csr_array((np.concatenate(values, dtype=np.float32), places), (n_cells, n_genes))


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        narrow = numbers.astype(np.uint8 if numbers.max(initial=0) < 2**8 else np.uint16)
    return narrow if np.array_equal(narrow, numbers) else numbers
