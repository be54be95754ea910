"""The panels for curating, which the main window docks. Each is made from a Session."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

if TYPE_CHECKING:
    from hierapp.gui.session import Session


class Panel(NamedTuple):
    title: str
    area: Qt.DockWidgetArea
    widget: Callable[[Session], QWidget]


PANELS: tuple[Panel, ...] = ()
