"""The table of cells, with their quality beside their novelty: debris is no discovery."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from hierapp.gui.actions import Action
from hierapp.gui.evidence.outcomes import Outcomes
from hierapp.gui.evidence.panel import NO_REFERENCE, LivePanel
from hierapp.gui.evidence.table import Column, Table
from hierapp.gui.session import Selection, Session
from hierapp.gui.text import counted
from hierapp.gui.widgets import push_button
from hierapp.jobs.cell_evidence import DOUBLET_SCORE, score_doublets
from hierapp.model.annotation import Status
from hierapp.model.categories import Categories
from hierapp.model.edits import Cells
from hierapp.model.errors import UserError
from hierapp.model.project import Project
from hierapp.model.quality import DETECTED, MITOCHONDRIAL, TOTAL
from hierapp.model.tallies import cells_below, count, placed

MEASURES = {DOUBLET_SCORE: ".2f", TOTAL: ",.0f", DETECTED: ",.0f", MITOCHONDRIAL: ".1f"}


class CellTable(LivePanel):
    def __init__(self, session: Session) -> None:
        self.table = Table()
        super().__init__(session, self.table, "table")
        self._cells: Cells = {}
        self._picked: Selection | None = None
        tip = "Scrublet's score, for the datasets of these cells"
        self.doublets = push_button(Action("Score doublets", self._score_doublets, tip=tip))
        self.bar.addWidget(self.doublets)
        export = partial(self.table.export, session, "Cells")
        self.add_tools(
            Action("Export table…", export, "file-export-outline", enabled=self.has_content)
        )
        self.table.picked.connect(self._pick)
        session.selection_changed.connect(self._follow_selection)

    def refresh(self) -> None:
        project, selection = self.session.project, self.session.selection
        self.doublets.setEnabled(False)
        if not placed(project):
            raise UserError(NO_REFERENCE)
        if selection.cells or selection.nodes:
            self._cells = selection.cells or cells_below(project, selection.nodes)
            self.caption.setText(f"{counted(count(self._cells), 'cell')} in the selection.")
        else:
            self._cells = {n: np.arange(project.datasets[n].n_cells) for n in placed(project)}
            self.caption.setText(
                f"All {count(self._cells):,} cells. Select some to list only them."
            )
        if not count(self._cells):
            raise UserError("The selected types have no cells. Select others.")
        self.doublets.setEnabled(bool(self._unscored()))
        cells = self._cells
        self.calculate(lambda _: columns(project, cells), self._show)

    def _show(self, found: dict[str, Column]) -> None:
        self.table.fill(found)
        self.placeholder.show_content()

    def _follow_selection(self) -> None:
        # A row picked here is shown elsewhere, but must not empty the list it was picked from.
        if self.session.selection is not self._picked:
            self.outdate()

    def _pick(self, row: int) -> None:
        for name, at in self._cells.items() if self.up_to_date else ():
            if row < len(at):
                self._picked = Selection(cells={name: at[row : row + 1]})
                self.session.select(self._picked)
                return
            row -= len(at)

    def _unscored(self) -> list[str]:
        datasets = (self.session.project.datasets[name] for name in self._cells)
        return [d.name for d in datasets if d.counts and DOUBLET_SCORE not in d.measures]

    def _score_doublets(self) -> None:
        names = self._unscored()
        self.session.run("Score doublets", lambda p, progress: score_doublets(p, names, progress))


def columns(project: Project, cells: Cells) -> dict[str, Column]:
    outcomes = Outcomes(project)

    def joined(values: Callable[[str], np.ndarray | None], missing: float = np.nan) -> np.ndarray:
        each = ((values(name), at) for name, at in cells.items())
        return np.concatenate([np.full(len(at), missing) if v is None else v[at] for v, at in each])

    def annotated(field: str) -> Callable[[str], np.ndarray | None]:
        return lambda name: getattr(project.annotations.get(name), field, None)

    def measured(title: str) -> Callable[[str], np.ndarray | None]:
        return lambda name: project.datasets[name].measures.get(title)

    names = joined(lambda name: np.array(project.datasets[name].cells, dtype=object)).tolist()
    sources = np.repeat(np.arange(len(cells)), [len(at) for at in cells.values()])
    types = [k.name if k.node is None else project.tree[k.node].name for k in outcomes.kinds]
    found = {
        "Cell": Column(names),
        "Dataset": Column(Categories.coded(list(cells), sources)),
        "Type": Column(Categories.coded(types, joined(outcomes.of))),
    }
    statuses = Categories.coded([s.name.lower() for s in Status], joined(annotated("status"), -1))
    if statuses.values:
        found["Status"] = Column(statuses)
        found["Confidence"] = Column(joined(annotated("confidence")), ".2f")
        found["Novelty"] = Column(
            joined(annotated("novelty")), ".2f", "Higher is less like the reference"
        )
    for title, style in MEASURES.items():
        if not np.isnan(values := joined(measured(title))).all():
            found[title] = Column(values, style)
    return found
