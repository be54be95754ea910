"""hierapp's side of the window's rows: the real window, driven as a user drives it.

The peers' Python never imports this module, so it may import hierapp at the top.
"""

import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import print_exception

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QPointF, QSettings, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import hierapp.cli  # noqa: F401 (a launch pays for it)
from hierapp.gui.application import Application, open_window
from hierapp.gui.datasets.commands import ANNOTATE, BUILD
from hierapp.gui.embedding.colourings import COLUMN, GENE, Choice
from hierapp.gui.embedding.raster import MOST_AT_ONCE
from hierapp.gui.session import Selection
from hierapp.io.bundle import load, save
from hierapp.jobs.layout import lay_out
from hierapp.model import edits
from hierapp.model.settings import AnnotateSettings, BuildSettings
from hierapp.model.tree import ROOT

SCREEN = 1920, 1080
FRAMES = 30
LEFT, Keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier
COLOURINGS = Choice(COLUMN, "batch"), Choice()


def save_laid_out(source, target):
    save(lay_out(load(source)), target)


def launch():
    with _window():
        pass


def first_picture(path):
    with _window() as window:
        start = time.perf_counter()
        _open(window, path)
        return {"seconds": time.perf_counter() - start, "quality": "counts are read after it"}


def save_points(path, points):
    with _enlarged(path) as (panel, canvas):
        picture, codes = panel.picture, []
        for choice in COLOURINGS:
            picture.set(colour=choice)
            _settle(picture.session)
            codes.append(picture.scene.colouring.codes)
        cloud = picture.scene.cloud
        np.savez(points, x=cloud.x, y=cloud.y, codes=codes, size=canvas.size().toTuple())


def gesture(path, name):
    """From the event to the painted frame, with the embedding enlarged."""
    with _enlarged(path) as (panel, canvas):
        centre, times = canvas.rect().center(), []
        change = {
            "pan": lambda frame: QTest.mouseMove(canvas, centre + QPoint(20 + 3 * frame, 0)),
            "zoom": lambda frame: _turn_wheel(canvas, -1 if frame % 2 else 1),
            "recolour": lambda frame: panel.picture.set(colour=COLOURINGS[frame % 2]),
            "lasso": lambda frame: _lasso(canvas),
        }[name]
        if name == "pan":
            QTest.mousePress(canvas, LEFT, pos=centre)
        for frame in range(FRAMES):
            before, start = canvas.image, time.perf_counter()
            change(frame)
            _until(lambda before=before: canvas.image is not before and canvas.image is not None)
            QApplication.processEvents()
            times.append(time.perf_counter() - start)
            _until(lambda: not panel.picture.engine.busy)
        moving = f"at most {MOST_AT_ONCE:,} cells are drawn until the view rests"
        quality = moving if name in ("pan", "zoom") else "every cell drawn"
        return {"seconds": float(np.median(times)), "quality": quality}


def curating(path):
    with _window() as window:
        session, panel, watch = window.session, window.workspace.embedding, Watch(window)

        def edit(change, *arguments):
            return partial(session.edit, "Edit", lambda project: change(project, *arguments))

        watch.time("open", partial(window.files.open, Path(path)))
        tree, first = session.project.tree, next(iter(session.project.datasets.values()))
        leaf, other = [node for node in tree.subtree() if not tree.children(node)][:2]
        watch.time("select", partial(session.select, Selection(frozenset({leaf}))))
        watch.time("rename", edit(edits.rename, leaf, "Renamed"))
        watch.time("move", edit(edits.move, [leaf], ROOT))
        watch.time("merge", edit(edits.merge, [leaf], other))
        watch.time("undo", session.undo_stack.undo)
        watch.time("lasso", partial(_lasso, panel.panes.canvases[0]))
        watch.time("relabel", edit(edits.relabel_cells, session.selection.cells, other))
        session.select(Selection())
        watch.time("colour", partial(panel.picture.set, colour=COLOURINGS[0]))
        watch.time("gene", partial(panel.picture.set, colour=Choice(GENE, first.genes[0])))
        watch.time("split", partial(panel.picture.set, split=COLOURINGS[0]))
        panel.picture.set(colour=Choice(), split=None)
        for dock in window.docks.values():
            watch.time("panels", dock.raise_)
        window.docks["Cells"].raise_()
        for column in (0, 3):
            by = column, Qt.SortOrder.DescendingOrder
            watch.time("sort", partial(window.panels["Cells"].table.sortByColumn, *by))
        with TemporaryDirectory(dir=Path(path).parent) as folder:
            watch.time("save as", partial(window.files.save_to, Path(folder, "copy.hier")))
        return watch.result()


