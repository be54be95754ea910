"""A person's decisions, each a function from one project to the next.

An edit that cannot be made raises UserError. One that makes a node gives it `tree.next_id`.
"""

from hierapp.model.edits.cells import (
    Cells,
    examples_among,
    exclude_cells,
    name_types,
    novel_cells,
    relabel_cells,
    split_label,
)
from hierapp.model.edits.details import accept, dismiss, recolour, rename, set_note, set_term
from hierapp.model.edits.removal import remove_cells, remove_dataset, remove_sample
from hierapp.model.edits.structure import (
    add,
    delete,
    detach_label,
    group,
    merge,
    move,
    move_label,
    reorder,
    why_not_move,
)

__all__ = [
    "Cells",
    "accept",
    "add",
    "delete",
    "detach_label",
    "dismiss",
    "examples_among",
    "exclude_cells",
    "group",
    "merge",
    "move",
    "move_label",
    "name_types",
    "novel_cells",
    "recolour",
    "relabel_cells",
    "remove_cells",
    "remove_dataset",
    "remove_sample",
    "rename",
    "reorder",
    "set_note",
    "set_term",
    "split_label",
    "why_not_move",
]
