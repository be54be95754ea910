"""The tree from too far off to read its cards: only names, which keep their size at any zoom."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTransform

from hierapp.gui.figures.sheet import SMALL, Sheet, width_of
from hierapp.gui.tree.cards import DOWN, Card
from hierapp.gui.tree.painting import Look, draw_edges, draw_ground

TEXT_SIZE, NAME_HEIGHT, TALLEST, SLIVER = SMALL + 1, 13, 19, 6
INSET, PADDING, MARGIN = 7, 4, 6
LEAST_GAP, MOST_GAP = 10, 60
# Forks' names are shortened by these steps, and leaves' rather less, until the tree fits.
FORK_WIDTHS = (220, 160, 120, 100, 85, 72, 62, 54, 46, 38, 30, 8)

# Each card's left edge and width on the screen.
Spans = Mapping[int, tuple[float, float]]


def spans(cards: Mapping[int, Card], room: float) -> Spans:
    wanted = {n: width_of(_title(card), TEXT_SIZE) + INSET + PADDING for n, card in cards.items()}
    room -= 2 * MARGIN
    for most in FORK_WIDTHS:
        most_of_leaf = max(most * 3, room / 4)
        widths = {n: min(wanted[n], most if _forks(c) else most_of_leaf) for n, c in cards.items()}
        lefts, depths = dict.fromkeys(cards, 0.0), dict.fromkeys(cards, 0)
        for node, card in cards.items():
            if (parent := card.node.parent) is not None:
                lefts[node], depths[node] = lefts[parent] + widths[parent], depths[parent] + 1
        spare = ((room - lefts[n] - widths[n]) / depths[n] for n in cards if depths[n])
        gap = min(MOST_GAP, min(spare, default=MOST_GAP))
        if gap >= LEAST_GAP:
            break
    return {n: (MARGIN + lefts[n] + depths[n] * gap, widths[n]) for n in cards}


def box_of(card: Card, span: tuple[float, float], onto: QTransform) -> QRectF:
    height = min((card.box.height() + DOWN) * onto.m22() * 0.9, TALLEST)
    return QRectF(span[0], onto.map(card.box.center()).y() - height / 2, span[1], height)


def draw_outline(
    sheet: Sheet, cards: Mapping[int, Card], boxes: Mapping[int, QRectF], look: Look, seen: QRectF
) -> None:
    """Where names would collide, only the more important is written."""
    # Among slivers, edges under a pixel wide stay distinct, and Qt draws them ten times faster.
    crowded = min(box.height() for box in boxes.values()) < SLIVER
    draw_edges(sheet, cards, boxes, look, seen, 0.35 if crowded else 0.6)
    shown = [node for node, box in boxes.items() if box.adjusted(0, -9, 0, 9).intersects(seen)]
    for node in shown:
        box, colour = boxes[node], look.colours[node]
        sheet.box(QRectF(box.left(), box.top(), 4, box.height()), colour)
        if _forks(cards[node]):
            middle = box.center().y()
            sheet.line(QPointF(box.left(), middle), QPointF(box.right(), middle), colour)

    taken: list[QRectF] = []
    urgent = {*look.selected, *look.rings, *look.selected_cells}
    for node in sorted(
        shown, key=lambda n: (n not in look.rings, n not in urgent, not _forks(cards[n]))
    ):
        box, card = boxes[node], cards[node]
        growth = max(NAME_HEIGHT - box.height(), 0) / 2
        pill = box.adjusted(0, -growth, 0, growth)
        if any(map(pill.adjusted(0, 0.5, 0, -0.5).intersects, taken)):
            continue
        taken.append(pill)
        if not growth or _forks(card) or node in urgent:
            draw_ground(sheet, node, pill, look, 3)
            sheet.box(
                QRectF(pill.left(), pill.top(), 4, pill.height()), look.colours[node], radius=1.5
            )
        ink = sheet.roles.border if node in look.dimmed else None
        sheet.text(pill.adjusted(INSET, 0, -2, 0), _title(card), colour=ink, size=TEXT_SIZE)
        if node in look.selected_cells:
            sheet.dot(pill.topRight(), 3, sheet.roles.accent)


def _forks(card: Card) -> bool:
    return card.children > 0 and not card.folded


def _title(card: Card) -> str:
    return card.node.name + " +" * card.folded
