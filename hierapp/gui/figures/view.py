"""Shows a figure, with a tooltip on each part of it and a selection behind each click."""

from __future__ import annotations

from typing import Protocol

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QMouseEvent, QMoveEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QDialog, QScrollArea, QToolTip, QVBoxLayout, QWidget

from hierapp.gui import theme
from hierapp.gui.figures.export import export_figure
from hierapp.gui.figures.sheet import Sheet, Spot
from hierapp.gui.session import Session
from hierapp.gui.text import tooltip

PAGE = QSizeF(900, 520)


class Figure(Protocol):
    name: str
    # The height of its column headings, which stay in view when it scrolls.
    heading: float

    def size(self, room: QSizeF) -> QSizeF:
        """As it would be in `room`, which it outgrows sooner than be illegible."""

    def draw(self, sheet: Sheet, size: QSizeF, selected: frozenset[int]) -> None: ...


def export(session: Session, parent: QWidget, figure: Figure) -> None:
    """On white, for a paper or a slide, whatever the theme."""
    size = figure.size(PAGE)

    def paint(painter: QPainter) -> None:
        sheet = Sheet(painter, theme.LIGHT)
        sheet.box(QRectF(QPointF(), size), sheet.roles.canvas)
        figure.draw(sheet, size, frozenset())

    export_figure(session, parent, figure.name, size, paint)


class FigureView(QScrollArea):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.surface = _Surface(session)
        self.setWidget(self.surface)
        self.setWidgetResizable(True)

    def show_figure(self, figure: Figure | None) -> None:
        self.surface.figure, self.surface.spots = figure, []
        self._fit()

    def export(self) -> None:
        if figure := self.surface.figure:
            export(self._session, self, figure)

    def enlarge(self) -> None:
        if figure := self.surface.figure:
            dialog, view = QDialog(self), FigureView(self._session)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.setWindowTitle(figure.name)
            QVBoxLayout(dialog).addWidget(view)
            view.show_figure(figure)
            # The copy shows one snapshot, and would mislead after an edit.
            self._session.project_changed.connect(dialog.close)
            dialog.resize(self.screen().availableSize() * 0.85)
            dialog.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if figure := self.surface.figure:
            # Room is kept for both scroll bars, whose coming and going would otherwise never end.
            bar = self.verticalScrollBar().sizeHint().width()
            self.surface.drawn_size = figure.size(QSizeF(self.size() - QSize(bar, bar)))
            self.surface.setMinimumSize(self.surface.drawn_size.toSize())
        self.surface.update()


class _Surface(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.figure: Figure | None = None
        self.drawn_size = QSizeF()
        self.spots: list[Spot] = []
        self.setMouseTracking(True)
        session.selection_changed.connect(self.update)
        theme.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            seen = QRectF(self.visibleRegion().boundingRect() | event.rect())
            sheet = Sheet(painter, theme.current(), seen)
            sheet.box(QRectF(event.rect()), sheet.roles.canvas)
            if self.figure:
                self.figure.draw(sheet, self.drawn_size, self._session.selection.nodes)
            self.spots = sheet.spots
            if self.figure and self.figure.heading and self.y() < 0:
                strip = QRectF(0, 0, self.width(), self.figure.heading)
                self.spots = [*sheet.spots, Spot(strip.translated(0, -self.y()), "", None)]
                painter.translate(0, -self.y())
                painter.setClipRect(strip)
                sheet = Sheet(painter, sheet.roles, strip)
                sheet.box(strip, sheet.roles.canvas)
                self.figure.draw(sheet, self.drawn_size, self._session.selection.nodes)

    def moveEvent(self, event: QMoveEvent) -> None:
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        spot = self._spot_at(event.position())
        QToolTip.showText(event.globalPosition().toPoint(), tooltip(spot.tip if spot else ""), self)
        shapes = Qt.CursorShape
        self.setCursor(shapes.PointingHandCursor if spot and spot.selection else shapes.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        spot = self._spot_at(event.position())
        if event.button() == Qt.MouseButton.LeftButton and spot and spot.selection:
            self._session.select(spot.selection())

    def _spot_at(self, point: QPointF) -> Spot | None:
        return next((spot for spot in reversed(self.spots) if spot.shape.contains(point)), None)
