"""The tree as an indented list of cards, for a panel too narrow for its branches to spread."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import QRectF, QSizeF

from hierapp.gui.figures.sheet import SMALL, width_of
from hierapp.gui.tree.cards import (
    CHIP_GAP,
    CHIP_HEIGHT,
    INSET,
    MARGINS,
    PADDING,
    Card,
    Chip,
    letter_width,
)

HEIGHT, PITCH, INDENT = 17, 18, 20
WIDEST, COUNT_WIDTH = 640, 40
# With less room than this for its text, a chip shows only its dataset's letter.
NARROWEST_TEXT = 36


def zoom_of_rows(n_rows: int, room: QSizeF) -> float:
    return min(max(room.height(), 1) / (n_rows * PITCH + MARGINS.top() + MARGINS.bottom()), 1)


def in_rows(cards: Mapping[int, Card], room: QSizeF) -> dict[int, Card]:
    """As wide as fills `room` once they are zoomed to its height."""
    zoom = zoom_of_rows(len(cards), room)
    right = min(room.width() / zoom - MARGINS.left() - MARGINS.right(), WIDEST)
    rows: dict[int, Card] = {}
    for place, (node, card) in enumerate(cards.items()):
        left = 0.0 if card.node.parent is None else rows[card.node.parent].box.left() + INDENT
        rows[node] = _row(card, QRectF(left, place * PITCH, right - left, HEIGHT))
    return rows


def _row(card: Card, box: QRectF) -> Card:
    count = QRectF(0, 0, max(width_of(card.count, SMALL) + 4, COUNT_WIDTH), HEIGHT)
    letters = [letter_width(chip.letter) for chip in card.chips]
    least = INSET + card.title_width + sum(letters) + CHIP_GAP * len(letters) + count.width()
    box.setWidth(max(box.width(), least + 2 * PADDING))
    count.moveRight(box.width() - PADDING - 3)
    wanted = [chip.box.width() - own for chip, own in zip(card.chips, letters, strict=True)]
    most = _fair_share(wanted, box.width() - least - 2 * PADDING)
    chips: list[Chip] = []
    x = INSET + card.title_width + PADDING
    for chip, own, length in zip(card.chips, letters, wanted, strict=True):
        length = length if length <= most else most if most >= NARROWEST_TEXT else 0
        place = QRectF(x, (HEIGHT - CHIP_HEIGHT) / 2, own + length, CHIP_HEIGHT)
        chips.append(replace(chip, text=chip.text if length else "", box=place))
        x = place.right() + CHIP_GAP
    return replace(card, box=box, count_box=count, chips=tuple(chips), indented=True)


def _fair_share(wanted: list[float], room: float) -> float:
    """The most that any may take, if those that want less leave the rest to the others."""
    for served, length in enumerate(sorted(wanted)):
        if length > (share := room / (len(wanted) - served)):
            return share
        room -= length
    return max(wanted, default=0)
