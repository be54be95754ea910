"""Stretches of a long HDF5 vector, read faster than HDF5 would.

HDF5 inflates on one core, and passes every chunk through its cache.
"""

from __future__ import annotations

import zlib

import h5py
import numpy as np
from h5py.h5z import FILTER_DEFLATE, FILTER_SHUFFLE

from hierapp.io.readers.failures import Damaged
from hierapp.model.parallel import WORKERS, in_parallel

# A larger chunk would be inflated again for each stretch, so HDF5 and its cache read it.
LARGEST_CHUNK = 1 << 19


def quick(vector: h5py.Dataset) -> h5py.Dataset | _Chunked:
    """Something that has the same length, and gives the same slices."""
    storage = vector.id.get_create_plist()
    filters = [storage.get_filter(at)[0] for at in range(storage.get_nfilters())]
    if (
        filters in ([], [FILTER_DEFLATE], [FILTER_SHUFFLE, FILTER_DEFLATE])
        and vector.ndim == 1
        and vector.chunks
        and vector.chunks[0] <= LARGEST_CHUNK
        and vector.dtype.kind in "iuf"
        and vector.id.get_num_chunks() == -(-len(vector) // vector.chunks[0]) > 1
    ):
        return _Chunked(vector, filters)
    return vector


class _Chunked:
    def __init__(self, vector: h5py.Dataset, filters: list[int]) -> None:
        self._id, self._filters = vector.id, filters
        self._length, self._step, self._kind = len(vector), vector.chunks[0], vector.dtype

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, wanted: slice) -> np.ndarray:
        first = wanted.start - wanted.start % self._step
        starts = range(first, wanted.stop, self._step)
        numbers = np.empty(len(starts) * self._step, self._kind)
        chunks = numbers.view(np.uint8).reshape(-1, self._step * self._kind.itemsize)
        if self._filters:
            stored = [self._id.read_direct_chunk((start,)) for start in starts]

            def inflate(share: int) -> None:
                for at in range(share, len(starts), WORKERS):
                    skipped, packed = stored[at]
                    chunks[at] = self._inflated(packed, skipped, chunks.shape[1])

            list(in_parallel(inflate, range(WORKERS)))
        else:
            for start, chunk in zip(starts, chunks, strict=True):
                self._id.read_direct_chunk((start,), out=chunk)
        return numbers[wanted.start - first : wanted.stop - first]

    def _inflated(self, stored: bytes, skipped: int, size: int) -> np.ndarray:
        applied = [one for at, one in enumerate(self._filters) if not skipped >> at & 1]
        if FILTER_DEFLATE in applied:
            stream = zlib.decompressobj()
            stored = stream.decompress(stored, size + 1)
            if not stream.eof:
                raise Damaged("a compressed chunk is cut short, or too long")
        chunk = np.frombuffer(stored, np.uint8)
        if FILTER_SHUFFLE in applied:
            return np.stack(list(chunk.reshape(self._kind.itemsize, -1)), axis=1).ravel()
        return chunk
