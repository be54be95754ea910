"""A file's facts about each cell, as names or as numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hierapp.io.readers.source import MAX_COLUMNS, Column, within
from hierapp.model.categories import MISSING, Categories
from hierapp.model.columns import number_text, numbers_as_names

MAX_NUMBERED_VALUES = 200


def column(values: np.ndarray, missing: np.ndarray | None = None) -> Column:
    """Numbers stay numbers, with NaN for a gap. Anything else becomes names."""
    if values.dtype.kind in "iuf":
        return values.astype(np.float64) if missing is None else np.where(missing, np.nan, values)
    seen: dict[Any, int] = {}
    codes = np.array([seen.setdefault(value, len(seen)) for value in values.tolist()], np.int32)
    return factor(list(seen), codes if missing is None else np.where(missing, MISSING, codes))


def factor(levels: Sequence[Any], codes: np.ndarray) -> Categories:
    """A code that is not the position of a level is a gap."""
    codes = np.where((codes >= 0) & (codes < len(levels)), codes, MISSING).astype(np.int32)
    return Categories.coded([_name(level) for level in levels], codes)


def names_and_measures(
    columns: Mapping[str, Column], n_cells: int
) -> tuple[dict[str, Categories], dict[str, np.ndarray]]:
    """Whole numbers with few values, such as cluster numbers, are both."""
    within(MAX_COLUMNS, len(columns), "columns about its cells")
    names, measures = {}, {}
    for title, values in columns.items():
        if len(values) != n_cells:
            raise ValueError(f'the column "{title}" has {len(values)} values for {n_cells} cells')
        if isinstance(values, Categories):
            names[title] = values
            continue
        measures[title] = values.astype(np.float32)
        known = values[~np.isnan(values)]
        few = min(MAX_NUMBERED_VALUES, max(n_cells // 4, 10))
        if (known == np.rint(known)).all() and len(np.unique(known)) <= few:
            names[title] = numbers_as_names(values)
    return {title: values for title, values in names.items() if values.values}, measures


def _name(value: Any) -> str | None:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, float):
        return number_text(value)
    return None if value is None else str(value).strip() or None
