"""Each edit or job becomes a step in the project's history."""

from __future__ import annotations

import getpass
from dataclasses import replace
from datetime import datetime

from hierapp.model.colours import with_colours_kept
from hierapp.model.forgetting import forgetting_removed
from hierapp.model.project import Event, Project
from hierapp.model.versions import way_back


def recorded(before: Project, after: Project, what: str) -> Project:
    """`after`, with the history of `before` and this step. Types keep the colours they had."""
    if after.tree is not before.tree:
        after = replace(after, tree=with_colours_kept(after.tree, before.tree))
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    event = Event(what, _user(), now, way_back(before, after))
    return forgetting_removed(before, after, event)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):
        return "unknown"
