"""The project on disk: opening, saving and the recovery copy, all on a thread of their own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from hierapp.gui.engine import Engine, Task
from hierapp.gui.session import Session
from hierapp.io.bundle import ProjectFile
from hierapp.io.recovery import Recovery
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress
from hierapp.model.project import Event, Project

Failed = Callable[[Exception], object]


class Document(QObject):
    """Every edit extends the history, so the history's identity tells snapshots apart."""

    changed = Signal()

    def __init__(self, session: Session, recovery_folder: Path | None) -> None:
        super().__init__(session)
        self._session, self._folder = session, recovery_folder
        self._engine = Engine(session)
        self._file: ProjectFile | None = None
        self._recovery = Recovery(recovery_folder)
        self._saved: tuple[Event, ...] | None = session.project.history
        self._kept = self._saved
        self._keeping: Task | None = None
        self._can_keep = True
        # The openings and saves that the user is waiting for.
        self.tasks: list[Task] = []
        session.project_changed.connect(self._follow)

    @property
    def modified(self) -> bool:
        return self._session.project.history is not self._saved

    @property
    def name(self) -> str:
        return self._file.path.stem if self._file else "Untitled"

    def perform(
        self, work: Callable[[Progress], Any], done: Callable[[Any], object], failed: Failed
    ) -> None:
        """Does file work after all that was asked for before, and shows its progress."""

        def end(callback: Callable[[Any], object], outcome: object) -> None:
            self.tasks.remove(task)
            self.changed.emit()
            callback(outcome)

        task = self._engine.submit(Task(work, partial(end, done), partial(end, failed)))
        self.tasks.append(task)
        self.changed.emit()

    def adopt(
        self,
        project: Project,
        file: ProjectFile | None = None,
        *,
        saved: bool = True,
        recovery: Recovery | None = None,
    ) -> None:
        """Gives up the open project, with its unsaved work, for this one."""
        self._in_background(partial(_let_go, self._file, self._recovery))
        self._file, self._recovery = file, recovery or Recovery(self._folder)
        self._saved, self._kept = project.history if saved else None, project.history
        self._session.path = file.path if file else None
        self._session.reset(project)
        if file:
            self.perform(lambda _: _is_locked_out(file), self._warn_of_lock, self._session.fail)

    def mark_saved(self) -> None:
        """For a project that can be had again, and so is not worth asking about."""
        self._saved = self._session.project.history
        self._keep()

    def save(self, path: Path | None, then: Callable[[], object], failed: Failed) -> None:
        """With a path this is Save As, and the user has agreed to replace what is there."""
        project, old = self._session.project, self._file
        file = ProjectFile(path) if path else old
        assert file
        if old and old.path == file.path:
            file = old

        def work(progress: Progress) -> None:
            try:
                file.save(project, progress, anew=path is not None)
            except Exception:
                if file is not old:
                    file.close()
                raise

        def done(_: None) -> None:
            if self._file and self._file is not file:
                self._in_background(self._file.close)
            self._file, self._saved, self._session.path = file, project.history, file.path
            self._keep()
            then()

        self.perform(work, done, failed)

    def close(self) -> None:
        """Gives up whatever is unsaved."""
        self._in_background(partial(_let_go, self._file, self._recovery))
        self._engine.finish()

    def _follow(self) -> None:
        if self._session.project.history is not self._kept:
            self._keep()
        self.changed.emit()

    def _keep(self) -> None:
        project = self._session.project
        self._kept = project.history
        if self._keeping:
            self._keeping.cancel()
        keep = partial(self._recovery.keep, project, self._file)
        work = keep if self.modified else self._recovery.discard
        self._keeping = self._engine.submit(Task(lambda _: work(), self._was_kept, self._not_kept))
        self.changed.emit()

    def _was_kept(self, _: None) -> None:
        self._can_keep = True

    def _not_kept(self, error: Exception) -> None:
        if not isinstance(error, UserError):
            self._session.fail(error)
        elif self._can_keep:
            self._session.report(f"Unsaved work would not survive a crash, so save often. {error}")
        self._can_keep = False

    def _warn_of_lock(self, locked_out: bool) -> None:
        if locked_out:
            self._session.report(
                f"{self.name} is open in another window, perhaps on another computer. "
                "You can work here, but until it is closed there you must save under another name."
            )

    def _in_background(self, work: Callable[[], object]) -> None:
        self._engine.submit(Task(lambda _: work(), lambda _: None, self._session.fail))


def _let_go(file: ProjectFile | None, recovery: Recovery) -> None:
    if file:
        file.close()
    recovery.discard()


def _is_locked_out(file: ProjectFile) -> bool:
    """Asks again, since the lock may have been this window's own."""
    if file.open_elsewhere and file.revision:
        file.resume(file.revision, file.stock)
    return file.open_elsewhere
