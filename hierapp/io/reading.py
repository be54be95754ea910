"""Reads a file or folder of cells, in whichever format it is."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from hierapp.io.readers import cell_ranger, h5ad, hdf5
from hierapp.io.readers.failures import explained
from hierapp.io.readers.runs import find_runs, run_name
from hierapp.io.readers.source import Source
from hierapp.io.readers.survey import Survey, survey_source
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress

HDF5_FORMATS = (h5ad, cell_ranger)


def read_dataset(path: Path | str, progress: Progress = SILENT) -> Dataset:
    """With its label and batch columns guessed. `model.columns.choose_columns` changes them."""
    return survey(path, progress).dataset


def survey(path: Path | str, progress: Progress = SILENT) -> Survey:
    path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name
    name = run_name(path)
    progress = progress.part(0, 1, f"Reading {name}")
    with explained(path):
        if path.is_dir():
            (path,) = find_runs(path).values()
        with _opened(path) as source:
            return survey_source(name, source, progress)


@contextmanager
def _opened(path: Path) -> Iterator[Source]:
    if not path.stat().st_size:
        raise UserError("It is empty. Copy or save it again.")
    if h5py.is_hdf5(path) or re.fullmatch(r"\.(h5\w*|loom)", path.suffix.lower()):
        with hdf5.opened(path) as file:
            reader = next((reader for reader in HDF5_FORMATS if reader.recognises(file)), None)
            if reader is None:
                raise UserError(
                    "It is an HDF5 file, but not h5ad, h5mu, h5Seurat, loom or a Cell Ranger "
                    "matrix. From Cell Ranger, choose filtered_feature_bc_matrix.h5."
                )
            yield reader.read(file)
    else:
        yield cell_ranger.read_folder(path)
