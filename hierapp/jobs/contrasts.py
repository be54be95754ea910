"""The genes that differ between two sets of cells, and which sets to compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hierapp.model.annotation import Status
from hierapp.model.edits import Cells
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress
from hierapp.model.project import Project
from hierapp.model.tallies import cells_below, cells_except, cells_where, count
from hierapp.model.tree import ROOT
from hierapp.science.differential import Differences, Test, differences
from hierapp.science.expression import log_normalised, shared_genes

FEWEST_TO_TEST = 3
MOST_TO_TEST = 3000
NO_CELLS = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Contrast:
    gene_names: np.ndarray
    differences: Differences
    # How many cells of each side were tested, and how many it has.
    tested: tuple[int, int]
    sizes: tuple[int, int]


def contrast(
    project: Project,
    first: Cells,
    second: Cells,
    test: Test = "t-test",
    progress: Progress = SILENT,
) -> Contrast:
    """Over the genes that all their datasets have. A cell in both counts in the smaller."""
    if count(first) > count(second):
        first = cells_except(first, second)
    else:
        second = cells_except(second, first)
    if min(count(first), count(second)) < FEWEST_TO_TEST:
        raise UserError(
            f"Each side needs {FEWEST_TO_TEST} cells or more that are not on the other. "
            "Select different cells."
        )
    sides = _thinned(first), _thinned(second)
    lead, *others = (project.datasets[name] for name in {**sides[0], **sides[1]})
    genes = sorted(set(lead.genes).intersection(*(dataset.genes for dataset in others)))
    if not genes:
        for dataset in (lead, *others):
            dataset.require_counts()
        raise UserError("These cells' datasets share no genes. Compare cells within one dataset.")
    ours, theirs = _logged(project, sides, genes, progress.part(0, 0.4))
    found = differences(ours, theirs, test, progress.part(0.4, 1))
    names = np.array(lead.gene_names, dtype=object)[shared_genes(genes, lead.genes)[1]]
    tested = count(sides[0]), count(sides[1])
    return Contrast(names[found.genes], found, tested, (count(first), count(second)))


def novel_and_accepted(project: Project, cells: Cells, node: int) -> tuple[Cells, Cells]:
    """The novel cells nearest a type (among `cells`, if any), and the cells accepted as it.

    The accepted come from the same datasets where they can, to keep batch effects out.
    """
    branch, novel = list(project.tree.subtree(node)), {}
    for name, annotation in project.annotations.items():
        at = np.flatnonzero(annotation.status == Status.NOVEL)
        if cells:
            at = np.intersect1d(at, cells.get(name, [])).astype(int)
        else:
            at = at[np.isin(annotation.best_leaf[at], branch)]
        if len(at):
            novel[name] = at
    if not novel:
        raise UserError("There are no novel cells here. Select a novel group, or a type with some.")
    accepted = cells_below(project, [node])
    alongside = {name: at for name, at in accepted.items() if name in novel}
    return novel, alongside if count(alongside) >= 10 else accepted


def nearest_type(project: Project, cells: Cells) -> int:
    """The type that most of these cells are likeliest to be, be they novel or not."""
    votes = np.zeros(project.tree.next_id + 1, np.int64)
    for name, at in cells.items():
        annotation = project.annotations.get(name)
        nodes = annotation.best_leaf if annotation else project.cell_nodes(name)
        np.add.at(votes, nodes[at], 1)
    best = int(votes[:-1].argmax())
    return best if best in project.tree else ROOT


def _thinned(cells: Cells) -> Cells:
    return cells_where(cells, np.random.default_rng(0).permutation(count(cells)) < MOST_TO_TEST)


def _logged(
    project: Project, sides: Sequence[Cells], genes: Sequence[str], progress: Progress
) -> list[sparse.csr_array]:
    """Each side's log expression, from one pass over the counts."""
    pieces: list[list[sparse.csr_array]] = [[] for _ in sides]
    for name, part in progress.split({name: None for side in sides for name in side}):
        dataset, wanted = project.datasets[name], [side.get(name, NO_CELLS) for side in sides]
        cells = np.sort(np.concatenate(wanted))
        # Scaled over the shared genes, or a smaller panel would raise every gene in it.
        columns = shared_genes(genes, dataset.genes)[1]
        logged = log_normalised(dataset.require_counts().take(cells, columns, part))
        for own, at in zip(pieces, wanted, strict=True):
            own.append(logged[np.searchsorted(cells, at)])
    return [sparse.vstack(own, format="csr") for own in pieces]
