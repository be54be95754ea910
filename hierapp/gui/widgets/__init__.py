"""Small widgets that every panel shares."""

from hierapp.gui.widgets.basic import ElidedLabel, PlainLabel, push_button, swatch, tool_button
from hierapp.gui.widgets.empty import EmptyState, Placeholder

__all__ = [
    "ElidedLabel",
    "EmptyState",
    "Placeholder",
    "PlainLabel",
    "push_button",
    "swatch",
    "tool_button",
]