def jobs(sample, *studies):
    from hierapp.gui.importing.dialog import ImportDialog

    with _window() as window, TemporaryDirectory(dir=Path(sample).parent) as folder:
        session, watch, path = window.session, Watch(window), Path(folder, "built.hier")
        watch.time("import", partial(window.add_paths, [*map(Path, studies), Path(sample)]))
        watch.time("import", window.findChild(ImportDialog).add_button.click)
        *labelled, unlabelled = session.project.datasets
        watch.time("build and layout", partial(BUILD.start, session, labelled, BuildSettings()))
        watch.time("annotate", partial(ANNOTATE.start, session, [unlabelled], AnnotateSettings()))
        watch.time("save", partial(window.files.save_to, path))
        watch.time("open", partial(window.files.open, path))
        assert len(session.project.layouts) == len(studies) + 1
        result = watch.result()
        result["quality"] += f"; build and layout took {watch.took['build and layout']:.0f} s"
        return result


class Watch(QTimer):
    """The longest gap between a fine timer's ticks, for each kind of step."""

    def __init__(self, window):
        super().__init__(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self.gaps, self.took, self._session, self._problems = {}, {}, window.session, []
        self._session.crashed.connect(print_exception)
        self._session.reported.connect(lambda told: self._problems.extend([told] * told.problem))
        self.timeout.connect(self._tick)

    def time(self, kind, begin):
        _settle(self._session)
        self._kind, self._last = kind, (start := time.perf_counter())
        self.start()
        begin()
        _settle(self._session)
        self.stop()
        self.took[kind] = time.perf_counter() - start
        assert not self._problems, (kind, self._problems)

    def result(self):
        each = ", ".join(f"{kind} {1000 * gap:.0f}" for kind, gap in self.gaps.items())
        return {"seconds": max(self.gaps.values()), "quality": f"in ms: {each}"}

    def _tick(self):
        before, self._last = self._last, time.perf_counter()
        self.gaps[self._kind] = max(self.gaps.get(self._kind, 0), self._last - before)


@contextmanager
def _window():
    application = Application()
    with TemporaryDirectory() as folder:
        settings = QSettings(str(Path(folder, "settings.ini")), QSettings.Format.IniFormat)
        window = open_window(settings, Path(folder))
        window.resize(*SCREEN)
        try:
            _until(lambda: window.windowHandle().isExposed() and not window.session.busy)
            application.processEvents()
            yield window
        finally:
            window.shut_down()


@contextmanager
def _enlarged(path):
    with _window() as window:
        panel = _open(window, path)
        window.workspace.enlarge("Embedding")
        _settle(window.session)
        yield panel, panel.panes.canvases[0]


def _open(window, path):
    panel = window.workspace.embedding
    window.files.open(Path(path))
    _until(lambda: any(canvas.image is not None for canvas in panel.panes.canvases))
    return panel


def _until(done):
    while not done():
        _wait(1)


def _settle(session):
    """Until nothing has been running for a while."""
    quiet = 0
    while quiet < 10:
        _wait(30)
        quiet = 0 if session.busy else quiet + 1


def _wait(milliseconds):
    QTimer.singleShot(milliseconds, (pause := QEventLoop()).quit)
    pause.exec()


def _turn_wheel(canvas, steps):
    at, still, phase = QPointF(canvas.rect().center()), Qt.MouseButton.NoButton, Qt.ScrollPhase
    turn = QPoint(), QPoint(0, 120 * steps), still, Keys.NoModifier, phase.NoScrollPhase, False
    QApplication.sendEvent(canvas, QWheelEvent(at, canvas.mapToGlobal(at), *turn))


def _lasso(canvas):
    """A ring round the middle of the picture."""
    ring = np.exp(np.linspace(0, 2j * np.pi, 60)) * min(canvas.size().toTuple()) / 4
    first, *others = (canvas.rect().center() + QPoint(int(z.real), int(z.imag)) for z in ring)
    QTest.mousePress(canvas, LEFT, Keys.ShiftModifier, first)
    for corner in others:
        QTest.mouseMove(canvas, corner)
    QTest.mouseRelease(canvas, LEFT, Keys.ShiftModifier, others[-1])
