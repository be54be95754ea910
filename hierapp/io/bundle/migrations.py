"""Brings the manifest of any released format up to the present one, a format at a time."""

from __future__ import annotations

from contextlib import suppress
from typing import Any


def _to_format_2(project: Any) -> None:
    """Format 1 kept only the confidence as shown, which is the most that can be claimed now."""
    for _, annotation in project["annotations"]:
        annotation["confidence_if_known"] = annotation["confidence"]


MIGRATIONS = (_to_format_2,)
FORMAT_VERSION = len(MIGRATIONS) + 1


def migrate(project: Any, version: int) -> None:
    """Changes the JSON in place."""
    for step in MIGRATIONS[max(version, 1) - 1 :]:
        # What has the wrong shape is damaged, and the decoder will say which part it is.
        with suppress(KeyError, TypeError, ValueError):
            step(project)
