"""What the matches between labels say of a node, wherever in the tree it now is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hierapp.model.project import Project
from hierapp.model.tallies import label_sizes
from hierapp.model.tree import ROOT, Label


@dataclass(frozen=True)
class Opinion:
    """Another dataset takes `share` of the cells labelled `of` for its own label `taken_for`."""

    of: Label
    taken_for: Label
    share: float
    # How many cells that is.
    cells: int
    # The share that it puts on the node, above it or below it. None if it has no label there,
    # for then it lacks the type and had to pick something else.
    in_line: float | None


class Agreement:
    def __init__(self, project: Project) -> None:
        self._tree, self._sizes = project.tree, label_sizes(project)
        known = project.matches.labels if project.matches else ()
        rows = [row for row, label in enumerate(known) if label in self._tree.node_of]
        self.labels = [known[row] for row in rows]
        self.shares = (
            project.matches.shares[np.ix_(rows, rows)] if project.matches else np.empty((0, 0))
        )
        self._row = {label: row for row, label in enumerate(self.labels)}
        self._nodes = np.array([self._tree.node_of[label] for label in self.labels], dtype=int)
        datasets = np.array([label.dataset for label in self.labels], dtype=object)
        self._columns = {name: np.flatnonzero(datasets == name) for name in project.labels}

    def opinions(self, node: int) -> list[Opinion]:
        """For each of the node's own labels, the best match in each other dataset."""
        line = [*self._tree.path(node), *self._tree.subtree(node)]
        related, opinions = np.isin(self._nodes, line), []
        for label in filter(self._row.__contains__, self._tree[node].labels):
            shares = self.shares[self._row[label]]
            for name, columns in self._columns.items():
                if name != label.dataset and shares[columns].any():
                    best, near = columns[shares[columns].argmax()], columns[related[columns]]
                    in_line = float(shares[near].sum()) if len(near) else None
                    share = float(shares[best])
                    cells = round(share * self._sizes[label])
                    opinions.append(Opinion(label, self.labels[best], share, cells, in_line))
        return opinions

    def recall(self, node: int) -> float | None:
        """The share of a branch's cells that their own datasets put back in it when held out."""
        inside = np.isin(self._nodes, list(self._tree.subtree(node)))
        recalls, sizes = [], []
        for row in np.flatnonzero(inside):
            columns = self._columns[self.labels[row].dataset]
            # A dataset with nothing outside the branch could not get it wrong.
            if not inside[columns].all():
                recalls.append(self.shares[row, columns[inside[columns]]].sum())
                sizes.append(self._sizes[self.labels[row]])
        return float(np.average(recalls, weights=sizes)) if sizes and node != ROOT else None
