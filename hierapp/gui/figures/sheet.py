"""A painter with the few strokes that figures need, which remembers what can be clicked."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QFontInfo,
    QFontMetricsF,
    QPainter,
    QPainterPath,
    QPen,
    qGray,
)
from PySide6.QtWidgets import QApplication

from hierapp.gui.session import Selection
from hierapp.gui.theme import Roles

LEFT = Qt.AlignmentFlag.AlignLeft
CENTRE = Qt.AlignmentFlag.AlignHCenter
RIGHT = Qt.AlignmentFlag.AlignRight
NORMAL, SMALL = 12, 10
LINE = 16

# "#rrggbb", or "#aarrggbb".
Colour = str


@dataclass(frozen=True)
class Spot:
    shape: QRectF | QPainterPath
    tip: str
    selection: Callable[[], Selection] | None


class Sheet:
    def __init__(self, painter: QPainter, roles: Roles, seen: QRectF | None = None) -> None:
        self.painter, self.roles, self._seen = painter, roles, seen
        self.spots: list[Spot] = []
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def shows(self, box: QRectF) -> bool:
        """A large figure need not draw what is scrolled out of view."""
        return self._seen is None or self._seen.intersects(box)

    def spot(
        self,
        shape: QRectF | QPainterPath,
        tip: str,
        selection: Callable[[], Selection] | None = None,
    ) -> None:
        self.spots.append(Spot(shape, tip, selection))

    def text(
        self,
        box: QRectF,
        text: str,
        align: Qt.AlignmentFlag = LEFT,
        colour: Colour | None = None,
        *,
        size: int = NORMAL,
        bold: bool = False,
    ) -> None:
        """One line, shortened if it does not fit."""
        self.painter.setFont(font(size, bold))
        self.painter.setPen(_pen(colour or self.roles.text, 1, Qt.PenStyle.SolidLine))
        if width_of(text, size, bold) > box.width() + 1:
            text = _metrics(size, bold).elidedText(text, Qt.TextElideMode.ElideRight, box.width())
        self.painter.drawText(box, _one_line(align), text)

    def note(self, box: QRectF, text: str, align: Qt.AlignmentFlag = LEFT) -> None:
        self.text(box, text, align, self.roles.muted, size=SMALL)

    def slanted(
        self, foot: QPointF, text: str, length: float, angle: float = -45, *, bold: bool = False
    ) -> None:
        """A column's heading, which by default rises to the right from `foot`."""
        self.painter.save()
        self.painter.translate(foot)
        self.painter.rotate(angle)
        self.text(QRectF(2, -LINE / 2, length, LINE), text, size=SMALL + 1, bold=bold)
        self.painter.restore()

    def scale(
        self, corner: QPointF, title: str, low: str, high: str, shade: Callable[[float], Colour]
    ) -> None:
        """The key to a range of shades."""
        line = QRectF(corner.x(), corner.y(), 84, LINE)
        self.note(line.adjusted(0, 0, 16, 0), title)
        for step in range(12):
            self.box(QRectF(line.left() + 7 * step, line.bottom() + 3, 7.5, 10), shade(step / 11))
        self.note(line.translated(0, 2 * LINE), low)
        self.note(line.translated(0, 2 * LINE), high, RIGHT)

    def box(
        self,
        box: QRectF,
        fill: Colour | None,
        edge: Colour | None = None,
        radius: float = 0,
        weight: float = 1,
    ) -> None:
        self._use(fill, edge, weight)
        if radius:
            self.painter.drawRoundedRect(box, radius, radius)
        else:
            self.painter.drawRect(box)

    def dot(
        self, at: QPointF, radius: float, fill: Colour | None, edge: Colour | None = None
    ) -> None:
        self._use(fill, edge, 1)
        self.painter.drawEllipse(at, radius, radius)

    def path(
        self,
        path: QPainterPath,
        fill: Colour | None,
        edge: Colour | None = None,
        weight: float = 1,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
    ) -> None:
        self._use(fill, edge, weight, style)
        self.painter.drawPath(path)

    def line(self, start: QPointF, end: QPointF, colour: Colour, weight: float = 1) -> None:
        self._use(None, colour, weight)
        self.painter.drawLine(start, end)

    def _use(
        self,
        fill: Colour | None,
        edge: Colour | None,
        weight: float,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
    ) -> None:
        self.painter.setBrush(_brush(fill))
        self.painter.setPen(_pen(edge, weight, style))


@cache
def font(size: int = NORMAL, bold: bool = False) -> QFont:
    """Sized in pixels and not hinted, so that text keeps its width at any zoom and in any file."""
    chosen = QFont(QFontInfo(QApplication.font()).family())
    chosen.setPixelSize(size)
    chosen.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    chosen.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return chosen


@lru_cache(maxsize=16384)
def width_of(text: str, size: int = NORMAL, bold: bool = False) -> float:
    return _metrics(size, bold).horizontalAdvance(text)


def widest(texts: Iterable[str], most: float, size: int = NORMAL) -> float:
    """Room for any of the texts, even in bold."""
    return min(max((width_of(text, size, True) for text in texts), default=0), most)


@lru_cache(maxsize=4096)
def blend(start: Colour, end: Colour, share: float) -> Colour:
    first, last = QColor(start), QColor(end)
    return QColor.fromRgbF(
        first.redF() + (last.redF() - first.redF()) * share,
        first.greenF() + (last.greenF() - first.greenF()) * share,
        first.blueF() + (last.blueF() - first.blueF()) * share,
    ).name()


def ink_on(ground: Colour) -> str:
    return "#000000" if qGray(QColor(ground).rgb()) > 125 else "#ffffff"


def faded(colour: Colour, opacity: float) -> Colour:
    thin = QColor(colour)
    thin.setAlphaF(opacity)
    return thin.name(QColor.NameFormat.HexArgb)


def curve(path: QPainterPath, end: QPointF) -> QPainterPath:
    """Carries `path` on to `end` in an S that leaves and arrives level."""
    start = path.currentPosition()
    middle = (start.x() + end.x()) / 2
    path.cubicTo(QPointF(middle, start.y()), QPointF(middle, end.y()), end)
    return path


@lru_cache(maxsize=4096)
def _brush(colour: Colour | None) -> QBrush:
    return QBrush(QColor(colour)) if colour else QBrush()


@lru_cache(maxsize=4096)
def _pen(colour: Colour | None, weight: float, style: Qt.PenStyle) -> QPen:
    return QPen(QColor(colour), weight, style) if colour else QPen(Qt.PenStyle.NoPen)


@cache
def _one_line(align: Qt.AlignmentFlag) -> int:
    flags = align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
    return flags | Qt.TextFlag.TextSingleLine


@cache
def _metrics(size: int, bold: bool) -> QFontMetricsF:
    return QFontMetricsF(font(size, bold))
