"""The embedding as a figure: on white, with its points as an image and its text as text."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter

from hierapp.gui.embedding.canvas import onto, paint_pane_title
from hierapp.gui.embedding.legend import SCALE_HEIGHT, listed, paint_scale
from hierapp.gui.embedding.names import paint_names
from hierapp.gui.embedding.panes import columns_for
from hierapp.gui.embedding.picture import Pane, Picture
from hierapp.gui.embedding.raster import rasterise
from hierapp.gui.theme import LIGHT

PLOT_SIDE = 640
KEY_WIDTH, KEY_HEIGHT = 200, 17
MARGIN = 12
RESOLUTION = 3


def figure(picture: Picture, view: QRectF) -> tuple[QSizeF, Callable[[QPainter], None]]:
    """Its size, and a function that paints it as it is now."""
    panes, colouring = picture.panes(LIGHT), picture.colouring
    entries = [colouring.entries[code] for code in listed(colouring)]
    entries = [entry for entry in entries if entry.name not in picture.options.muted]
    columns = columns_for(len(panes), 3, 2)
    side = PLOT_SIDE / columns**0.5
    size = view.size().scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio)
    right, height = columns * size.width() + MARGIN, ceil(len(panes) / columns) * size.height()
    top = MARGIN + SCALE_HEIGHT * bool(colouring.scale)
    height = max(height, top + KEY_HEIGHT * min(len(entries), 30) + MARGIN)
    rows = max(1, int((height - top - MARGIN) // KEY_HEIGHT))

    def paint(painter: QPainter) -> None:
        font = QFont(painter.font())
        font.setPixelSize(11)
        painter.setFont(font)
        painter.fillRect(QRectF(QPointF(), whole), QColor(LIGHT.canvas))
        for index, pane in enumerate(panes):
            row, column = divmod(index, columns)
            corner = QPointF(column * size.width(), row * size.height())
            _paint_pane(painter, pane, view, QRectF(corner, size))
        if colouring.scale:
            box = QRectF(right, MARGIN, KEY_WIDTH - MARGIN, SCALE_HEIGHT - MARGIN)
            paint_scale(painter, box, colouring, LIGHT)
        for index, entry in enumerate(entries):
            column, row = divmod(index, rows)
            box = QRectF(right + column * KEY_WIDTH, top + row * KEY_HEIGHT, KEY_WIDTH, KEY_HEIGHT)
            _paint_key(painter, box, entry.name, entry.colour_in(LIGHT))

    whole = QSizeF(right + KEY_WIDTH * max(1, ceil(len(entries) / rows)), height)
    return whole, paint


def _paint_pane(painter: QPainter, pane: Pane, view: QRectF, frame: QRectF) -> None:
    width, height = round(frame.width() * RESOLUTION), round(frame.height() * RESOLUTION)
    pixels = rasterise(pane.dots, view, width, height, RESOLUTION)[::-1].tobytes()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(frame, QImage(pixels, width, height, QImage.Format.Format_RGBA8888).copy())
    paint_names(painter, pane.names, onto(view, frame), frame, LIGHT)
    paint_pane_title(painter, pane, frame, LIGHT)


def _paint_key(painter: QPainter, box: QRectF, name: str, colour: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawEllipse(QPointF(box.left() + 5, box.center().y()), 5, 5)
    painter.setPen(QColor(LIGHT.text))
    text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, KEY_WIDTH - 20)
    painter.drawText(box.adjusted(16, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)
