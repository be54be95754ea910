"""The review queue: the most doubtful first, each a click from its evidence and its remedy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from hierapp.gui import curating, theme
from hierapp.gui.actions import Action
from hierapp.gui.curating.cells import relabel_selection_as
from hierapp.gui.curating.splitting import SplitDialog
from hierapp.gui.evidence.panel import NO_REFERENCE, LivePanel
from hierapp.gui.evidence.table import Column, Table
from hierapp.gui.questions import present
from hierapp.gui.session import Selection, Session
from hierapp.gui.text import counted, menu_text, tooltip
from hierapp.gui.tree import drops
from hierapp.gui.widgets import push_button, swatch
from hierapp.model import edits
from hierapp.model.colours import node_colours
from hierapp.model.doubts import Doubt, Kind, doubts, let_stand
from hierapp.model.doubts.conflicts import splits_for
from hierapp.model.errors import UserError
from hierapp.model.ontology import cell_ontology
from hierapp.model.project import Project
from hierapp.model.tallies import count
from hierapp.model.tree import ROOT

ICONS = {
    Kind.MISPLACED: ("swap-vertical", "error"),
    Kind.WEAK_EDGE: ("vector-line", "warning"),
    Kind.CONFLICT: ("set-center", "warning"),
    Kind.ONLY_CHILD: ("approximately-equal", "warning"),
    Kind.SAME_NAME: ("tag-multiple-outline", "warning"),
    Kind.TOO_SMALL: ("dots-hexagon", "muted"),
    Kind.MISLABELLED: ("label-off-outline", "warning"),
    Kind.NOVEL: ("star-four-points", "accent"),
    Kind.ONTOLOGY: ("book-alert-outline", "error"),
    Kind.DISAGREEMENT: ("scale-unbalanced", "warning"),
}
# These are about cells that may be of any type.
OF_CELLS = (Kind.NOVEL, Kind.DISAGREEMENT)
LONGEST_BUTTON = 40


class Review(LivePanel):
    def __init__(self, session: Session) -> None:
        self.table = Table()
        super().__init__(session, self.table, "clipboard-check-outline")
        self.doubts: list[Doubt] = []
        # After a doubt is dealt with from here, the one that takes its row is opened.
        self._next_row: int | None = None
        self._remedies: list[Action] = []
        tip = "Let it stand, and take it off this list"
        self.accept = push_button(Action("Accept", self._accept, "check", tip=tip))
        self.changes = [push_button(Action("", partial(self._change, n))) for n in range(3)]
        for button in (*self.changes, self.accept):
            button.setMinimumWidth(60)
            self.bar.addWidget(button)
        self.table.picked.connect(self._open)
        self._offer(None)

    def refresh(self) -> None:
        project = self.session.project
        if not project.labels:
            self._show([])
            raise UserError(f"{NO_REFERENCE} Whatever is doubtful in it will be listed here.")
        self.calculate(lambda _: doubts(project, cell_ontology()), self._show)

    def outdate(self) -> None:
        self._offer(None)
        super().outdate()

    def _show(self, found: list[Doubt]) -> None:
        self.doubts, colours = found, node_colours(self.session.project.tree)
        icons = {kind: theme.icon(*icon) for kind, icon in ICONS.items()}
        self.table.fill(
            {
                "Doubt": Column([d.kind.value for d in found], icon=lambda n: icons[found[n].kind]),
                "About": Column(
                    [d.subject for d in found], icon=lambda n: swatch(colours[found[n].node])
                ),
                "Why": Column([d.reason for d in found]),
            }
        )
        row, self._next_row = self._next_row, None
        if not found:
            self.placeholder.show_empty(
                "Nothing is in doubt. Annotate a sample to look for novel cells."
            )
            return
        self.placeholder.show_content()
        self.caption.setText(f"{len(found):,} to review, the most doubtful first.")
        if row is not None:
            self.table.selectRow(min(row, len(found) - 1))

    def _open(self, row: int) -> None:
        if not self.up_to_date:
            return
        doubt = self.doubts[row]
        self._offer(doubt)
        self.session.select(_evidence(doubt))

    def _offer(self, doubt: Doubt | None) -> None:
        self._doubt = doubt
        self._remedies = [*self._splitting(doubt), *self._remedies_for(doubt)] if doubt else []
        self.accept.setEnabled(doubt is not None)
        for place, button in enumerate(self.changes):
            button.setVisible(place < len(self._remedies))
        for button, remedy in zip(self.changes, self._remedies, strict=False):
            cut = len(remedy.text) > LONGEST_BUTTON
            button.setText(menu_text(remedy.text[:LONGEST_BUTTON] + "…" * cut))
            button.setToolTip(tooltip(remedy.text))

    def _splitting(self, doubt: Doubt) -> list[Action]:
        session = self.session
        if doubt.kind != Kind.CONFLICT or not (splits := splits_for(session.project, doubt)):
            return []
        text = f'Split "{splits[0].label.text}"…'
        return [Action(text, lambda: present(SplitDialog(session, self, splits, self._settle)))]

    def _remedies_for(self, doubt: Doubt) -> list[Action]:
        session, tree, other = self.session, self.session.project.tree, doubt.remedy
        if doubt.kind in OF_CELLS:
            return [
                Action("Make it a type…", partial(curating.name_selection, session, self)),
                Action("Relabel as…", partial(curating.relabel_selection, session, self)),
            ]
        if doubt.kind == Kind.ONTOLOGY:
            return [
                Action("Change its term…", partial(curating.attach_term, session, self, doubt.node))
            ]
        if other is None:
            return []
        name = tree[other].name
        if doubt.kind == Kind.MISLABELLED:
            return [
                Action(f'Relabel as "{name}"', partial(relabel_selection_as, session, tree, other)),
                Action("Exclude", partial(self._exclude, doubt)),
            ]
        if doubt.kind == Kind.ONLY_CHILD:
            plans = drops.uniting(tree, doubt.node)
        elif doubt.kind == Kind.SAME_NAME:
            plans = drops.reuniting(tree, doubt.labels, other)
        else:
            plans = {f'Move under "{name}"': drops.moving(tree, [doubt.node], other)}
            if other != ROOT:
                plans[f'Merge into "{name}"'] = drops.merging(tree, [doubt.node], other)
        return [
            Action(text, partial(self._settle, plan.text, plan.change))
            for text, plan in plans.items()
            if plan.change
        ]

    def _exclude(self, doubt: Doubt) -> None:
        title = f"Exclude {counted(count(doubt.cells), 'cell')} of {doubt.subject}"
        self._settle(title, lambda project: edits.exclude_cells(project, doubt.cells))

    def _accept(self) -> None:
        if doubt := self._doubt:
            self._settle(f'Accept "{doubt.subject}"', lambda project: let_stand(project, doubt))

    def _settle(self, title: str, change: Callable[[Project], Project]) -> None:
        row = self.table.currentIndex().row()
        if self.session.edit(title, change):
            self._next_row = row

    def _change(self, place: int) -> None:
        if self._doubt:
            self.session.select(_evidence(self._doubt))
            self._remedies[place].run()


def _evidence(doubt: Doubt) -> Selection:
    return Selection(
        frozenset() if doubt.kind in OF_CELLS else frozenset({doubt.node}), doubt.cells
    )
