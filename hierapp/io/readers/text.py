"""Opens files that may be compressed, reporting how far they have been read."""

from __future__ import annotations

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hierapp.io.readers.source import MAX_BARCODES, within
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress

MAX_LINE = 100_000_000


class _Watched(io.FileIO):
    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress, self._size = progress, max(path.stat().st_size, 1)

    def readinto(self, buffer: Any) -> int:
        self._progress(min(self.tell() / self._size, 1))
        return super().readinto(buffer) or 0


@contextmanager
def open_bytes(path: Path, progress: Progress = SILENT) -> Iterator[Any]:
    with io.BufferedReader(_Watched(path, progress), 1 << 18) as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file


def lines(path: Path, progress: Progress = SILENT) -> Iterator[str]:
    """With their line ends, which are all made "\\n"."""
    with open_bytes(path, progress) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig")
        try:
            while line := text.readline(MAX_LINE + 1):
                within(MAX_LINE, len(line), "characters or more on one line")
                if "\0" in line:
                    raise UnicodeError
                yield line
        except UnicodeError:
            raise UserError(
                "It is not text in the UTF-8 encoding, nor any other format that hierapp reads. "
                'If it is a table, save it again as "CSV UTF-8".'
            ) from None


def read_lines(path: Path) -> list[str]:
    """Those that are not blank."""
    kept: list[str] = []
    for line in lines(path):
        if not line.isspace():
            kept.append(line.rstrip("\n"))
            within(MAX_BARCODES, len(kept), "lines or more")
    return kept
