"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np

from hierapp.model.errors import UserError

NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
# A thousand and more in some countries, and a little over one in others.
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
GAPS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text))


class Numbers:
    """Parses one table's rows. A gap is a zero."""

    def __init__(self, separator: str | None) -> None:
        # Semicolons are used where a point may mark thousands.
        self._point_in_doubt = separator == ";"
        self._decimal_marks: set[str] = set()
        self._doubtful: dict[str, tuple[int, str]] = {}

    def parse(self, fields: list[str], line: int) -> np.ndarray:
        values = np.zeros(len(fields), np.float32)
        # Most are zeros, and comparing is much quicker than parsing.
        places = [at for at, field in enumerate(fields) if field != "0"]
        texts = [fields[at] for at in places]
        if not (self._point_in_doubt and "." in "".join(texts)):
            with suppress(ValueError):
                values[places] = list(map(float, texts))
                return values
        values[places] = [self._number(text.strip(), line) for text in texts]
        return values

    def check_unambiguous(self) -> None:
        for mark, (line, text) in self._doubtful.items():
            if mark not in self._decimal_marks:
                raise UserError(
                    f'"{text}" on line {line} may be {text.replace(mark, "")} or a number with '
                    "decimals. Save the table without thousands separators."
                )

    def _number(self, text: str, line: int) -> float:
        if text.lower() in GAPS:
            return 0
        for mark in ",." if self._point_in_doubt else ",":
            if mark in text and EITHER_WAY.fullmatch(text):
                self._doubtful.setdefault(mark, (line, text))
            elif mark in text:
                self._decimal_marks.add(mark)
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise UserError(
                f'"{text[:40]}" on line {line} is not a plain number. '
                "Save the table with only digits and a decimal mark in its counts."
            ) from None
