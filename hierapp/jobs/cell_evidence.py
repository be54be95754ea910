"""Evidence about chosen cells: how they divide, how they differ, and whether they are sound."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from hierapp.model.annotation import Status
from hierapp.model.counts import Counts
from hierapp.model.edits import Cells
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress
from hierapp.model.project import Project
from hierapp.model.tallies import cells_below, cells_except, count, placed
from hierapp.model.tree import ROOT
from hierapp.science.differential import Differences, Test, differences
from hierapp.science.doublets import doublet_scores
from hierapp.science.expression import COUNTS_PER_CELL, log_normalised, shared_genes
from hierapp.science.parts import divisions

DOUBLET_SCORE = "Doublet score"
FEWEST_TO_DIVIDE = 10
FEWEST_TO_TEST = 3
MOST_TO_TEST = 3000
CELLS_PER_SCRUBLET = 10_000
GENES_KEPT = 16
NO_CELLS = np.empty(0, np.intp)

# Reading one gene is a pass over all the counts, so the latest few are kept.
_genes_read: WeakKeyDictionary[Counts, dict[int, np.ndarray]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Contrast:
    gene_names: np.ndarray
    differences: Differences
    # How many cells of each side were tested, and how many it has.
    tested: tuple[int, int]
    sizes: tuple[int, int]


def divide(
    project: Project, cells: Cells, progress: Progress = SILENT
) -> tuple[dict[int, list[Cells]], int]:
    """The cells' parts for each number of parts, and the number that suits them best."""
    if missing := [name for name in cells if name not in project.embeddings]:
        raise UserError(f"{missing[0]} is not placed against the reference yet. Annotate it first.")
    if count(cells) < FEWEST_TO_DIVIDE:
        raise UserError(f"Clustering needs {FEWEST_TO_DIVIDE} cells or more. Select more.")
    latent = np.vstack([project.embeddings[name].latent[at] for name, at in cells.items()])
    found = divisions(latent, progress)
    parts = {k: [_those(cells, codes == c) for c in range(k)] for k, codes in found.parts.items()}
    return parts, found.best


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


def score_doublets(project: Project, names: Sequence[str], progress: Progress = SILENT) -> Project:
    """Adds Scrublet's score to each dataset's measures, working one sample at a time."""
    for name, part in progress.part(0, 1, "Scoring doublets").split(names):
        dataset, random = project.datasets[name], np.random.default_rng(0)
        batches, counts = dataset.batches(), dataset.require_counts()
        lots = [
            np.sort(lot)
            for batch in np.unique(batches)
            for cells in [random.permutation(np.flatnonzero(batches == batch))]
            for lot in np.array_split(cells, -(-len(cells) // CELLS_PER_SCRUBLET))
        ]
        scores = np.empty(dataset.n_cells, np.float32)
        for lot, step in part.split(lots):
            scores[lot] = doublet_scores(counts.take(lot, progress=step.part(0, 0.1)))
        measures = {**dataset.measures, DOUBLET_SCORE: scores}
        project = project.with_dataset(replace(dataset, measures=measures))
    return project


def gene_values(project: Project, gene: str, progress: Progress = SILENT) -> dict[str, np.ndarray]:
    """Every cell's log expression, in each placed dataset that has the gene and its counts."""
    values = {}
    for name, part in progress.split(placed(project)):
        dataset = project.datasets[name]
        if (counts := dataset.counts) and gene in dataset.genes:
            column, read = dataset.genes.index(gene), _genes_read.setdefault(counts, {})
            if (found := read.pop(column, None)) is None:
                found = np.concatenate([*counts.mapped(partial(_log_expression, column), part)])
            values[name] = read[column] = found
            for earlier in list(read)[:-GENES_KEPT]:
                read.pop(earlier, None)
    return values


def _log_expression(column: int, _: slice, piece: sparse.csr_array) -> np.ndarray:
    entries = np.flatnonzero(piece.indices == column)
    cells = np.searchsorted(piece.indptr, entries, side="right") - 1
    totals = piece.sum(axis=1)[cells]
    values = np.zeros(piece.shape[0], np.float32)
    values[cells] = np.log1p(COUNTS_PER_CELL * piece.data[entries] / np.maximum(totals, 1e-9))
    return values


def _those(cells: Cells, wanted: np.ndarray) -> Cells:
    """`wanted` runs over all the cells, one dataset after another."""
    pieces = np.split(wanted, np.cumsum([len(at) for at in cells.values()])[:-1])
    pairs = zip(cells.items(), pieces, strict=True)
    return {name: np.sort(at[piece]) for (name, at), piece in pairs if piece.any()}


def _thinned(cells: Cells) -> Cells:
    return _those(cells, np.random.default_rng(0).permutation(count(cells)) < MOST_TO_TEST)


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
