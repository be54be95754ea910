"""What a panel shows while it has nothing to show."""

from __future__ import annotations

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QVBoxLayout, QWidget

from hierapp.gui import theme
from hierapp.gui.actions import Action
from hierapp.gui.widgets.basic import PlainLabel, push_button


class Glyph(QWidget):
    """An icon on its own, which follows the theme."""

    def __init__(self, icon: str, role: str, size: int) -> None:
        super().__init__()
        self._icon = theme.icon(icon, role)
        self.setFixedSize(size, size)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class EmptyState(QFrame):
    """An icon, a sentence that says what to do, and perhaps a button that does it."""

    def __init__(self, icon: str, text: str, action: Action | None = None) -> None:
        super().__init__()
        self.setObjectName("canvas")
        self.label = PlainLabel(text, "muted", wrap=True)
        centre = Qt.AlignmentFlag.AlignCenter
        self.label.setAlignment(centre)
        column = QVBoxLayout(self)
        column.addStretch()
        column.addWidget(Glyph(icon, "border", 36), alignment=centre)
        column.addWidget(self.label)
        if action:
            column.addWidget(push_button(action), alignment=centre)
        column.addStretch()

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 80)


class Placeholder(QStackedWidget):
    """Shows either `content` or an empty state; at first, the empty state."""

    def __init__(
        self, content: QWidget, icon: str, text: str, action: Action | None = None
    ) -> None:
        super().__init__()
        self.content, self.empty = content, EmptyState(icon, text, action)
        self.addWidget(self.empty)
        self.addWidget(content)

    def show_content(self, shown: bool = True) -> None:
        self.setCurrentWidget(self.content if shown else self.empty)

    def show_empty(self, text: str) -> None:
        self.empty.label.setText(text)
        self.show_content(False)
