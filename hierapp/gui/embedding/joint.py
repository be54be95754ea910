"""scPLAN's own latent, laid out in the background once someone asks to see it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from hierapp.gui.engine import Engine, Task
from hierapp.gui.session import Session
from hierapp.jobs.layout import lay_out_together


class JointView(QObject):
    laid_out = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._engine = session, Engine(session)
        self._latents: Mapping[str, np.ndarray] = {}
        self._layouts: Mapping[str, np.ndarray] = {}
        self.task: Task | None = None

    def places(self, latents: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
        """Each dataset's layout or, until that is ready, its latent."""
        if list(map(id, latents.values())) != list(map(id, self._latents.values())):
            if self.task:
                self.task.cancel()
            self._latents, self._layouts = latents, {}
            work = partial(lay_out_together, latents, 0)
            self.task = self._engine.submit(Task(work, self._land, self._fail))
        return self._layouts or latents

    def _land(self, layouts: Mapping[str, np.ndarray]) -> None:
        self._layouts, self.task = layouts, None
        self.laid_out.emit()

    def _fail(self, error: Exception) -> None:
        self._land({})
        self._session.fail(error)
