"""Bulky values (arrays, packed counts, long lists of names) as chunks named by their content."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import zstandard

from hierapp.io.bundle.codec import Malformed, expect, require

CHUNK_BYTES = 2**24
# Numbers only: an array of objects would be a pickle.
NUMBER_TYPE = re.compile(r"\|[bui]1|[<>][uif][248]")
MAX_DIMENSIONS = 8
# How much more memory a list of texts may take than its JSON.
TEXT_OVERHEAD = 20

# The JSON that stands for a bulky value in the manifest: its chunks, and how to read them.
Pointer = dict[str, Any]


def name_of(chunk: bytes) -> str:
    return hashlib.sha256(chunk).hexdigest()


def pack(value: Any) -> tuple[Pointer, Iterator[bytes]]:
    """How to read the value, and its chunks."""
    if isinstance(value, bytes):  # The model holds nothing as bytes that it has not compressed.
        return {"size": len(value)}, _slices(value)
    if isinstance(value, tuple | list):
        plain = json.dumps(value, separators=(",", ":")).encode()
        about: Pointer = {"size": len(plain)}
    else:
        array = np.asarray(value)
        if not NUMBER_TYPE.fullmatch(array.dtype.str):
            raise TypeError(f"Only arrays of numbers can be stored, not {array.dtype}.")
        plain, about = array.tobytes(), {"type": array.dtype.str, "shape": list(array.shape)}
    return about, (zstandard.compress(piece, level=1) for piece in _slices(plain))


def memory_needed(pointer: Pointer, kind: type) -> int:
    return _size(pointer, kind) * (TEXT_OVERHEAD if kind is tuple else 1)


def unpack(pointer: Pointer, kind: type, read: Callable[[str], bytes]) -> Any:
    size = _size(pointer, kind)
    names = expect(pointer.get("chunks"), list)
    require(len(names) == -(-size // CHUNK_BYTES))
    pieces = []
    for first, name in zip(range(0, size, CHUNK_BYTES), names, strict=True):
        chunk = read(expect(name, str))
        pieces.append(chunk if kind is bytes else decompress(chunk, CHUNK_BYTES))
        require(len(pieces[-1]) == min(CHUNK_BYTES, size - first))
    if kind is bytes:
        return b"".join(pieces)
    plain = bytearray().join(pieces)
    if kind is tuple:
        texts = expect(parse(plain), list)
        require(set(map(type, texts)) <= {str})
        return tuple(texts)
    return np.frombuffer(plain, pointer["type"]).reshape(pointer["shape"])


def decompress(frame: bytes, limit: int) -> bytes:
    try:
        require(0 <= zstandard.frame_content_size(frame) <= limit)
        return zstandard.decompress(frame)
    except zstandard.ZstdError as error:
        raise Malformed from error


def parse(text: bytes | bytearray) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Malformed from error


def _size(pointer: Pointer, kind: type) -> int:
    if kind is not np.ndarray:
        require(expect(pointer.get("size"), int) >= 0)
        return pointer["size"]
    shape = expect(pointer.get("shape"), list)
    require(NUMBER_TYPE.fullmatch(expect(pointer.get("type"), str)))
    require(len(shape) <= MAX_DIMENSIONS and all(expect(side, int) >= 0 for side in shape))
    require(math.prod(side or 1 for side in shape) < 2**48)
    return math.prod(shape) * np.dtype(pointer["type"]).itemsize


def _slices(plain: bytes) -> Iterator[bytes]:
    return (plain[first : first + CHUNK_BYTES] for first in range(0, len(plain), CHUNK_BYTES))
