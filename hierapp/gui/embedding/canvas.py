"""One pane of the embedding: pan, zoom, hover, click and lasso."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from hierapp.gui import theme
from hierapp.gui.embedding import raster
from hierapp.gui.embedding.names import paint_names
from hierapp.gui.embedding.picture import Picture
from hierapp.gui.embedding.scene import Pane
from hierapp.gui.engine import Task

REACH_PIXELS = 7
# So few selected cells would be lost among the others, or under a name.
MOST_RINGED = 100
# The view stays between these many times the size of the whole cloud.
CLOSEST, FARTHEST = 1e-3, 4
PAN_KEYS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0)}
PAN_KEYS |= {Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
ZOOM_KEYS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}


def onto(view: QRectF, frame: QRectF) -> QTransform:
    """Stretches a view of the layout over a frame, with y upwards."""
    transform = QTransform.fromTranslate(frame.left(), frame.bottom())
    transform.scale(frame.width() / view.width(), -frame.height() / view.height())
    return transform.translate(-view.left(), -view.top())


def paint_pane(
    painter: QPainter, pane: Pane, dots: QImage, view: QRectF, frame: QRectF, roles: theme.Roles
) -> None:
    painter.drawImage(frame, dots)
    paint_names(painter, pane.names, onto(view, frame), frame, roles)
    if 0 < pane.dots.selected <= MOST_RINGED:
        painter.setPen(QPen(QColor(roles.accent), 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        last = slice(-pane.dots.selected, None)
        for x, y in zip(pane.dots.x[last].tolist(), pane.dots.y[last].tolist(), strict=True):
            if frame.contains(centre := onto(view, frame).map(QPointF(x, y))):
                painter.drawEllipse(centre, 5, 5)
    room = frame.adjusted(6, 3, -6, 0)
    text = painter.fontMetrics().elidedText(
        pane.title, Qt.TextElideMode.ElideRight, int(room.width())
    )
    painter.setPen(QColor(roles.text))
    painter.drawText(room, Qt.AlignmentFlag.AlignTop, text)


class Canvas(QWidget):
    # A point of the cloud or None; the last two also say whether to add to the selection.
    hovered = Signal(object)
    clicked = Signal(object, bool)
    lassoed = Signal(object, bool)
    # The user asks to see this part of the layout.
    moved = Signal(QRectF)

    def __init__(self, picture: Picture, pane: Pane) -> None:
        super().__init__()
        self._picture = picture
        self._drawing: Task | None = None
        self.pane, self.lasso_mode = pane, False
        self._region = self._whole = QRectF(0, 0, 1, 1)
        self.image: QImage | None = None
        self._pressed_at = self._grasped = QPointF()
        self._dragged = False
        self._outline: list[QPointF] = []
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(40, 40)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._at_rest = QTimer(self, singleShot=True, interval=120)
        self._at_rest.timeout.connect(self._draw_all)

    def show_pane(self, pane: Pane) -> None:
        self.pane = pane
        if self.image is not None and self._is_large():
            self._draw_all()
        else:
            self.outdate()

    def look_at(self, region: QRectF, whole: QRectF) -> None:
        self._region, self._whole = region, whole
        self.outdate()

    def outdate(self) -> None:
        self._stop_drawing()
        self.image = None
        self.update()

    def view(self) -> QRectF:
        """The region, widened to this widget's shape."""
        expanding = Qt.AspectRatioMode.KeepAspectRatioByExpanding
        view = QRectF(QPointF(), QSizeF(self.size()).scaled(self._region.size(), expanding))
        view.moveCenter(self._region.center())
        return view

    def to_screen(self) -> QTransform:
        """From the layout's coordinates to this widget's."""
        return onto(self.view(), QRectF(self.rect()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image is None or self.image.size() != self.size() * self.devicePixelRatioF():
            # Until the view comes to rest, a large cloud is shown by a sample.
            self._stop_drawing()
            self.image = self._rasteriser()(self._most_at_once())
            if self._is_large():
                self._at_rest.start()
        roles, frame = theme.current(), QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(frame, QColor(roles.canvas))
            paint_pane(painter, self.pane, self.image, self.view(), frame, roles)
            wash = QColor(roles.accent)
            painter.setPen(QPen(wash, 1.5))
            wash.setAlphaF(0.15)
            painter.setBrush(wash)
            painter.drawPolygon(self._outline, Qt.FillRule.WindingFill)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._dragged = event.position(), False
        self._grasped = self._place(event.position())
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.button() == Qt.MouseButton.LeftButton and (self.lasso_mode or shifted):
            self._outline = [event.position()]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if not event.buttons():
            self.hovered.emit(self._point_at(at))
            return
        travel = (at - self._pressed_at).manhattanLength()
        self._dragged |= travel >= QApplication.startDragDistance()
        if self._outline:
            self._outline.append(at)
            self.update()
        elif self._dragged and event.buttons() != Qt.MouseButton.RightButton:
            self.moved.emit(self._region.translated(self._grasped - self._place(at)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        outline, self._outline = self._outline, []
        self.update()
        adding = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        if not self._dragged:
            self.clicked.emit(self._point_at(event.position()), adding)
        elif outline:
            shape = QPolygonF([self._place(at) for at in outline])
            self.lassoed.emit(raster.enclosed(self.pane.dots, shape), adding)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(event.angleDelta().y() / 120, self._place(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in PAN_KEYS:
            stride = QPointF(*PAN_KEYS[key]) * (self.view().width() / 10)
            self.moved.emit(self._region.translated(stride))
        elif key in ZOOM_KEYS:
            self._zoom(ZOOM_KEYS[key], self._region.center())
        else:
            event.ignore()

    def _zoom(self, steps: float, about: QPointF) -> None:
        region, now = self._region, self._region.width() / self._whole.width()
        factor = min(max(now * 0.8**steps, CLOSEST), FARTHEST) / now
        self.moved.emit(QRectF(about + (region.topLeft() - about) * factor, region.size() * factor))

    def _place(self, position: QPointF) -> QPointF:
        return self.to_screen().inverted()[0].map(position)

    def _point_at(self, position: QPointF) -> int | None:
        place, reach = self._place(position), REACH_PIXELS / self.to_screen().m11()
        return raster.nearest_point(self.pane.dots, place.x(), place.y(), reach)

    def _is_large(self) -> bool:
        return len(self.pane.dots.x) > self._most_at_once()

    def _most_at_once(self) -> int:
        """All the panes are painted in one turn."""
        return raster.MOST_AT_ONCE // max(len(self._picture.panes), 1)

    def _rasteriser(self) -> Callable[[int | None], QImage]:
        ratio = self.devicePixelRatioF()
        return partial(raster.rasterise, self.pane.dots, self.view(), self.size() * ratio, ratio)

    def _draw_all(self) -> None:
        self._stop_drawing()
        draw, picture = self._rasteriser(), self._picture
        task = Task(lambda _: draw(None), self._show_image, picture.session.fail)
        self._drawing = picture.engine.submit(task)

    def _show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def _stop_drawing(self) -> None:
        self._at_rest.stop()
        if self._drawing:
            self._drawing.cancel()
