"""Extend an atlas the size of the lung atlas, of which only the latent is known."""

import json
import time
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from benchmarks import quality
from benchmarks.harness import Row

ATLAS_CELLS, NEW_CELLS, DIMENSIONS = 585_000, 130_000, 30
# The new study divides some of the atlas's types in two, and has some that the atlas lacks.
TYPES, DIVIDED, UNSEEN = 58, 10, 9


def rows(bench):
    files = _simulated(bench)
    project, grown, tree = (
        bench.folder / name for name in ("atlas.hier", "grown.hier", "tree.json")
    )
    for old in project, grown:
        old.unlink(missing_ok=True)
    bench.hierapp("build", files[0], "--latent", "X", "--labels", "cell_type", "-o", project)
    ours = bench.hierapp("extend", project, files[1], "--labels", "cell_type", "-o", grown)
    bench.hierapp("export", grown, "--tree", tree)
    ours = replace(ours, quality=quality.of_tree(tree, files))
    theirs = bench.peer(extend_by_schpl, files, tree)
    theirs = replace(theirs, quality=quality.of_tree(tree, files))
    job = f"Extend a latent of {bench.cells(ATLAS_CELLS):,} cells with {bench.cells(NEW_CELLS):,}"
    yield Row(job, ours, "scHPL", theirs, 30)


def extend_by_schpl(files, tree_file):
    from benchmarks import treearches as peer

    shortcuts, cells, learn = peer.Shortcuts(0), peer.studies(files), peer.scHPL.learn.learn_tree
    tree = learn(cells[cells.obs["study"] == "0"].copy(), "study", ["0"], "label")[0]
    # The atlas comes with its tree, so only extending is timed.
    shortcuts.seconds, start = 0, time.perf_counter()
    tree = learn(cells, "study", ["1"], "label", tree=tree, batch_added=["0"])[0]
    Path(tree_file).write_text(json.dumps(peer.nested(tree[0])))
    return shortcuts.result() | {"seconds": time.perf_counter() - start}


def _simulated(bench):
    random = np.random.default_rng(0)
    families = random.normal(0, 1.2, (8, DIMENSIONS))
    centres = random.choice(families, TYPES + UNSEEN) + random.normal(
        0, 0.8, (TYPES + UNSEEN, DIMENSIONS)
    )
    # Each population's label in the atlas and in the new study, and its centre.
    populations = [
        (f"T{kind}", f"T{kind}.{half}", centres[kind] + random.normal(0, 0.5, DIMENSIONS))
        for kind in range(DIVIDED)
        for half in (1, 2)
    ]
    for kind in range(DIVIDED, TYPES + UNSEEN):
        populations.append((f"T{kind}" if kind < TYPES else None, f"T{kind}", centres[kind]))
    weights = random.permutation(np.geomspace(300, 1, len(populations)))
    places, files = np.array([centre for *_, centre in populations]), []
    for study, n_cells in enumerate(map(bench.cells, (ATLAS_CELLS, NEW_CELLS))):
        labels = np.array([population[study] for population in populations])
        shares = weights * labels.astype(bool)
        kinds = random.choice(len(shares), n_cells, p=shares / shares.sum())
        shift = random.normal(0, 0.15, places.shape)
        latent = (places + shift)[kinds] + random.normal(0, 0.6, (n_cells, DIMENSIONS))
        names = [f"{study}-{cell}" for cell in range(n_cells)]
        obs = pd.DataFrame({"cell_type": labels[kinds]}, names, dtype="category")
        files.append(bench.folder / f"latent{study}.h5ad")
        anndata.AnnData(latent.astype(np.float32), obs).write_h5ad(files[-1])
    return files
