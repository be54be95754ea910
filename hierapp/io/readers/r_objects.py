"""Seurat objects of versions 2 to 5, SingleCellExperiments and bare matrices, without R."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from hierapp.io.readers import r_data
from hierapp.io.readers.columns import column, factor, with_identities
from hierapp.io.readers.features import features_of, is_antibody_assay, is_other_assay
from hierapp.io.readers.limits import check_shape
from hierapp.io.readers.pieces import Pieces, compressed_pieces
from hierapp.io.readers.r_data import RObject, Type, with_gaps
from hierapp.io.readers.regrouping import summed
from hierapp.io.readers.source import Column, Features, Matrix, Source, numbered_cells
from hierapp.model.errors import UserError
from hierapp.model.progress import Progress

LAYERS = "counts", "data", "scale.data"


def read(path: Path, progress: Progress) -> Source:
    objects = r_data.load(path, progress)
    for name, found in list(objects.items()):
        if "data.frame" in found["class"].texts:
            objects[name] = _as_matrix(found)
        elif found.type == Type.LIST:
            objects |= {f"{name}${inner}".lstrip("$"): part for inner, part in found.named.items()}
    whole = {name: found for name, found in objects.items() if _is_container(found)}
    usable = whole or {name: found for name, found in objects.items() if _is_named_matrix(found)}
    if len(usable) != 1:
        kinds = {kind for found in objects.values() for kind in found["class"].texts[:1]}
        problem = (
            f"It holds several sets of cells ({', '.join(list(usable)[:6])})."
            if usable
            else "It holds no Seurat object, SingleCellExperiment or matrix with names"
            + (f", only {', '.join(sorted(map(str, kinds))[:6])}." if kinds else ".")
        )
        raise UserError(f"{problem} In R, save one object to a file with saveRDS(object, file).")
    (found,) = usable.values()
    if not whole:
        genes, cells = _names(found)
        return Source("R matrix", cells, _matrices({"the matrix": found}, Features(genes)))
    source = _seurat(found) if "meta.data" in found.attributes else _experiment(found)
    if not source.matrices:
        raise UserError(
            "Its matrices are empty, or are kept in other files, as BPCells and HDF5Array do. "
            'In R, convert the counts with as(counts, "dgCMatrix") and save the object again.'
        )
    return source


def _as_matrix(table: RObject) -> RObject:
    """A data frame of numbers as a matrix. Any other stays as it is."""
    numbers = [_column(part) for part in table.parts]
    if not numbers or not all(isinstance(part, np.ndarray) for part in numbers):
        return table
    names = [RObject(Type.STRINGS, _row_names(table)), table["names"]]
    shape = RObject(Type.INTEGER, np.array([len(names[0].texts), len(numbers)]))
    attributes = {"dim": shape, "dimnames": RObject(Type.LIST, names)}
    return RObject(Type.REAL, np.array(numbers, np.float32).ravel(), attributes)


def _is_container(found: RObject) -> bool:
    return bool({"meta.data", "colData"} & set(found.attributes))


def _is_named_matrix(found: RObject) -> bool:
    return all(_names(found)) and bool(_matrices({"": found}, Features(_names(found)[0])))


def _seurat(seurat: RObject) -> Source:
    cells = _row_names(seurat["meta.data"])
    identities = _column(seurat["active.ident" if "assays" in seurat.attributes else "ident"])
    columns = with_identities(_columns(seurat["meta.data"]), identities, len(cells))
    # Version 2 has no assays, and its `raw.data` keeps the cells that were filtered out.
    matrices = _aligned({slot: seurat[slot] for slot in ("raw.data", "data", "scale.data")}, cells)
    antibodies = None
    for name, assay in seurat["assays"].named.items():
        if "layers" in assay.attributes:
            found = _layers(name, assay, cells)
        else:
            found = _aligned({f"{name}@{slot}": assay[slot] for slot in LAYERS}, cells)
        if is_antibody_assay(name):
            antibodies = next(iter(found), None)
        elif not is_other_assay(name):
            matrices += found
    return Source("Seurat", cells, matrices, columns, antibodies)


def _aligned(stored: dict[str, RObject], cells: Sequence[str]) -> list[Matrix]:
    matrices = []
    for place, matrix in stored.items():
        genes, own_cells = _names(matrix)
        matrices += _joined(place, [(matrix, genes, own_cells or cells)], cells)
    return matrices


def _layers(name: str, assay: RObject, cells: Sequence[str]) -> list[Matrix]:
    """Version 5 keeps names apart, and may split a layer by sample, as counts.1 and counts.2."""
    split: dict[str, list[tuple[RObject, Sequence[str], Sequence[str]]]] = {}
    for layer, matrix in assay["layers"].named.items():
        kind = next((kind for kind in LAYERS if layer.startswith(f"{kind}.")), layer)
        kind = layer if kind in assay["layers"].named else kind
        part = matrix, _members(assay["features"], layer), _members(assay["cells"], layer)
        split.setdefault(kind, []).append(part)
    return [
        matrix
        for kind, parts in split.items()
        for matrix in _joined(f"{name}@layers${kind}", parts, cells)
    ]


def _members(table: RObject, layer: str) -> list[str]:
    names, layers = _names(table)
    present = table.value.reshape(len(layers), len(names))[layers.index(layer)]
    return [name for name, is_in in zip(names, present.tolist(), strict=True) if is_in == 1]


def _joined(
    place: str, parts: list[tuple[RObject, Sequence[str], Sequence[str]]], cells: Sequence[str]
) -> list[Matrix]:
    """One matrix of just these cells, in this order; none if the parts lack some of them."""
    matrices = [m for part, genes, _ in parts for m in _matrices({place: part}, Features(genes))]
    own_cells = [cell for _, _, names in parts for cell in names]
    if len(matrices) < len(parts):
        return []
    if len(parts) == 1 and own_cells == cells:
        return matrices
    row_of = {cell: row for row, cell in enumerate(own_cells)}
    if not all(cell in row_of for cell in cells):
        return []
    genes = list(dict.fromkeys(gene for matrix in matrices for gene in matrix.features.names))
    place_of = {gene: at for at, gene in enumerate(genes)}

    positions = np.full(len(own_cells), -1)
    positions[[row_of[cell] for cell in cells]] = np.arange(len(cells))

    def moved(progress: Progress) -> Pieces:
        first = 0
        for matrix, part in progress.split(matrices):
            places = np.array([place_of[gene] for gene in matrix.features.names], np.int32)
            for piece in matrix.read(part):
                own = positions[first : (first := first + piece.shape[0])]
                kept = piece[own >= 0].tocoo()
                entries = kept.data, (own[own >= 0][kept.row], places[kept.col])
                yield sparse.csr_array(entries, (len(cells), len(genes)))

    def pieces(progress: Progress) -> Pieces:
        return summed(moved(progress.part(0, 0.5)), progress.part(0.5, 1))

    return [Matrix(place, Features(genes), pieces)]


def _experiment(experiment: RObject) -> Source:
    about = experiment["colData"]
    cells = _row_names(about) or numbered_cells(int(about["nrows"].value[0]))
    others = experiment["int_colData"]["listData"].named.get("altExps", RObject())
    antibodies = [
        matrix
        for name, other in others["listData"].named.items()
        if is_antibody_assay(name)
        for matrix in _assays(other["se"])
    ]
    source = Source("SingleCellExperiment", cells, _assays(experiment), _columns(about))
    return replace(source, antibodies=next(iter(antibodies), None))


def _assays(experiment: RObject) -> list[Matrix]:
    assays = experiment["assays"]
    # Before 2019, the assays were a field of a reference class.
    fields = assays[".xData"].named
    stored = (fields.get(".->data") or fields.get("data") or assays["data"])["listData"].named
    ranges = experiment["rowRanges"]
    names = (
        experiment["NAMES"].texts
        or ranges["partitioning"]["NAMES"].texts
        or ranges["ranges"]["NAMES"].texts
        or next((_names(matrix)[0] for matrix in stored.values()), [])
    )
    about = _columns(experiment["elementMetadata"]) | _columns(ranges["elementMetadata"])
    names = names or [""] * len(next(iter(about.values()), []))
    features = features_of([name or "" for name in names], about)
    return _matrices({f'assay "{name}"': matrix for name, matrix in stored.items()}, features)


def _matrices(stored: dict[str, RObject], features: Features) -> list[Matrix]:
    """Those that are genes x cells with these genes."""
    found = []
    for place, matrix in stored.items():
        shape = (matrix["Dim"] if matrix.type == Type.S4 else matrix["dim"]).value
        if shape is None or len(shape) != 2 or shape[0] != len(features.names) or not all(shape):
            continue
        check_shape(int(shape[1]), int(shape[0]))
        values = matrix["x"] if matrix.type == Type.S4 else matrix
        if values.type not in (Type.INTEGER, Type.REAL):
            continue
        if "i" in matrix.attributes or "j" in matrix.attributes:
            found.append(Matrix(place, features, partial(_sparse_pieces, matrix)))
        else:
            found.append(Matrix.dense(place, features, values.value.reshape(shape[::-1])))
    return found


def _sparse_pieces(matrix: RObject, progress: Progress) -> Pieces:
    n_genes, n_cells = matrix["Dim"].value.tolist()
    values, genes, cells, starts = (matrix[slot].value for slot in "xijp")
    if cells is not None:
        if genes is None:
            genes = np.repeat(np.arange(n_genes), np.diff(np.clip(starts, 0, len(cells))))
        rows = sparse.csr_array((values, (cells, genes)), (n_cells, n_genes))
        values, genes, starts = rows.data, rows.indices, rows.indptr
    return compressed_pieces(values, genes, starts, n_genes, progress)


def _names(matrix: RObject) -> tuple[list[str], list[str]]:
    stored = matrix["Dimnames"].parts or matrix["dimnames"].parts
    if len(stored) != 2:
        return [], []
    return [name or "" for name in stored[0].texts], [name or "" for name in stored[1].texts]


def _row_names(table: RObject) -> list[str]:
    names = table["row.names"] if "row.names" in table.attributes else table["rownames"]
    if names.type != Type.INTEGER:
        return [name or "" for name in names.texts]
    # Rows that are merely numbered are stored as NA and their count.
    if len(names.value) == 2 and names.value[0] == r_data.NA_INTEGER:
        check_shape(n_rows := abs(int(names.value[1])), 1)
        return [str(number) for number in range(1, n_rows + 1)]
    return [str(number) for number in names.value]


def _columns(table: RObject) -> dict[str, Column]:
    stored = (table["listData"] if table.type == Type.S4 else table).named
    columns = {title: _column(values) for title, values in stored.items()}
    return {title: values for title, values in columns.items() if values is not None}


def _column(values: RObject) -> Column | None:
    if values["dim"].value is not None and np.prod(values["dim"].value[1:]) != 1:
        return None
    if values.type == Type.STRINGS:
        return column(np.array(values.value, dtype=object))
    if values.type == Type.INTEGER and "levels" in values.attributes:
        return factor(values["levels"].texts, values.value.astype(np.int64) - 1)
    if values.type == Type.LOGICAL:
        return factor([False, True], values.value)
    return with_gaps(values) if values.type in (Type.INTEGER, Type.REAL) else None
