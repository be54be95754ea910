"""The edits that need a question answered first, for any panel to offer."""

from hierapp.gui.curating.cells import name_selection, relabel_selection
from hierapp.gui.curating.clusters import cluster_selection, split_node
from hierapp.gui.curating.details import attach_term, write_note

__all__ = [
    "attach_term",
    "cluster_selection",
    "name_selection",
    "relabel_selection",
    "split_node",
    "write_note",
]
