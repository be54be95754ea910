"""Matrix Market files, read in pieces. SciPy's reader ends the process if its stream fails."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from scipy import sparse

from hierapp.io.readers.source import CELLS_PER_BAND, Pieces
from hierapp.io.readers.text import open_bytes
from hierapp.model.counts import ENTRIES_PER_BLOCK, Counts
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress

MAX_HEADER_LINES = 1000
MAX_LINE = 100_000
BYTES_PER_READ = 1 << 19


@dataclass(frozen=True)
class Header:
    n_rows: int
    n_columns: int
    n_entries: int


def header(path: Path) -> Header:
    with open_bytes(path) as stream:
        return _header(stream)


def cell_pieces(path: Path, genes_first: bool, progress: Progress) -> Pieces:
    """Entries may come in any order, so they wait, packed, in bands of cells."""
    with open_bytes(path, progress.part(0, 0.9)) as stream:
        stated = _header(stream)
        shape = stated.n_rows, stated.n_columns
        n_cells, n_genes = shape[::-1] if genes_first else shape
        bands: dict[int, list[Counts]] = {first: [] for first in range(0, n_cells, CELLS_PER_BAND)}
        n_entries = 0
        for rows, columns, values in _entries(stream):
            n_entries += len(values)
            if n_entries > stated.n_entries:
                break
            cells, genes = (columns, rows) if genes_first else (rows, columns)
            places = cells.astype(np.int64) - 1, genes.astype(np.int64) - 1
            piece = sparse.csr_array((values, places), (n_cells, n_genes), dtype=np.float32)
            for first, tiles in bands.items():
                if piece.indptr[first] < piece.indptr[min(first + CELLS_PER_BAND, n_cells)]:
                    tiles.append(Counts.of([piece[first : first + CELLS_PER_BAND]]))
    if n_entries != stated.n_entries:
        raise ValueError(f"{path.name} does not have the {stated.n_entries:,} entries it states")
    for first in progress.part(0.9, 1).over(list(bands)):
        yield _summed(bands.pop(first), (min(CELLS_PER_BAND, n_cells - first), n_genes))


def _summed(tiles: list[Counts], shape: tuple[int, int]) -> sparse.csr_array:
    if len(tiles) == 1:
        return tiles[0].take()
    parts = [tile.take().tocoo() for tile in tiles] or [sparse.coo_array(shape, dtype=np.float32)]
    places = np.concatenate([part.coords for part in parts], axis=1)
    return sparse.csr_array((np.concatenate([part.data for part in parts]), tuple(places)), shape)


def _header(stream: IO[bytes]) -> Header:
    banner = stream.readline(MAX_LINE).lower().split()
    if banner[:3] != [b"%%matrixmarket", b"matrix", b"coordinate"] or banner[4:] != [b"general"]:
        raise UserError(
            "Its matrix is not a general Matrix Market file of coordinates, as Cell Ranger writes. "
            "Copy it again from the run."
        )
    for _ in range(MAX_HEADER_LINES):
        line = stream.readline(MAX_LINE).strip()
        if line and not line.startswith(b"%"):
            return Header(*map(int, line.split()))
    raise ValueError("the matrix does not state its size")


def _entries(stream: IO[bytes]) -> Iterator[np.ndarray]:
    """Runs of entries, each as three rows: row, column and value."""
    waiting: list[np.ndarray] = []
    while text := stream.read(BYTES_PER_READ) + stream.readline(MAX_LINE):
        if not text.isspace():
            # Whole numbers parse ten times faster.
            kind = float if text.translate(None, b"0123456789 \t\r\n") else np.int64
            waiting.append(np.fromstring(text, kind, sep=" ").reshape(-1, 3))
        if sum(map(len, waiting)) >= ENTRIES_PER_BLOCK:
            yield np.concatenate(waiting).T
            waiting = []
    if waiting:
        yield np.concatenate(waiting).T
