"""Keeps the window live while a job imports torch.

Python lets no other thread run while it loads a native library, and torch's take a fifth of a
second. Called as a foreign function, the system's loader holds nothing up. On Windows, torch
already calls it so.
"""

from __future__ import annotations

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


class _Preloader:
    """Hears of each import just before it starts, and leaves the importing to Python."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "torch":
            # If this fails, torch's own attempt will say why.
            for library in self._folder.glob("lib/libtorch_cpu.*"):
                ctypes.CDLL(None).dlopen(os.fsencode(library), os.RTLD_NOW)


def preload_when_imported() -> None:
    if sys.platform != "win32" and (found := find_spec("torch")) and found.origin:
        sys.meta_path.insert(0, _Preloader(Path(found.origin).parent))
