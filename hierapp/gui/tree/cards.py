"""Where each node's card goes: the root on the left, and each parent beside its children."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from string import ascii_uppercase

from PySide6.QtCore import QPointF, QRectF

from hierapp.gui.figures.sheet import SMALL, width_of
from hierapp.model.project import Project
from hierapp.model.tallies import branch_sizes
from hierapp.model.tree import ROOT, Label, Node

TITLE_HEIGHT, CHIP_HEIGHT, CHIP_GAP = 24, 15, 3
INSET, PADDING, MARK = 11, 7, 13
WIDEST_NAME, WIDEST_CHIP = 230, 130
CHIP_ROW = 170
ACROSS, DOWN = 30, 6
KNOB = 6.5


@dataclass(frozen=True)
class Chip:
    label: Label
    letter: str
    # Empty if the label only repeats its node's name.
    text: str
    # From the card's top left corner.
    box: QRectF


@dataclass(frozen=True)
class Card:
    node: Node
    count: str
    box: QRectF
    chips: tuple[Chip, ...]
    children: int
    folded: bool

    @property
    def knob(self) -> QPointF:
        """Where the edges to its children start, and a click folds them away."""
        return QPointF(self.box.right(), self.box.center().y())

    def chip_at(self, point: QPointF) -> Chip | None:
        return next((c for c in self.chips if c.box.contains(point - self.box.topLeft())), None)


def dataset_letters(project: Project) -> dict[str, str]:
    """A to Z, then A2 to Z2 and so on. Letters leave colour free to mean a cell type."""
    return {
        name: ascii_uppercase[place % 26] + (str(place // 26 + 1) if place >= 26 else "")
        for place, name in enumerate(project.labels)
    }


def lay_out(project: Project, folded: Container[int]) -> dict[int, Card]:
    """The cards that are not folded away, parents before their children."""
    tree, sizes, letters = project.tree, branch_sizes(project), dataset_letters(project)
    cards: dict[int, Card] = {}
    for node in map(tree.__getitem__, tree.subtree()):
        if node.parent is None or (node.parent in cards and node.parent not in folded):
            children = len(tree.children(node.id))
            card = _card(node, f"{sizes[node.id]:,}", letters, children, node.id in folded)
            if node.parent is not None:
                card.box.moveLeft(cards[node.parent].box.right() + ACROSS)
            cards[node.id] = card

    below = {node: [child for child in tree.children(node) if child in cards] for node in cards}
    heights: dict[int, float] = {}
    for each in reversed(cards):
        heights[each] = max(
            cards[each].box.height() + DOWN, sum(map(heights.__getitem__, below[each]))
        )
    tops = {ROOT: 0.0}
    for each, card in cards.items():
        card.box.moveTop(tops[each] + (heights[each] - card.box.height()) / 2)
        top = tops[each] + (heights[each] - sum(map(heights.__getitem__, below[each]))) / 2
        for child in below[each]:
            tops[child], top = top, top + heights[child]
    return cards


def bounds(cards: dict[int, Card]) -> QRectF:
    whole = QRectF()
    for card in cards.values():
        whole |= card.box
    return whole.adjusted(-10, -8, 24, 8)


def marks(node: Node) -> int:
    return node.curated + bool(node.note)


def _card(node: Node, count: str, letters: dict[str, str], children: int, folded: bool) -> Card:
    name = min(width_of(node.name, bold=True), WIDEST_NAME)
    width = name + PADDING + marks(node) * MARK + width_of(count, SMALL)
    chips, x, y = [], 0.0, TITLE_HEIGHT - 2.0
    for label in sorted(node.labels, key=lambda label: letters[label.dataset]):
        letter, text = letters[label.dataset], "" if label.text == node.name else label.text
        length = letter_width(letter) + (min(width_of(text, SMALL), WIDEST_CHIP) + 8 if text else 0)
        if x and x + length > max(width, CHIP_ROW):
            x, y = 0, y + CHIP_HEIGHT + CHIP_GAP
        chips.append(Chip(label, letter, text, QRectF(INSET + x, y, length, CHIP_HEIGHT)))
        width, x = max(width, x + length), x + length + CHIP_GAP
    height = y + CHIP_HEIGHT + 5 if chips else TITLE_HEIGHT
    box = QRectF(0, 0, INSET + width + PADDING + (3 if children else 0), height)
    return Card(node, count, box, tuple(chips), children, folded and children > 0)


def letter_width(letter: str) -> float:
    return max(CHIP_HEIGHT, width_of(letter, SMALL, True) + 6)
