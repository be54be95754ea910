"""Turns whatever goes wrong with a stranger's file into a message that names the file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hierapp.model.errors import Cancelled, UserError


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:
        raise UserError(f"Cannot use {path.name or path}. {_cause(error)}") from error


def _cause(error: Exception) -> str:
    match error:
        case UserError():
            return str(error)
        case FileNotFoundError():
            return "There is no such file or folder. Check its name and where it is."
        case PermissionError():
            return "You are not allowed to read it. Close it in other programs, or ask for a copy."
        case MemoryError():
            return "It does not fit in this computer's memory. Divide it, or save it as h5ad."
    # Parsers fail in every way on damaged input, so no list of exceptions would be complete.
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    return f"It is damaged, incomplete or not what its name says ({detail}). Copy or save it again."
