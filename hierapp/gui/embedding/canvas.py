"""One pane of the embedding: pan, zoom, hover, click and lasso."""

from __future__ import annotations

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QApplication, QSizePolicy

from hierapp.gui import theme
from hierapp.gui.embedding import raster
from hierapp.gui.embedding.names import paint_names
from hierapp.gui.embedding.picture import Pane

# While the view moves, only a sample of a large cloud is drawn.
MOST_WHILE_MOVING = 120_000
REACH_PIXELS = 7
PAN_KEYS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0)}
PAN_KEYS |= {Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
ZOOM_KEYS = {Qt.Key.Key_Plus: 0.8, Qt.Key.Key_Equal: 0.8, Qt.Key.Key_Minus: 1.25}


def onto(view: QRectF, frame: QRectF) -> QTransform:
    """Stretches a view of the layout over a frame, with y upwards."""
    transform = QTransform.fromTranslate(frame.left(), frame.bottom())
    transform.scale(frame.width() / view.width(), -frame.height() / view.height())
    return transform.translate(-view.left(), -view.top())


def paint_pane_title(painter: QPainter, pane: Pane, frame: QRectF, roles: theme.Roles) -> None:
    room = frame.adjusted(6, 3, -6, 0)
    text = painter.fontMetrics().elidedText(
        pane.title, Qt.TextElideMode.ElideRight, int(room.width())
    )
    painter.setPen(QColor(roles.text))
    painter.drawText(room, Qt.AlignmentFlag.AlignTop, text)


class Canvas(pg.GraphicsView):
    # A point of the cloud or None; the last two also say whether to add to the selection.
    hovered = Signal(object)
    clicked = Signal(object, bool)
    lassoed = Signal(object, bool)
    moved = Signal(object)

    def __init__(self, pane: Pane) -> None:
        self.pane = pane
        super().__init__()
        self.lasso_mode = False
        self._pressed_at = QPointF()
        self._outline: list[QPointF] = []
        self.box = pg.ViewBox(lockAspect=True, enableMenu=False, defaultPadding=0.06)
        self.box.disableAutoRange()
        self.image = pg.ImageItem(axisOrder="row-major")
        self.box.addItem(self.image, ignoreBounds=True)
        self.setCentralItem(self.box)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(40, 40)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self._at_rest = QTimer(self, singleShot=True, interval=150)
        self._at_rest.timeout.connect(self._draw)
        self.box.sigRangeChanged.connect(self._draw_quickly)
        self.box.sigResized.connect(self._draw_quickly)
        self.box.sigRangeChangedManually.connect(self._tell_moved)

    def show_pane(self, pane: Pane) -> None:
        self.pane = pane
        self.setBackground(theme.current().canvas)
        self._draw_quickly()

    def to_screen(self) -> QTransform:
        """From the layout's coordinates to this widget's."""
        return onto(self.box.viewRect(), self.box.geometry()) * self.viewportTransform()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        roles, frame = theme.current(), QRectF(self.viewport().rect())
        painter.save()
        painter.resetTransform()
        paint_names(painter, self.pane.names, self.to_screen(), frame, roles)
        paint_pane_title(painter, self.pane, frame, roles)
        wash = QColor(roles.accent)
        painter.setPen(QPen(wash, 1.5))
        wash.setAlphaF(0.15)
        painter.setBrush(wash)
        painter.drawPolygon(self._outline, Qt.FillRule.WindingFill)
        painter.restore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position()
        if event.button() == Qt.MouseButton.RightButton:
            return
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.button() == Qt.MouseButton.LeftButton and (self.lasso_mode or shifted):
            self._outline = [event.position()]
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._outline:
            self._outline.append(event.position())
            self.viewport().update()
            return
        super().mouseMoveEvent(event)
        if not event.buttons():
            self.hovered.emit(self._point_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        outline, self._outline = self._outline, []
        if not outline:
            super().mouseReleaseEvent(event)
        self.viewport().update()
        if event.button() != Qt.MouseButton.LeftButton:
            return
        adding = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        travel = max(
            (at - self._pressed_at).manhattanLength() for at in [*outline, event.position()]
        )
        if travel < QApplication.startDragDistance():
            self.clicked.emit(self._point_at(event.position()), adding)
        elif outline:
            shape = QPolygonF([self._place(at) for at in outline])
            self.lassoed.emit(raster.enclosed(self.pane.dots, shape), adding)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, stride = Qt.Key(event.key()), self.box.viewRect().width() / 10
        if key in PAN_KEYS:
            self.box.translateBy([stride * way for way in PAN_KEYS[key]])
        elif key in ZOOM_KEYS:
            self.box.scaleBy([ZOOM_KEYS[key]] * 2)
        else:
            event.ignore()
            return
        self._tell_moved()

    def _place(self, position: QPointF) -> QPointF:
        return self.to_screen().inverted()[0].map(position)

    def _point_at(self, position: QPointF) -> int | None:
        place, reach = self._place(position), REACH_PIXELS * self.box.viewPixelSize()[0]
        return raster.nearest_point(self.pane.dots, place.x(), place.y(), reach)

    def _tell_moved(self) -> None:
        self.moved.emit(self)

    def _draw_quickly(self) -> None:
        self._draw(MOST_WHILE_MOVING)
        if len(self.pane.dots.x) >= MOST_WHILE_MOVING:
            self._at_rest.start()

    def _draw(self, most: int | None = None) -> None:
        view, ratio = self.box.viewRect(), self.devicePixelRatioF()
        width, height = (max(1, round(side * ratio)) for side in self.box.size().toTuple())
        pixels = raster.rasterise(self.pane.dots, view, width, height, ratio, most)
        self.image.setImage(pixels, autoLevels=False, levels=None)
        self.image.setRect(view)
