"""Actions are data, from which menus, buttons, shortcuts and enabled states follow."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QWidget

from hierapp.gui import theme
from hierapp.gui.text import menu_text, tooltip


@dataclass(frozen=True)
class Action:
    text: str
    run: Callable[[], object]
    # The name of a Material Design icon, such as "folder-open".
    icon: str = ""
    shortcut: str | QKeySequence.StandardKey = ""
    tip: str = ""
    enabled: Callable[[], object] = lambda: True
    # Given for an action that is on or off.
    checked: Callable[[], bool] | None = None


class BoundAction(QAction):
    def __init__(self, action: Action, parent: QObject) -> None:
        super().__init__(menu_text(action.text), parent)
        self._action = action
        if action.icon:
            self.setIcon(theme.icon(action.icon))
        self.setShortcut(QKeySequence(action.shortcut))
        keys = self.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self.setToolTip(tooltip((action.tip or action.text) + (f" ({keys})" if keys else "")))
        self.setCheckable(action.checked is not None)
        self.triggered.connect(self._run)
        self.refresh()

    def refresh(self) -> None:
        self.setEnabled(bool(self._action.enabled()))
        if self._action.checked:
            self.setChecked(self._action.checked())

    def _run(self) -> None:
        self._action.run()


def add_actions(widget: QMenu | QToolBar, actions: Iterable[Action | None]) -> None:
    """None stands for a separator."""
    for action in actions:
        if action is None:
            widget.addSeparator()
        else:
            widget.addAction(BoundAction(action, widget))


def refresh_actions(widget: QWidget) -> None:
    """The main window does this for all it holds when the project or the selection changes."""
    for action in widget.findChildren(BoundAction):
        action.refresh()


def popup(parent: QWidget, actions: Iterable[Action | None], position: QPoint) -> None:
    """A context menu, at a position on the screen."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.setToolTipsVisible(True)
    add_actions(menu, actions)
    menu.popup(position)
