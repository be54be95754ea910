"""The report's two pictures of the embedding: the sample's cells over the reference's."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPainterPath, QPen

from hierapp.model.annotation import Status
from hierapp.model.colours import node_colours
from hierapp.model.project import Project
from hierapp.model.tallies import typed_nodes
from hierapp.model.tree import NO_NODE, ROOT, Tree

PIXELS = 1000
MOST_DRAWN = 60_000
# Colours take turns, so that none covers the others.
TURNS = 20
MOST_NAMED = 25
LEAST_BRANCH_SHARE = 0.01
REFERENCE_COLOUR, NOVEL_COLOUR = "#e2e4e8", "#1b1e23"
STATUS_COLOURS = {
    Status.ASSIGNED.value: "#2f86cf",
    Status.AMBIGUOUS.value: "#e69f00",
    Status.NOVEL.value: NOVEL_COLOUR,
}


def pictures(project: Project, name: str) -> dict[str, QImage]:
    behind = np.concatenate([project.layouts[each] for each in project.labels or [name]])
    cells = project.layouts[name]
    both = np.concatenate([behind, cells])
    low, high = both.min(axis=0), both.max(axis=0)
    scale = np.array([1, -1]) * 0.94 * PIXELS / max((high - low).max(), 1e-6)
    behind, cells = ((places - (low + high) / 2) * scale + PIXELS / 2 for places in (behind, cells))
    ground = QImage(PIXELS, PIXELS, QImage.Format.Format_RGB32)
    ground.fill("white")
    ground = _with_dots(ground, behind, np.zeros(len(behind), int), {0: REFERENCE_COLOUR})
    by_type = {**node_colours(project.tree), NO_NODE: NOVEL_COLOUR}
    types = _with_dots(ground, cells, nodes := typed_nodes(project, name), by_type)
    _name_types(types, cells, nodes, project.tree)
    return {
        "types": types,
        "statuses": _with_dots(ground, cells, project.annotations[name].status, STATUS_COLOURS),
    }


def _with_dots(
    ground: QImage, places: np.ndarray, keys: np.ndarray, colours: dict[int, str]
) -> QImage:
    image = ground.copy()
    drawn = np.random.default_rng(0).permutation(len(places))[:MOST_DRAWN]
    size = float(np.clip(400 / np.sqrt(len(drawn)), 3, 10))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for turn in np.array_split(drawn, TURNS):
            for key in np.unique(keys[turn]):
                painter.setPen(QPen(QColor(colours[key]), size, c=Qt.PenCapStyle.RoundCap))
                x, y = np.ascontiguousarray(places[turn[keys[turn] == key]].T)
                painter.drawPointsNp(x, y)
    return image


def _name_types(image: QImage, places: np.ndarray, nodes: np.ndarray, tree: Tree) -> None:
    """The commonest types first, each where its cells are, unless another name is there."""
    found, sizes = np.unique(nodes[nodes > ROOT], return_counts=True)
    font = QFont()
    font.setPixelSize(PIXELS // 38)
    taken: list[QRectF] = []
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for node in found[np.argsort(-sizes)][:MOST_NAMED]:
            own = places[nodes == node]
            if tree.children(node) and len(own) < LEAST_BRANCH_SHARE * len(places):
                continue  # A few ambiguous cells, scattered among other types.
            # A cell's own place, since the middle of two islands may be another type's.
            x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
            name = QFontMetrics(font).elidedText(tree[node].name, Qt.TextElideMode.ElideRight, 450)
            letters = QPainterPath()
            letters.addText(0, 0, font, name)
            half = letters.boundingRect().width() / 2 + 6
            centre = QPointF(np.clip(x, half, PIXELS - half), y)
            letters.translate(centre - letters.boundingRect().center())
            if not any(letters.boundingRect().intersects(box) for box in taken):
                taken.append(letters.boundingRect().adjusted(-8, -4, 8, 4))
                painter.strokePath(letters, QPen(QColor("white"), 7, j=Qt.PenJoinStyle.RoundJoin))
                painter.fillPath(letters, QColor(NOVEL_COLOUR))
