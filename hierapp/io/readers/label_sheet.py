"""Joins a separate table of labels to a dataset's cells, by barcode."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hierapp.io.readers.columns import from_texts, names_and_measures, placed
from hierapp.io.readers.failures import explained
from hierapp.io.readers.limits import MAX_COLUMNS, within
from hierapp.io.readers.numbers import is_number
from hierapp.io.readers.rows import Row, open_table, spelled_alike
from hierapp.io.readers.source import BARCODE
from hierapp.model.columns import BATCH_NAMES, LABEL_NAMES, choose_columns, guess_columns, plain
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress
from hierapp.model.tree import unused_name

ROWS_EXAMINED = 2000
TITLE = re.compile("|".join(["barcodes?|cell(id|name)?", *LABEL_NAMES, *BATCH_NAMES]))
# Barcodes of different runs coincide by chance in a few cells in a hundred.
MIN_SHARE = 0.1


def with_label_sheet(dataset: Dataset, path: Path, progress: Progress = SILENT) -> Dataset:
    """Adds the sheet's columns, and takes the labels from them."""
    with explained(path):
        rows = list(open_table(path, progress.part(0, 0.8, f"Reading {path.name}")).rows)
        key = _key_column(dataset, rows)
        titles, rows = _header(dataset, rows, key)
        sheet = {
            title: spelled_alike([_field(row, at) for row in rows])
            for at, title in enumerate(titles)
            if at != key and any(_field(row, at) for row in rows)
        }
        if not sheet:
            raise UserError("It has only barcodes. Add a column of labels beside them.")
        matched = _match(dataset, rows, key, sheet)
    columns, measures = names_and_measures(
        {title: placed(from_texts(texts), matched) for title, texts in sheet.items()},
        dataset.n_cells,
    )
    guessed = guess_columns(replace(dataset, columns=columns, measures=measures))
    taken = {*dataset.columns, *dataset.measures}
    new = {title: unused_name(title, taken) for title in sheet}
    note = f"Joined {path.name} by barcode: it has {np.sum(matched >= 0):,} of the cells."
    joined = replace(
        dataset,
        columns={**dataset.columns, **{new[title]: values for title, values in columns.items()}},
        measures={**dataset.measures, **{new[title]: values for title, values in measures.items()}},
        notes=(*dataset.notes, note),
        sources=(*dataset.sources, str(path.absolute())),
    )
    others = [
        title
        for title, values in columns.items()
        if title != guessed.batch_column
        and not any("." in v and is_number(v) for v in values.values)
    ]
    labels = guessed.label_column or (others[0] if len(others) == 1 else "")
    batch = "" if dataset.batch_column else guessed.batch_column or ""
    return choose_columns(joined, new.get(labels), new.get(batch))


def _field(row: Row, at: int) -> str:
    return row.fields[at].strip() if at < len(row.fields) else ""


def _bare(name: str) -> str:
    """The barcode alone, without the sample or the "-1" that tools put around it."""
    upper = name.upper()
    return found[0] if (found := BARCODE.search(upper)) else plain(name)


