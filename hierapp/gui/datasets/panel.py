"""The list of datasets."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from hierapp.gui.actions import Action
from hierapp.gui.datasets.card import Card, standing
from hierapp.gui.datasets.commands import BUILD
from hierapp.gui.session import Session
from hierapp.gui.tree.cards import dataset_letters
from hierapp.gui.widgets import Placeholder, push_button


class DatasetPanel(Placeholder):
    def __init__(self, session: Session, add_data: Action) -> None:
        whole, scroller, sheet = QWidget(), QScrollArea(), QFrame()
        super().__init__(whole, "database-outline", "Drop files here, or add them.", add_data)
        self._session, self._scroller, self._sheet = session, scroller, sheet
        self.cards: dict[str, Card] = {}
        self._shown: dict[str, object] = {}
        self._unfolded: set[str] = set()
        sheet.setObjectName("canvas")
        scroller.setWidget(sheet)
        scroller.setWidgetResizable(True)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._column = QVBoxLayout(sheet)
        self._column.setContentsMargins(4, 4, 4, 4)
        self._column.setSpacing(4)
        build = BUILD.action(session, self)
        self._build = push_button(replace(build, text="Build the reference…"), primary=True)
        self._column.addStretch()
        frame = QVBoxLayout(whole)
        frame.setContentsMargins(0, 0, 0, 0)
        frame.setSpacing(4)
        frame.addWidget(scroller)
        frame.addWidget(self._build)
        session.project_changed.connect(self._follow)
        session.hidden_changed.connect(self._follow)
        self._follow()

    def minimumSizeHint(self) -> QSize:
        return QSize(210, 90)

    def _follow(self) -> None:
        """Only the cards whose contents have changed are made again."""
        wanted = {name: self._contents(name) for name in self._session.project.datasets}
        for name in [name for name in self.cards if wanted.get(name) != self._shown[name]]:
            self._column.removeWidget(card := self.cards.pop(name))
            card.hide()
            card.deleteLater()
        for row, name in enumerate(wanted):
            if name not in self.cards:
                unfolded = name in self._unfolded
                icon = "chevron-up" if unfolded else "chevron-down"
                unfold = Action("Columns and notes", partial(self._toggle, name), icon)
                self.cards[name] = Card(self._session, name, unfold, unfolded)
            if self._column.indexOf(self.cards[name]) != row:
                self._column.insertWidget(row, self.cards[name])
        if len(added := [name for name in wanted if name not in self._shown]) < len(wanted):
            for name in added:
                self._reveal(name)
        self._shown = wanted
        project = self._session.project
        self._build.setVisible(not project.reference and bool(BUILD.candidates(project)))
        self.show_content(bool(wanted))

    def _contents(self, name: str) -> object:
        project = self._session.project
        parts = (project.datasets, project.embeddings, project.annotations)
        letter = dataset_letters(project).get(name)
        view = name in self._session.hidden, name in self._unfolded, letter
        return [part.get(name) for part in parts], project.reference, standing(project, name), view

    def _toggle(self, name: str) -> None:
        self._unfolded ^= {name}
        self._follow()
        self.cards[name].unfold.setFocus()
        self._reveal(name)

    def _reveal(self, name: str) -> None:
        """Lays the cards out now, since Qt would take several turns of its event loop."""
        for card in self.cards.values():
            card.show()
        self._column.activate()
        sheet, place = self._sheet, self.cards[name]
        sheet.resize(sheet.width(), max(sheet.height(), sheet.sizeHint().height()))
        for edge in (place.geometry().bottom(), place.y()):
            self._scroller.ensureVisible(0, edge, 0, 4)
