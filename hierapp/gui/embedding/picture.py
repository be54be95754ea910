"""What the embedding shows. The panel, its legend and an exported figure all draw from this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from hierapp.gui.embedding import colourings
from hierapp.gui.embedding.cloud import Cloud, sources
from hierapp.gui.embedding.colourings import GENE, TYPE, Choice, Colouring, rgb
from hierapp.gui.embedding.joint import JointView
from hierapp.gui.embedding.names import Name, place_names
from hierapp.gui.embedding.raster import OPAQUE, Dots
from hierapp.gui.engine import Task
from hierapp.gui.session import Session
from hierapp.gui.theme import Roles
from hierapp.jobs.cell_evidence import gene_values
from hierapp.jobs.markers import gene_names
from hierapp.model.annotation import Status
from hierapp.model.edits import novel_cells
from hierapp.model.progress import Progress
from hierapp.model.project import Project
from hierapp.model.scplan import joint_latent

MOST_PANES = 16
BACKDROP_CELLS = 50_000
# How much of its colour a cell keeps while others are selected.
FADED = 0.22


@dataclass(frozen=True)
class Options:
    colour: Choice = field(default_factory=Choice)
    # How far down the tree types are told apart; None for all the way.
    depth: int | None = None
    split: Choice | None = None
    names: bool = True
    # The dataset whose scPLAN latent is shown; None for the reference's latent.
    joint: str | None = None
    # The names of the legend's entries that are switched off.
    muted: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Pane:
    title: str
    dots: Dots
    names: list[Name]


class Picture(QObject):
    # Emitted for everything but a new selection, which the session tells of.
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.options = session, Options()
        self.cloud = Cloud({})
        self._gene: Choice | None = None
        self._gene_sources: list[Any] = []
        self._gene_values: tuple[str, dict[str, np.ndarray]] | None = None
        self._reading: Task | None = None
        self.joint = JointView(session, self)
        self.joint.laid_out.connect(self.refresh)
        session.project_replaced.connect(self._forget)
        session.project_changed.connect(self.refresh)
        session.hidden_changed.connect(self.refresh)
        self.refresh()

    @property
    def is_reading(self) -> bool:
        return self.options.colour.kind == GENE and self._reading is not None

    def set(self, **options: Any) -> None:
        if options.keys() & {"colour", "depth"}:
            options["muted"] = frozenset()
        self.options = replace(self.options, **options)
        if "joint" in options:
            self.refresh()
        else:
            self._recolour()

    def refresh(self) -> None:
        self.preview(self.session.project)

    def preview(self, project: Project) -> None:
        """Shows a project that need not be the session's, as while a slider is dragged."""
        self.project = project
        instead = None
        if self.options.joint and (latents := joint_latent(project, self.options.joint)):
            instead = self.joint.places(latents)
        else:
            self.options = replace(self.options, joint=None)
        if not self.cloud.is_of(parts := sources(project, self.session.hidden, instead)):
            self.cloud = Cloud(parts)
        self._finest = colourings.by_type(project, self.cloud)
        offered, colour = colourings.choices(project), self.options.colour
        if colour.kind != GENE and colour not in offered:
            self.options = replace(self.options, colour=Choice(), muted=frozenset())
        if self.options.split not in offered:
            self.options = replace(self.options, split=None)
        self._recolour()

    def node_at(self, point: int) -> int | None:
        return self.types.entries[self.types.codes[point]].node

    def group_at(self, point: int) -> dict[str, np.ndarray]:
        name, cell = self.cloud.cell(point)
        annotation = self.project.annotations.get(name)
        if annotation and annotation.status[cell] == Status.NOVEL:
            return {name: novel_cells(self.project, name, annotation.groups[cell])}
        return {name: np.array([cell])}

    def describe(self, point: int) -> str:
        name, cell = self.cloud.cell(point)
        facts = [self._finest.describe(point)]
        annotation = self.project.annotations.get(name)
        if annotation and annotation.best_leaf[cell] in self.project.tree:
            likeliest = self.project.tree[annotation.best_leaf[cell]].name
            sure = f"{annotation.confidence[cell]:.0%} sure"
            facts.append(sure if likeliest == facts[0] else f"nearest {likeliest}")
        if self.options.colour.kind != TYPE:
            facts.insert(0, self.colouring.describe(point))
        return " · ".join(dict.fromkeys([*facts, name, self.project.datasets[name].cells[cell]]))

    def selected(self) -> np.ndarray | None:
        """The points of the selected cells, or else of the selected nodes' branches."""
        selection, tree = self.session.selection, self.project.tree
        if selection.cells:
            return self.cloud.mask(selection.cells)
        if not selection.nodes:
            return None
        below = {low for node in selection.nodes for low in tree.subtree(node)}
        return np.array([e.node in below for e in self._finest.entries])[self._finest.codes]

    def panes(self, roles: Roles) -> list[Pane]:
        """One pane, or one for each group of the split with all the other cells behind it."""
        entries, codes = self.colouring.entries, self.colouring.codes
        palette = np.array([rgb(entry.colour_in(roles)) for entry in entries])
        # Cells with no value go behind and, as in scanpy, a gene's highest values in front.
        # Any other order would make a few cells look like many.
        layers = np.ones(len(entries), np.uint8)
        if self.options.colour.kind == GENE and self.colouring.scale:
            layers = layers.cumsum(dtype=np.uint8)
        layers[-1] = 0
        if (selected := self.selected()) is not None:
            ground = np.array(rgb(roles.canvas))
            palette = np.concatenate([ground + FADED * (palette - ground), palette])
            layers = np.concatenate([layers, layers + 128])
            codes = codes + selected * np.int32(len(entries))
        colours, layer = _words(palette)[codes], layers[codes]
        panes = []
        for title, front, back, names in self._contents:
            points = np.concatenate([back, front[np.argsort(layer[front], kind="stable")]])
            painted = colours[points]
            painted[: len(back)] = _words(
                np.mean([[rgb(roles.raised)], [rgb(roles.panel)]], axis=0)
            )
            chosen = 0 if selected is None else np.count_nonzero(selected[front])
            x, y = self.cloud.x[points], self.cloud.y[points]
            dots = Dots(x, y, painted, points, len(back), chosen)
            panes.append(Pane(title, dots, names))
        return panes

    def _groups(self) -> list[tuple[str, np.ndarray]]:
        if self.options.split is None:
            return [("", np.ones(len(self.cloud), dtype=bool))]
        split = colourings.colour(self.project, self.cloud, self.options.split)
        codes = np.flatnonzero(split.sizes)
        if len(codes) <= MOST_PANES:
            return [(split.entries[code].name, split.codes == code) for code in codes]
        largest = np.sort(np.argsort(-split.sizes, kind="stable")[: MOST_PANES - 1])
        groups = [(split.entries[code].name, split.codes == code) for code in largest]
        return [*groups, (f"{len(codes) - len(largest)} others", ~np.isin(split.codes, largest))]

    def _recolour(self) -> None:
        choice, depth = self.options.colour, self.options.depth
        self.types = (
            colourings.down_to(self.project, self._finest, depth) if depth else self._finest
        )
        if choice.kind == GENE:
            self.colouring = self._by_gene(choice)
        elif choice.kind == TYPE:
            self.colouring = self.types
        else:
            self.colouring = colourings.colour(self.project, self.cloud, choice)
        self._contents = list(self._fill_panes())
        self.changed.emit()

    def _fill_panes(self) -> Iterator[tuple[str, np.ndarray, np.ndarray, list[Name]]]:
        """Each pane's title, own points, backdrop and names, none of which a selection changes."""
        options, colouring = self.options, self.colouring
        shown = np.array([e.name not in options.muted for e in colouring.entries])[colouring.codes]
        for title, members in self._groups():
            front = np.flatnonzero(members := members & shown)
            back = np.flatnonzero(~members[:BACKDROP_CELLS]) if options.split else front[:0]
            named = options.names and len(front)
            names = place_names(self.cloud, front, self.types, self.project.tree) if named else []
            yield title, front, back, names

    def _by_gene(self, choice: Choice) -> Colouring:
        project = self.project
        counts = [project.datasets[name].counts for name in project.embeddings]
        if choice != self._gene or counts != self._gene_sources:
            self._gene, self._gene_sources, self._gene_values = choice, counts, None
            if self._reading:
                self._reading.cancel()
            self._reading = None
            if choice.field:
                read = partial(_read_gene, project, choice.field)
                self._reading = self.session.compute(read, self._receive_gene)
        if self._gene_values is None:
            return self.types
        name, values = self._gene_values
        gathered = self.cloud.gather(values.get, np.nan)
        return colourings.shaded(f"{name} (log counts)", gathered, "Not measured")

    def _receive_gene(self, values: tuple[str, dict[str, np.ndarray]]) -> None:
        self._gene_values, self._reading = values, None
        self._recolour()

    def _forget(self) -> None:
        self.options, self._gene = Options(), None


def _read_gene(
    project: Project, gene: str, progress: Progress
) -> tuple[str, dict[str, np.ndarray]]:
    return gene_names(project).get(gene, gene), gene_values(project, gene, progress)


def _words(channels: np.ndarray) -> np.ndarray:
    return (channels.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)) | OPAQUE
