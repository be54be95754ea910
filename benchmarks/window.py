"""The window: launching, opening, drawing, and how long it ever keeps its user waiting.

Both sides draw in memory with Qt's usual painter, or on the X display if there is one.
"""

import subprocess
import sys
from contextlib import contextmanager

from benchmarks import inputs, window_ours, window_pauses, window_peers
from benchmarks.harness import Row, measured

LAUNCHES = 3


def rows(bench):
    yield _launch(bench)
    many, project = f"{bench.cells(1_000_000):,}", _laid_out(bench, 1_000_000)
    yield Row(
        f"Open a project of {many} cells to its first picture",
        bench.ours(window_ours.first_picture, project),
        "anndata.read_h5ad",
        bench.peer(window_peers.read, *inputs.studies(bench, 1_000_000)),
        5,
    )
    points = bench.folder / "points.npz"
    bench.ours(window_ours.save_points, project, points)
    for gesture in ("pan", "zoom", "recolour"):
        ours = bench.ours(window_ours.gesture, project, gesture)
        theirs = bench.peer(window_peers.gesture, points, gesture)
        job = f"{gesture.title()} {many} cells, one frame"
        yield Row(job, ours, "pyqtgraph's ScatterPlotItem", theirs, 20)
    yield Row(f"Lasso among {many} cells", bench.ours(window_ours.gesture, project, "lasso"))
    for job, steps in (
        (f"curating {many} cells", window_pauses.curating),
        (f"in each panel at {many} cells", window_pauses.panels),
        (f"in a tree of {window_pauses.MANY_TYPES} types", window_pauses.large_tree),
    ):
        yield Row(f"Longest freeze, {job}", bench.ours(steps, project))
    files = inputs.sample(bench, 20_000), *inputs.studies(bench)
    job = f"Longest freeze, in jobs on {bench.cells(100_000):,} cells"
    yield Row(job, bench.ours(window_pauses.jobs, *files))
    with _busy_core():
        yield Row(f"{job}, beside a busy program", bench.ours(window_pauses.jobs, *files))


def _launch(bench):
    """The best of a few, so that both have their files in the system's cache."""
    ours = [bench.ours(window_ours.launch) for _ in range(LAUNCHES)]
    theirs = [measured(bench.peers_python, "-c", "import scanpy") for _ in range(LAUNCHES)]
    ours, theirs = (min(runs, key=lambda run: run.seconds) for runs in (ours, theirs))
    return Row("Launch to a usable window, and quit", ours, "import scanpy", theirs, 1)


def _laid_out(bench, n_cells):
    path = bench.folder / f"drawn{bench.cells(n_cells)}.hier"
    if not path.exists():
        bench.ours(window_ours.save_laid_out, inputs.project(bench, n_cells), path)
    return path


@contextmanager
def _busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()
