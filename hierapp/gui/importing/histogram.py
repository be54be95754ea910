"""One measure of quality across the cells, with optional limits on it."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QSpinBox, QWidget

from hierapp.gui import theme
from hierapp.gui.text import tooltip
from hierapp.gui.widgets import PlainLabel

N_BARS = 40
MOST_DRAWN = 100_000
AXIS_HEIGHT = 18
MARGIN = 6


class Histogram(QWidget):
    # A value that was pointed at, and whether it is for the upper limit.
    dragged = Signal(float, bool)

    def __init__(self, values: np.ndarray, logarithmic: bool) -> None:
        super().__init__()
        self.limits = -math.inf, math.inf
        self._to: Callable = np.log1p if logarithmic else np.asarray
        self._back: Callable = np.expm1 if logarithmic else np.asarray
        drawn = self._to(values[:: 1 + len(values) // MOST_DRAWN])
        span = self._to([values.min(), values.max()])
        self._heights, self._edges = np.histogram(drawn, N_BARS, tuple(span))
        self.median, self._is_upper = float(np.median(values)), False
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setToolTip(tooltip("Drag in from either side to leave cells out"))

    def minimumSizeHint(self) -> QSize:
        return QSize(150, 90)

    def paintEvent(self, event: QPaintEvent) -> None:
        roles, floor = theme.current(), self.height() - AXIS_HEIGHT
        lowest, highest = (self._x(limit) for limit in self.limits)
        step = (self.width() - 2 * MARGIN) / N_BARS
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), floor, QColor(roles.canvas))
            for number, n_cells in enumerate(self._heights.tolist()):
                height = math.ceil((floor - MARGIN) * n_cells / self._heights.max())
                bar = QRectF(MARGIN + number * step, floor - height, step - 1, height)
                kept = lowest <= bar.center().x() <= highest
                painter.fillRect(bar, QColor(roles.accent if kept else roles.border))
            for limit, x in zip(self.limits, (lowest, highest), strict=True):
                if math.isfinite(limit):
                    painter.fillRect(QRectF(x - 1, 0, 2, floor), QColor(roles.warning))
            painter.setPen(QColor(roles.muted))
            axis, align = QRectF(0, floor, self.width(), AXIS_HEIGHT), Qt.AlignmentFlag
            for at, side in enumerate((align.AlignLeft, align.AlignHCenter, align.AlignRight)):
                value = max(float(self._back(self._edges[at * N_BARS // 2])), 0)
                painter.drawText(axis, side | align.AlignVCenter, _rounded(value))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._is_upper = self._value(event.position().x()) > self.median
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        inside = MARGIN < x < self.width() - MARGIN
        self.dragged.emit(self._value(x) if inside else 0, self._is_upper)

    def _x(self, value: float) -> float:
        span = MARGIN, self.width() - MARGIN
        return float(np.interp(self._to(max(value, 0)), self._edges[[0, -1]], span))

    def _value(self, x: float) -> float:
        return float(
            self._back(np.interp(x, (MARGIN, self.width() - MARGIN), self._edges[[0, -1]]))
        )


class MeasureFilter(QWidget):
    changed = Signal()

    def __init__(self, title: str, values: np.ndarray, logarithmic: bool) -> None:
        super().__init__()
        known = values[np.isfinite(values)].clip(0)
        known = known if len(known) else np.zeros(1)
        self.histogram = Histogram(known, logarithmic)
        self.histogram.dragged.connect(self._drag)
        self.lowest, self.highest = QSpinBox(), QSpinBox()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(PlainLabel(f"{title}: median {_rounded(self.histogram.median)}"), 0, 0, 1, 2)
        grid.addWidget(self.histogram, 1, 0, 1, 2)
        for at, (box, word) in enumerate(((self.lowest, "minimum"), (self.highest, "maximum"))):
            box.setRange(0, 10**8 if logarithmic else 100)
            box.setSingleStep(100 if logarithmic else 1)
            box.setSpecialValueText(f"No {word}")
            box.setAccessibleName(f"{title}, {word}")
            box.valueChanged.connect(self._limit)
            grid.addWidget(box, 2, at)

    @property
    def limits(self) -> tuple[float, float]:
        return self.lowest.value() or -math.inf, self.highest.value() or math.inf

    def _drag(self, value: float, is_upper: bool) -> None:
        box = self.highest if is_upper else self.lowest
        box.setValue(min(round(value), box.maximum()))

    def _limit(self) -> None:
        self.histogram.limits = self.limits
        self.histogram.update()
        self.changed.emit()


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
