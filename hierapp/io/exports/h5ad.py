"""One dataset as an AnnData file: what was imported, and hierapp's results beside it."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hierapp import __version__
from hierapp.io.exports.results import cell_columns
from hierapp.io.writing import replacing
from hierapp.model.categories import Categories
from hierapp.model.counts import Counts
from hierapp.model.progress import SILENT, Progress
from hierapp.model.project import Project
from hierapp.model.tree import unused_name

Columns = Mapping[str, Categories | np.ndarray]


def write_h5ad(project: Project, name: str, path: Path, progress: Progress = SILENT) -> None:
    import anndata
    import h5py

    dataset = project.datasets[name]
    own: Columns = {**dataset.columns, **dataset.measures}
    prefixes = (f"hierapp{number if number > 1 else ''}_" for number in count(1))
    prefix = next(p for p in prefixes if not any(title.startswith(p) for title in own))
    results = {prefix + title: column for title, column in cell_columns(project, name).items()}
    arrays = {
        f"X_{prefix}latent": project.embeddings[name].latent,
        f"X_{prefix}layout": project.layouts[name],
    }
    if dataset.antibodies:
        arrays["antibodies"] = _frame(dataset.cells, dataset.antibodies)
    about = {
        "software": __version__,
        "reference": project.require_reference().id,
        "import": "\n".join(dataset.notes),
    }
    with warnings.catch_warnings():
        # Barcodes and symbols are kept as the user has them, even where they repeat.
        warnings.filterwarnings("ignore", ".*names are not unique")
        cells = anndata.AnnData(
            obs=_frame(dataset.cells, {**own, **results}),
            var=_frame(dataset.gene_names, {f"{prefix}gene": np.array(dataset.genes, object)}),
            obsm=arrays,
            uns={prefix.rstrip("_"): about},
        )
    # Made in memory, because HDF5 can crash the whole program when a disk fills under it.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        anndata.io.write_elem(file, "/", cells)
        if dataset.counts:
            _add_counts(dataset.counts, file.create_group("X"), progress)
    with replacing(path) as draft:
        draft.write_bytes(image.getbuffer())


def _frame(index: tuple[str, ...], columns: Columns) -> Any:
    import pandas as pd

    values: dict[str, Any] = {}
    for title, column in columns.items():
        # To HDF5 a slash divides a path, and these three titles already have a meaning.
        key = f"{title}_" if title in ("", ".", "_index") else title.replace("/", "_")
        key = key if key == title else unused_name(key, {*columns, *values})
        values[key] = (
            pd.Categorical.from_codes(column.codes, pd.Index(column.values, dtype=object))
            if isinstance(column, Categories)
            else column
        )
    return pd.DataFrame(values, pd.Index(index, dtype=object))


def _add_counts(counts: Counts, matrix: Any, progress: Progress) -> None:
    """A block at a time, since an atlas would not fit in memory unpacked."""
    sizes = np.concatenate([np.diff(block.row_ends, prepend=0) for block in counts.blocks])
    starts = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    matrix.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0"})
    matrix.attrs["shape"] = counts.n_cells, counts.n_genes
    matrix["indptr"] = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
    values = matrix.create_dataset("data", (starts[-1],), np.float32, **packing)
    genes = matrix.create_dataset("indices", (starts[-1],), np.int32, **packing)
    for rows, piece in counts.pieces(progress):
        entries = slice(starts[rows.start], starts[rows.stop])
        values[entries], genes[entries] = piece.data, piece.indices
