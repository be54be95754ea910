"""A cells-by-genes matrix, held in compressed blocks of rows.

Packed, a count takes about a sixth of its sparse size, so a large atlas fits in memory and a save
copies blocks as they are.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import zstandard
from scipy import sparse

from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress

ENTRIES_PER_BLOCK = 4_000_000
DAMAGED = "A dataset's counts are damaged. Remove the dataset, and add its original file again."


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive rows. Gene positions are stored as wrapping differences, which pack well."""

    row_ends: np.ndarray
    gene_steps: bytes
    values: bytes
    value_type: str

    @classmethod
    def pack(cls, rows: sparse.csr_array) -> Block:
        genes = rows.indices.astype(_position_type(rows.shape[1]))
        steps = np.diff(genes, prepend=genes.dtype.type(0))
        values = _narrowed(rows.data)
        return cls(rows.indptr[1:].astype(np.int32), _pack(steps), _pack(values), values.dtype.str)

    def unpack(self, n_genes: int) -> sparse.csr_array:
        try:
            steps = np.frombuffer(zstandard.decompress(self.gene_steps), _position_type(n_genes))
            values = np.frombuffer(zstandard.decompress(self.values), self.value_type)
        except (zstandard.ZstdError, ValueError) as error:
            raise UserError(DAMAGED) from error
        genes = np.cumsum(steps, dtype=steps.dtype)
        # SciPy trusts positions, and would read past the end of its arrays.
        if len(genes) != len(values) or np.any(genes >= n_genes):
            raise UserError(DAMAGED)
        return sparse.csr_array(
            (values.astype(np.float32), genes.astype(np.int32), np.insert(self.row_ends, 0, 0)),
            shape=(len(self.row_ends), n_genes),
        )


@dataclass(frozen=True, eq=False)
class Counts:
    blocks: tuple[Block, ...]
    n_genes: int

    @classmethod
    def of(cls, pieces: Iterable[Any]) -> Counts:
        """From one or more runs of rows, dense or sparse, with the same columns."""
        blocks, n_genes = [], 0
        for piece in pieces:
            rows = sparse.csr_array(piece, dtype=np.float32, copy=True)
            rows.sum_duplicates()
            rows.eliminate_zeros()
            n_cells, n_genes = rows.shape
            step = max(1, n_cells * ENTRIES_PER_BLOCK // max(rows.nnz, ENTRIES_PER_BLOCK))
            blocks += [Block.pack(rows[first : first + step]) for first in range(0, n_cells, step)]
        return cls(tuple(blocks), n_genes)

    @property
    def n_cells(self) -> int:
        return sum(len(block.row_ends) for block in self.blocks)

    def pieces(
        self, progress: Progress = SILENT, cells: np.ndarray | None = None
    ) -> Iterator[tuple[slice, sparse.csr_array]]:
        """Each block's rows in the whole, and its float32 values.

        With `cells` (ascending positions), the whole is those cells.
        """
        first = 0
        for block in progress.over(self.blocks):
            rows = slice(first, first + len(block.row_ends))
            piece = block.unpack(self.n_genes)
            if cells is None:
                yield rows, piece
            else:
                chosen = slice(*np.searchsorted(cells, [rows.start, rows.stop]))
                yield chosen, piece[cells[chosen] - first]
            first = rows.stop

    def take(
        self,
        cells: np.ndarray | None = None,
        genes: np.ndarray | None = None,
        progress: Progress = SILENT,
    ) -> sparse.csr_array:
        """The given rows (ascending positions) and columns; all of them by default."""
        pieces = (piece for _, piece in self.pieces(progress, cells))
        return sparse.vstack([p if genes is None else p[:, genes] for p in pieces], format="csr")


def _position_type(n_genes: int) -> str:
    return "<u2" if n_genes <= 2**16 else "<u4"


def _narrowed(values: np.ndarray) -> np.ndarray:
    top = values.max(initial=0)
    if top < 2**16:
        whole = values.astype("u1" if top < 2**8 else "<u2")
        if np.array_equal(whole, values):
            return whole
    return values


def _pack(array: np.ndarray) -> bytes:
    # The copy lets go of the worst-case buffer that compressing allocates.
    return bytes(memoryview(zstandard.compress(array.tobytes(), level=1)))
