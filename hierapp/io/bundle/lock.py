"""The mark that a file is open in a window. It lapses when that program ends, however it ends."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PySide6.QtCore import QLockFile


class Lock:
    def __init__(self, guarded: Path) -> None:
        self.path = guarded.with_name(f".{guarded.name}.lock")
        self._held: QLockFile | None = None

    def take(self) -> bool:
        """False if someone else has it. A folder that cannot hold a lock stops nobody."""
        from PySide6.QtCore import QLockFile

        if self._held is None:
            lock = QLockFile(str(self.path))
            if not lock.tryLock(0):
                return lock.error() != QLockFile.LockError.LockFailedError
            self._held = lock
        return True

    def is_free(self) -> bool:
        """Usually there is no lock file, and then Qt need not be loaded."""
        try:
            return not self.path.exists() or self.take()
        finally:
            self.release()

    def release(self) -> None:
        if self._held is not None:
            self._held.unlock()
            self._held = None
