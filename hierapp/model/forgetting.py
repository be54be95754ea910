"""When cells are removed, the history and the notes stop naming them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from hierapp.model.dataset import Dataset
from hierapp.model.project import Event, Project, WayBack
from hierapp.model.tree import Node, Tree, unused_name
from hierapp.model.versions import cells_in_both

BLANK = "[removed]"
# Such a name tells nobody apart, and blanking it would spoil "Exclude 1 cell".
ANONYMOUS = re.compile(r".?|\d{1,3}")

Blanker = Callable[[str], str]


def forgetting_removed(before: Project, after: Project, event: Event) -> Project:
    """`after` with the history up to `event`, less whatever that step removed."""
    shrunk = [
        name
        for name, old in before.datasets.items()
        if name not in after.datasets or after.datasets[name].n_cells < old.n_cells
    ]
    if not shrunk:
        return replace(after, history=(*before.history, event))
    blank = _blanker(_names(before.datasets[name] for name in shrunk), after)
    places = {
        name: _new_places(before.datasets[name], after.datasets[name])
        for name in shrunk
        if name in after.datasets
    }
    earlier = (_forgetful(step, after, places, blank) for step in before.history)
    return replace(
        after,
        datasets={n: _with_notes_blanked(d, blank) for n, d in after.datasets.items()},
        tree=_blanked(after.tree, blank),
        history=(*earlier, _forgetful(event, after, {}, blank)),
    )


def _names(datasets: Iterable[Dataset]) -> set[str]:
    return {name for d in datasets for name in (d.name, *_values(d, d.batch_column))}


def _values(dataset: Dataset, column: str | None) -> tuple[str, ...]:
    return dataset.column(column).values if column else ()


def _blanker(names: set[str], project: Project) -> Blanker:
    """Spares names still in use, and words of cell types: a sorted sample may be called "CD4"."""
    staying = _names(project.datasets.values())
    types = "\n".join(x for d in project.datasets.values() for x in _values(d, d.label_column))
    gone = {
        name
        for name in names - staying
        if not (ANONYMOUS.fullmatch(name) or _whole_words([name]).search(types))
    }
    if not gone:
        return str
    pattern = _whole_words(gone | staying)
    return lambda text: pattern.sub(lambda found: BLANK if found[0] in gone else found[0], text)


def _whole_words(names: Iterable[str]) -> re.Pattern[str]:
    longest_first = map(re.escape, sorted(names, key=len, reverse=True))
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(longest_first)})(?![^\W_])")


def _new_places(before: Dataset, after: Dataset) -> np.ndarray:
    then, now = cells_in_both(before, after)
    places = np.full(before.n_cells, -1, np.int32)
    places[then] = now
    return places


def _forgetful(
    event: Event, project: Project, places: Mapping[str, np.ndarray], blank: Blanker
) -> Event:
    def outline(node: Node) -> Node:
        kept = (x for x in node.labels if x.dataset in project.datasets)
        labels = tuple(x for x in kept if blank(x.text) == x.text)
        return replace(node, name=blank(node.name), labels=labels)

    if back := event.way_back:
        cells = {name: rows for name, rows in back.cells.items() if name in project.datasets}
        for name, rows in cells.items():
            if rows is not None and name in places:
                moved = np.column_stack([places[name][rows[:, 0]], rows[:, 1:]])
                cells[name] = moved[moved[:, 0] >= 0]
        back = WayBack(tuple(map(outline, back.nodes)), back.added, cells)
    return replace(event, what=blank(event.what), way_back=back)


def _blanked(tree: Tree, blank: Blanker) -> Tree:
    nodes, taken = [], {node.name for node in tree.nodes}
    for node in tree.nodes:
        if (name := blank(node.name)) != node.name:
            taken.add(name := unused_name(name, taken))
        nodes.append(replace(node, name=name, note=blank(node.note)))
    return tree.with_nodes(*nodes)


def _with_notes_blanked(dataset: Dataset, blank: Blanker) -> Dataset:
    notes = tuple(map(blank, dataset.notes))
    sources = tuple(path for path in dataset.sources if blank(path) == path)
    same = (notes, sources) == (dataset.notes, dataset.sources)
    return dataset if same else replace(dataset, notes=notes, sources=sources)
