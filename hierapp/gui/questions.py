"""Dialogs that call back with their answer, so that nothing waits in a nested event loop."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from hierapp.gui.actions import Action


def present(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


def ask(parent: QWidget, question: str, safe: Action | None, destructive: Action) -> None:
    """Only for when work could be lost. Cancel is always a choice."""
    box = QMessageBox(QMessageBox.Icon.Warning, "hierapp", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    roles = QMessageBox.ButtonRole
    answers = {box.addButton(destructive.text, roles.DestructiveRole).text(): destructive}
    if safe:
        box.setDefaultButton(box.addButton(safe.text, roles.AcceptRole))
        answers[safe.text] = safe

    def answer() -> None:
        if (button := box.clickedButton()) and button.text() in answers:
            answers[button.text()].run()

    box.finished.connect(answer)
    present(box)


def choose_files(
    parent: QWidget,
    title: str,
    name_filter: str,
    chosen: Callable[[list[Path]], object],
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
    suggestion: str = "",
) -> None:
    """The mode AnyFile is for saving."""
    dialog = QFileDialog(parent, title, suggestion, name_filter)
    dialog.setFileMode(mode)
    if mode == QFileDialog.FileMode.AnyFile:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.accepted.connect(lambda: chosen([Path(name) for name in dialog.selectedFiles()]))
    present(dialog)
