"""The markers of a selection against all other cells, beside scanpy's test on every cell.

Both sides start from raw counts in memory.
"""

import time
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Row

TOP = 20
# A branch with three types, which one might well lasso.
SELECTED = "A.1.1"


def rows(bench):
    ranking = bench.folder / "markers.txt"
    theirs = bench.peer(scanpys, ranking, *inputs.studies(bench))
    ours = bench.ours(hierapps, ranking, inputs.project(bench))
    job = f"Markers for a selection among {bench.cells(100_000):,} cells"
    yield Row(job, ours, "scanpy's t-test on all cells", theirs, 3)


def hierapps(ranking, path):
    from hierapp.io.bundle import load
    from hierapp.jobs.markers import part_markers

    project = load(path)
    cells = {
        name: np.flatnonzero(_selected(dataset.column("true_type").texts()))
        for name, dataset in project.datasets.items()
    }
    start = time.perf_counter()
    (markers,) = part_markers(project, [cells], TOP)
    seconds, ours = time.perf_counter() - start, {marker.name for marker in markers}
    ranks = [rank for rank, gene in enumerate(Path(ranking).read_text().split(), 1) if gene in ours]
    same = sum(rank <= TOP for rank in ranks)
    quality = f"{same} of the top {TOP} genes are scanpy's, and all are in its top {max(ranks)}"
    return {"seconds": seconds, "quality": quality}


def scanpys(ranking, *paths):
    import anndata
    import scanpy

    def from_counts(cells):
        scanpy.pp.normalize_total(cells, target_sum=1e4)
        scanpy.pp.log1p(cells)
        scanpy.tl.rank_genes_groups(cells, "side", groups=["in"], method="t-test")
        return cells.uns["rank_genes_groups"]["names"]["in"]

    cells = anndata.concat([anndata.read_h5ad(path) for path in paths])
    cells.obs["side"] = np.where(_selected(cells.obs["true_type"]), "in", "out")
    # So that its compiling is not timed.
    from_counts(cells[:2000].copy())
    start = time.perf_counter()
    found = from_counts(cells)
    seconds = time.perf_counter() - start
    Path(ranking).write_text("\n".join(found))
    return {"seconds": seconds}


def _selected(types):
    return np.char.startswith(np.asarray(types, dtype=str), SELECTED)
