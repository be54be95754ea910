"""CSV in which users' text stays text, whatever program opens it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from hierapp.io.writing import replacing
from hierapp.model.categories import Categories
from hierapp.model.progress import SILENT, Progress

ROWS_AT_ONCE = 50_000
FORMULA = re.compile(r"\s*(?![+-]?[\d.]*\Z)[=+\-@]")
# Some countries' spreadsheets divide cells at semicolons or tabs.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

Column = Categories | np.ndarray | Sequence[str]
Table = Mapping[str, Column]


def field(text: str) -> str:
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def write_csv(
    tables: Sequence[Table], path: Path, progress: Progress = SILENT, *, for_excel: bool = True
) -> None:
    """The tables one below another. Each is empty in the columns that only others have."""
    titles = list(dict.fromkeys(title for table in tables for title in table))
    pieces = [_lines([map(field, titles)])]
    for table, part in progress.split(tables):
        n_rows = len(next(iter(table.values())))
        for first in part.over(range(0, n_rows, ROWS_AT_ONCE)):
            rows = slice(first, min(first + ROWS_AT_ONCE, n_rows))
            columns = [_fields(table.get(title), rows) for title in titles]
            pieces.append(_lines(zip(*columns, strict=True)))
    # Excel needs this mark to read accents. Some programs trip on it, so plain text goes without.
    if for_excel and not all(piece.isascii() for piece in pieces):
        pieces.insert(0, codecs.BOM_UTF8)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    return ("\n".join(map(",".join, rows)) + "\n").encode(errors="replace")


def _fields(column: Column | None, rows: slice) -> Iterable[str]:
    if column is None:
        return [""] * (rows.stop - rows.start)
    if isinstance(column, Categories):
        return np.array([*map(field, column.values), ""], dtype=object)[column.codes[rows]].tolist()
    if isinstance(column, np.ndarray):
        return map("{:.7g}".format if column.dtype.kind == "f" else str, column[rows].tolist())
    return map(field, column[rows])