def _key_column(dataset: Dataset, rows: list[Row]) -> int:
    barcodes = set(map(_bare, dataset.cells))
    tally = Counter(
        at
        for row in rows[:: max(1, len(rows) // ROWS_EXAMINED)]
        for at, field in enumerate(row.fields[:MAX_COLUMNS])
        if _bare(field) in barcodes
    )
    if not tally:
        raise UserError(
            f"None of its columns names the cells of {dataset.name}, such as "
            f'"{dataset.cells[0]}". Choose the sheet that was made for these cells.'
        )
    return min(tally, key=lambda at: (-tally[at], at))


def _header(dataset: Dataset, rows: list[Row], key: int) -> tuple[list[str], list[Row]]:
    """Of the rows above the first barcode, the last of those that are most like a header."""

    def shape(name: str) -> str:
        return "ACGT" if BARCODE.search(name.upper()) else re.sub(r"\d+", "0", plain(name))

    shapes = set(map(shape, dataset.cells))
    first = next(at for at, row in enumerate(rows) if shape(_field(row, key)) in shapes)
    body = [row for row in rows[first:] if _field(row, key)]
    width = Counter(len(row.fields) for row in body).most_common(1)[0][0]
    within(MAX_COLUMNS, width, "columns")
    above = [
        row
        for row in rows[:first]
        if row.filled() > 1 or len(row.fields) == width - 1 or not _field(row, 0)
    ]
    header = max(reversed(above), key=lambda row: sum(map(_is_title, row.fields)), default=None)
    stated = [title.strip() for title in header.fields] if header else []
    # R leaves out the title of the column of names.
    if len(stated) == width - 1 and key == 0:
        stated.insert(0, "")
    width = max(width, len(stated))
    if long := next((row for row in body if any(map(str.strip, row.fields[width:]))), None):
        raise UserError(
            f"Line {long.line} has more fields than the others. "
            "If a label holds the separator, put it in quotes."
        )
    titles: list[str] = []
    for at in range(width):
        title = stated[at] if at < len(stated) else ""
        titles.append(unused_name(title or f"Column {at + 1}", titles))
    return titles, body


def _is_title(field: str) -> bool:
    return bool(TITLE.fullmatch(plain(field[:200])))


def _match(dataset: Dataset, rows: list[Row], key: int, sheet: dict[str, list[str]]) -> np.ndarray:
    """Each cell's row, or -1, by the strictest way of comparing names that finds most cells."""
    names = [_field(row, key) for row in rows]
    ways: list[tuple[Sequence[Hashable], Sequence[Hashable]]] = []
    batches = [plain(dataset.name)] * dataset.n_cells
    if dataset.batch_column:
        batches = list(map(plain, dataset.column(dataset.batch_column).texts()))
    # The sample is in a column of its own, or is written around the barcode.
    for samples in (*sheet.values(), list(map(_sample_in, names))):
        if set(batches) & set(map(plain, set(samples))):
            ours = zip(batches, map(_bare, dataset.cells), strict=True)
            theirs = zip(map(plain, samples), map(_bare, names), strict=True)
            ways.append((list(ours), list(theirs)))
    simplify: Callable[[str], str]
    for simplify in (str, plain, _bare):
        ways.append((list(map(simplify, dataset.cells)), list(map(simplify, names))))
    values = list(zip(*sheet.values(), strict=True))
    tries = [_rows_of(ours, theirs, values) for ours, theirs in ways]
    # A looser way must find far more: its few extra finds would be other samples' cells.
    finds = [len(np.unique(found[found >= 0])) for found, _ in tries]
    most = max(finds)
    matched, unclear = next(one for one, n in zip(tries, finds, strict=True) if n >= most * 0.8)
    if unclear is not None:
        raise UserError(
            f'The barcode "{dataset.cells[unclear]}" stands for more than one cell or label. '
            "Keep one row for each cell, and if there are several runs, add a column with the run."
        )
    if most < MIN_SHARE * min(dataset.n_cells, len(rows)):
        raise UserError(
            f"Only {most:,} of its barcodes are cells of {dataset.name}, as happens by chance. "
            "Choose the sheet that was made for these cells."
        )
    return matched


def _sample_in(name: str) -> str:
    return re.sub(r"[ACGT]{10,}([-.]1(?!\d))?", "", name.upper())


def _rows_of(
    cells: Sequence[Hashable], keys: Sequence[Hashable], values: list[tuple[str, ...]]
) -> tuple[np.ndarray, int | None]:
    """Each cell's row, and the first cell whose row is in doubt, if any."""
    row_of: dict[Hashable, int] = {}
    unclear = {key for key, n in Counter(cells).items() if n > 1}
    for row, key in enumerate(keys):
        if values[row_of.setdefault(key, row)] != values[row]:
            unclear.add(key)
    doubt = (at for at, cell in enumerate(cells) if cell in unclear and cell in row_of)
    return np.array([row_of.get(cell, -1) for cell in cells]), next(doubt, None)
