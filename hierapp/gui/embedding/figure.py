"""The embedding as a figure: on white, with its points as an image and its text as text."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter

from hierapp.gui.embedding.canvas import paint_pane
from hierapp.gui.embedding.legend import SCALE_HEIGHT, listed, paint_scale
from hierapp.gui.embedding.panes import columns_for
from hierapp.gui.embedding.picture import Picture
from hierapp.gui.embedding.raster import rasterise
from hierapp.gui.figures.sheet import font, width_of
from hierapp.gui.theme import LIGHT

PLOT_SIDE = 640
KEY_WIDTH, KEY_HEIGHT, KEY_INDENT = 200, 17, 16
TEXT_SIZE = 11
MARGIN = 12
RESOLUTION = 3


def figure(picture: Picture, view: QRectF) -> tuple[QSizeF, Callable[[QPainter], None]]:
    """Its size, and a function that paints it as it is now."""
    scene = picture.scene
    panes, colouring = scene.panes(picture.session.selection, LIGHT), scene.colouring
    entries = [colouring.entries[code] for code in listed(colouring)]
    entries = [entry for entry in entries if entry.name not in scene.options.muted]
    columns = columns_for(len(panes), 3, 2)
    side = PLOT_SIDE / columns**0.5
    size = view.size().scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio)
    right, height = columns * size.width() + MARGIN, ceil(len(panes) / columns) * size.height()
    top = MARGIN + SCALE_HEIGHT * bool(colouring.scale)
    height = max(height, top + KEY_HEIGHT * min(len(entries), 30) + MARGIN)
    rows = max(1, int((height - top - MARGIN) // KEY_HEIGHT))
    # A figure has no tooltips, so its legend is as wide as its names need.
    longest = max((width_of(entry.name, TEXT_SIZE) for entry in entries), default=0)
    width = max(KEY_WIDTH, KEY_INDENT + longest + 2 * MARGIN)

    def paint(painter: QPainter) -> None:
        painter.setFont(font(TEXT_SIZE))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(QRectF(QPointF(), whole), QColor(LIGHT.canvas))
        for index, pane in enumerate(panes):
            row, column = divmod(index, columns)
            corner = QPointF(column * size.width(), row * size.height())
            dots = rasterise(pane.dots, view, (size * RESOLUTION).toSize(), RESOLUTION)
            paint_pane(painter, pane, dots, view, QRectF(corner, size), LIGHT)
        if colouring.scale:
            box = QRectF(right, MARGIN, KEY_WIDTH - MARGIN, SCALE_HEIGHT - MARGIN)
            paint_scale(painter, box, colouring, LIGHT)
        for index, entry in enumerate(entries):
            column, row = divmod(index, rows)
            box = QRectF(right + column * width, top + row * KEY_HEIGHT, width, KEY_HEIGHT)
            _paint_key(painter, box, entry.name, entry.colour_in(LIGHT))

    whole = QSizeF(right + width * max(1, ceil(len(entries) / rows)), height)
    return whole, paint


def _paint_key(painter: QPainter, box: QRectF, name: str, colour: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawEllipse(QPointF(box.left() + 5, box.center().y()), 5, 5)
    painter.setPen(QColor(LIGHT.text))
    painter.drawText(box.adjusted(KEY_INDENT, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)
