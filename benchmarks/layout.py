"""The layout beside scanpy's neighbours and UMAP, from the same latent."""

import time

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Row, mend_scanpy

NEIGHBOURS = 15
JUDGED = 2000


def rows(bench):
    cells = bench.folder / "latent.npz"
    ours = bench.ours(hierapps, inputs.project(bench), cells)
    theirs = bench.peer(scanpys, cells)
    job = f"Layout of {bench.cells(100_000):,} cells, at first use"
    yield Row(job, ours, "scanpy's neighbours and UMAP, already compiled", theirs, 3)


def hierapps(path, cells):
    from hierapp.io.bundle import load
    from hierapp.science.simulation import TRUTH

    project = load(path)
    start = time.perf_counter()
    from hierapp.jobs.layout import lay_out

    layouts = lay_out(project).layouts
    seconds = time.perf_counter() - start
    latent = np.concatenate([project.embeddings[name].latent for name in layouts])
    types = np.concatenate([project.datasets[name].column(TRUTH).texts() for name in layouts])
    np.savez(cells, latent=latent, types=types.astype(str))
    return {"seconds": seconds, "quality": _kept(cells, np.concatenate(list(layouts.values())))}


def scanpys(cells):
    import scanpy

    def draw(latent):
        data = scanpy.AnnData(latent)
        scanpy.pp.neighbors(data, use_rep="X")
        scanpy.tl.umap(data)
        return data.obsm["X_umap"]

    latent = np.load(cells)["latent"].astype(np.float32)
    scanpy.settings.n_jobs = -1
    mend_scanpy()
    # Enough cells that it compiles its approximate search too.
    draw(latent[:10_001])
    start = time.perf_counter()
    places = draw(latent)
    return {"seconds": time.perf_counter() - start, "quality": _kept(cells, places)}


def _kept(cells, places):
    """By exact search, for a sample of the cells."""
    from sklearn.neighbors import NearestNeighbors

    latent, types = (np.load(cells)[key] for key in ("latent", "types"))
    judged = np.random.default_rng(0).permutation(len(types))[:JUDGED]

    def neighbours(points, k):
        return NearestNeighbors(n_neighbors=k + 1).fit(points).kneighbors(points[judged])[1][:, 1:]

    true, drawn = neighbours(latent, NEIGHBOURS), neighbours(places, 10 * NEIGHBOURS)
    found = true[:, :, None] == drawn[:, None, :]
    close, near = (found[:, :, :k].any(axis=2).mean() for k in (NEIGHBOURS, 10 * NEIGHBOURS))
    alike = np.mean(types[drawn[:, :NEIGHBOURS]] == types[judged, None])
    return (
        f"of {NEIGHBOURS} neighbours, {close:.1%} stay among the nearest {NEIGHBOURS} and "
        f"{near:.1%} among the nearest {10 * NEIGHBOURS}; {alike:.1%} of those drawn nearest are "
        "of the cell's type"
    )
