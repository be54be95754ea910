"""Users' text stays text, wherever Qt would take it for markup."""

from __future__ import annotations

import re
from html import escape


def tooltip(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>' if text else ""


def menu_text(text: str) -> str:
    """For menus, buttons and tabs, where a lone ampersand would mark a shortcut."""
    return text.replace("&", "&&").replace("\t", " ")


def natural(text: str) -> list[str]:
    """A key for sorting, by which cluster 2 comes before cluster 10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", text.lower())]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
