"""Makes a file that is kept in the repository: python -m tests.io.make_files NAME."""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hierapp.gui.selftest import formats
from hierapp.io import bundle
from hierapp.io.bundle.database import FORMAT_VERSION
from hierapp.jobs.layout import lay_out
from hierapp.model import edits
from hierapp.model.history import recorded
from hierapp.science.simulation import Tissue
from tests.io.readers.conftest import IDS, Cells
from tests.saved_models import Saved
from tests.simulated import annotating, built_from, node

BUNDLES = Path(__file__).parent / "bundle" / "released"
CELL_FILES = {
    "h5ad": "AnnData.h5ad",
    "h5mu": "MuData.h5mu",
    "h5seurat": "Seurat.h5seurat",
    "loom": "Loom.loom",
    "seurat": "Seurat.rds",
    "split_seurat": "Seurat 5.rds",
    "experiment": "SingleCellExperiment.rds",
    "folder": "Cell Ranger folder",
    "cell_ranger_h5": "Cell Ranger.h5",
    "csv": "Table.csv.gz",
    "xlsx": "Table.xlsx",
}


def make_bundle():
    """A project of this format, which every later version must open."""
    tissue, sizes = Tissue(n_genes=100), {"CD4 T": 25, "Naive B": 25, "Dendritic cell": 25}
    studies = (tissue.sample(f"Study {depth}", sizes, label_depth=depth) for depth in (1, 3))
    built = built_from(*studies, genes=60, dimensions=5)
    project = lay_out(annotating(built, tissue.sample("Sample", sizes)))
    edited = edits.add(project, node(project, "Lymphoid"), "γδ T")
    project = recorded(project, edited, "Add γδ T")
    history = tuple(replace(event, who="curator") for event in project.history)
    BUNDLES.mkdir(exist_ok=True)
    bundle.save(replace(project, history=history), BUNDLES / f"format-{FORMAT_VERSION}.hier")


def make_samples():
    """What the self-test gives to the readers."""
    random, genes = np.random.default_rng(0), list(IDS)
    counts = random.poisson(3, (12, len(genes)))
    barcodes = ["".join(random.choice(list("ACGT"), 16)) + "-1" for _ in counts]
    cells = Cells(counts, genes, list(IDS.values()), barcodes, ["T cell", "B cell"] * 6)
    with TemporaryDirectory() as name:
        (folder := Path(name, "cells")).mkdir()
        for kind, file in CELL_FILES.items():
            getattr(cells, kind)(folder / file)
        np.savetxt(Path(name, "counts.txt"), [genes, *counts], "%s")
        Saved(genes, ["a", "b"], {}).save(Path(name, "model"))
        shutil.make_archive(
            Path(formats.__file__).with_name(formats.SAMPLES).with_suffix(""), "zip", name
        )


if __name__ == "__main__":
    makers = {"bundle": make_bundle, "samples": make_samples}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", choices=makers)
    makers[parser.parse_args().file]()
