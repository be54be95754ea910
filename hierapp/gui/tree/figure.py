"""The tree as a figure for a file, with the key to its datasets' letters."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import QRectF, QSizeF

from hierapp.gui.figures.sheet import LINE, SMALL, Sheet, width_of
from hierapp.gui.tree.cards import CHIP_HEIGHT, Card, bounds, letter_width
from hierapp.gui.tree.painting import Look, draw_cards, draw_chip

KEY_LINE = LINE + 2


class TreeFigure:
    name, heading = "Tree of cell types", 0.0

    def __init__(self, cards: Mapping[int, Card], look: Look, letters: Mapping[str, str]) -> None:
        self._cards, self._look, self._letters = cards, look, letters
        self._whole = bounds(cards)

    def size(self, room: QSizeF) -> QSizeF:
        widths = (width_of(name, SMALL) + 60 for name in self._letters)
        height = self._whole.height() + KEY_LINE * len(self._letters) + 8
        return QSizeF(max(self._whole.width(), 0, *widths), height)

    def draw(self, sheet: Sheet, size: QSizeF, selected: frozenset[int]) -> None:
        for row, (name, letter) in enumerate(self._letters.items()):
            length = letter_width(letter) + width_of(name, SMALL) + 8
            box = QRectF(10, self._whole.height() + row * KEY_LINE, length, CHIP_HEIGHT)
            draw_chip(sheet, box, letter, name)
        sheet.painter.translate(-self._whole.topLeft())
        draw_cards(sheet, self._cards, self._look, self._whole)
