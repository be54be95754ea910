"""Which part of the tree is in view, and how large."""

from __future__ import annotations

from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QTransform

READABLE, COMFORTABLE, LARGEST, LARGEST_FIT = 0.7, 0.85, 2.5, 1.15
MARGIN = 40


@dataclass
class Camera:
    """Too far off for cards, the tree fills the panel's width and only its height zooms."""

    whole: QRectF = field(default_factory=lambda: QRectF(0, 0, 1, 1))
    room: QSizeF = field(default_factory=lambda: QSizeF(1, 1))
    centre: QPointF = field(default_factory=QPointF)
    zoom: float = 1.0
    # True until the user pans or zooms; the tree then refits itself to the panel.
    fitted: bool = True

    @property
    def shows_cards(self) -> bool:
        return self.zoom >= READABLE

    @property
    def onto(self) -> QTransform:
        """From the tree's coordinates to the screen's."""
        across = self.zoom if self.shows_cards else self.room.width() / self.whole.width()
        middle = QTransform.fromTranslate(self.room.width() / 2, self.room.height() / 2)
        return middle.scale(across, self.zoom).translate(-self.centre.x(), -self.centre.y())

    def in_tree(self, point: QPointF) -> QPointF:
        return self.onto.inverted()[0].map(point)

    def fitting(self, whole: QRectF) -> float:
        """The zoom at which all of that is in view."""
        across, down = self.room.width() / whole.width(), self.room.height() / whole.height()
        return min(across, down, LARGEST_FIT)

    def fit(self) -> None:
        self.zoom, self.centre, self.fitted = self.fitting(self.whole), self.whole.center(), True
        if not self.shows_cards:
            # An outline is as wide as the panel at any zoom, so it may as well be as tall.
            self.zoom = min((self.room.height() - 16) / self.whole.height(), READABLE - 0.01)

    def pan(self, by: QPointF) -> None:
        """Never so far that the tree is lost from view."""
        x, y = (wanted := self.in_tree(self._middle - by)).x(), wanted.y()
        x = min(max(x, self.whole.left()), self.whole.right())
        x = x if self.shows_cards else self.whole.center().x()
        y = min(max(y, self.whole.top()), self.whole.bottom())
        self.centre, self.fitted = QPointF(x, y), False

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        about = self._middle if about is None else about
        held = self.in_tree(about)
        least = READABLE
        if self.fitting(self.whole) < READABLE:
            least = min(self.room.height() / self.whole.height(), READABLE) * 0.9
        self.zoom = min(max(self.zoom * factor, least), LARGEST)
        self.pan(about - self.onto.map(held))

    def reveal(self, seen: QRectF) -> None:
        """Pans as little as brings that part of the screen into view."""
        if not QRectF(QPointF(), self.room).contains(seen):
            x = max(MARGIN - seen.left(), min(0, self.room.width() - MARGIN - seen.right()))
            y = max(MARGIN - seen.top(), min(0, self.room.height() - MARGIN - seen.bottom()))
            self.pan(QPointF(x, y))

    def go_to(self, box: QRectF) -> None:
        """Close enough to read, and in the middle unless it is in view already."""
        if not (self.shows_cards and QRectF(QPointF(), self.room).contains(self.onto.mapRect(box))):
            self.zoom = self.zoom if self.shows_cards else 1.0
            self.centre, self.fitted = box.center(), False

    @property
    def _middle(self) -> QPointF:
        return QPointF(self.room.width() / 2, self.room.height() / 2)
