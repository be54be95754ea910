"""Makes a dataset of what a reader found, and keeps the account of how."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from hierapp.io.readers.choosing import (
    Choice,
    Examined,
    choose_matrix,
    no_counts,
    select,
    upright,
)
from hierapp.io.readers.columns import names_and_measures
from hierapp.io.readers.droplets import smallest_cell
from hierapp.io.readers.features import ANTIBODY_KIND, GENE_KIND, positions_of
from hierapp.io.readers.genes import identify
from hierapp.io.readers.source import (
    MAX_ANTIBODIES,
    Matrix,
    Source,
    check_shape,
    renumbered,
    within,
)
from hierapp.io.readers.values import TYPICAL_COUNT, Kind, Values
from hierapp.model.columns import guess_columns, plain
from hierapp.model.counts import Counts
from hierapp.model.dataset import Dataset
from hierapp.model.errors import UserError
from hierapp.model.progress import SILENT, Progress
from hierapp.model.quality import TOTAL, quality_measures


@dataclass(frozen=True)
class Survey:
    """A dataset, and the facts of its file as stored."""

    dataset: Dataset
    format: str
    matrices: Sequence[Examined]
    chosen: Examined
    n_barcodes: int
    # None if the file has no counts of its own.
    count_sum: float | None
    # Each cells x dimensions. They are read only for use with an atlas.
    latents: Mapping[str, np.ndarray] = field(default_factory=dict)

    def latent_called(self, wanted: str) -> str | None:
        """Letter case, and Scanpy's "X_", are forgiven."""
        alike = (
            n for n in self.latents if plain(wanted) in (plain(n), plain(n.removeprefix("X_")))
        )
        return wanted if wanted in self.latents else next(alike, None)

    def with_latent(self, wanted: str) -> Dataset:
        if (name := self.latent_called(wanted)) is None:
            choices = ", ".join(f'"{name}"' for name in self.latents)
            raise UserError(
                f'{self.dataset.name} has no latent space called "{wanted}". '
                f"Choose one of {choices} with --latent."
            )
        return replace(self.dataset, latent=self.latents[name], latent_name=name)


def survey_source(name: str, source: Source, progress: Progress) -> Survey:
    source = upright(source)
    choice = choose_matrix(source.matrices, progress.part(0, 0.9))
    check_shape(len(source.cells), len(choice.features.names))
    reading = _Reading(choice)
    counts = Counts.of(reading.pieces())
    if counts.n_cells != len(source.cells):
        raise ValueError(f"{len(source.cells)} cells are named, but {counts.n_cells} have values")
    columns, measures = names_and_measures(source.columns, counts.n_cells)
    quality = {t: np.concatenate([part[t] for part in reading.quality]) for t in reading.quality[0]}
    antibodies = _antibodies(source.antibodies, counts.n_cells) or reading.antibodies()
    notes = [*source.notes, *reading.notes()]
    if antibodies:
        notes.append(f"Antibodies, kept apart from the genes: {len(antibodies):,}.")
    dataset = Dataset(
        name,
        tuple(source.cells),
        tuple(reading.name_of),
        tuple(reading.name_of.values()),
        counts,
        columns,
        quality | measures,
        antibodies=antibodies,
        notes=tuple(notes),
    )
    # Barcodes that someone has described are cells, however poor.
    if not columns and reading.values.are_counts:
        dataset = _without_droplets(
            dataset, quality[TOTAL], source.named_raw, progress.part(0.9, 1)
        )
    count_sum = reading.count_sum if reading.values.are_counts else None
    return Survey(
        guess_columns(dataset),
        source.format,
        choice.examined,
        choice.chosen,
        counts.n_cells,
        count_sum,
    )


class _Reading:
    """One pass over the chosen matrix, which yields counts of distinct genes and keeps tallies."""

    def __init__(self, choice: Choice) -> None:
        self.choice, self.values = choice, choice.chosen.values
        features = choice.features
        self.genes = positions_of(GENE_KIND, features)
        self.proteins = positions_of(ANTIBODY_KIND, features)
        within(MAX_ANTIBODIES, len(self.proteins), "antibodies")
        positions = self.genes.tolist()
        self.identities = identify(
            [features.names[at] for at in positions],
            [features.ids[at] for at in positions] if features.ids else None,
        )
        if self.identities.keys.count("") > len(positions) / 2:
            raise UserError("Its genes have no names. Ask for a copy with their symbols or ids.")
        self.name_of: dict[str, str] = {}
        for key, name in zip(self.identities.keys, self.identities.names, strict=True):
            self.name_of.setdefault(key, name)
        self.count_sum, self.n_approximated = 0.0, 0
        self.quality: list[dict[str, np.ndarray]] = []
        self.protein_pieces: list[sparse.csr_array] = []

    def pieces(self) -> Iterator[sparse.csr_array]:
        place_of = {key: at for at, key in enumerate(self.name_of)}
        places = np.array([place_of[key] for key in self.identities.keys], dtype=np.int32)
        mitochondrial = np.array([key.startswith("MT-") for key in place_of])
        for piece in self.choice.pieces:
            if len(self.proteins):
                self.protein_pieces.append(piece[:, self.proteins])
            rows = self._as_counts(select(piece, self.genes))
            if len(place_of) < len(places):
                rows = renumbered(rows, places, len(place_of))
            self.quality.append(quality_measures(rows, mitochondrial))
            yield rows

    def antibodies(self) -> dict[str, np.ndarray]:
        names = [self.choice.features.names[at] for at in self.proteins]
        return _by_antibody(names, self.protein_pieces) if names else {}

    def notes(self) -> list[str]:
        place, values = self.choice.chosen.place, self.values
        notes = [f"Used {place}, which holds {values.description}."]
        if values.kind == Kind.RECOVERABLE:
            notes.append(
                "They were turned back into counts: within a cell, each is a whole multiple of "
                "the smallest."
            )
        if self.n_approximated:
            notes.append(
                f"The counts of {self.n_approximated:,} cells cannot be recovered, and were "
                f"approximated: {'unlogged, ' if values.base else ''}scaled so that a cell's "
                f"typical detected gene has {TYPICAL_COUNT} counts, and rounded. "
                "Raw counts are better, if you can get them."
            )
        notes += [
            f"Not used: {other.place} ({other.n_genes:,} genes; {other.values.description})."
            for other in self.choice.examined
            if other is not self.choice.chosen
        ]
        return notes + self.identities.notes

    def _as_counts(self, rows: sparse.csr_array) -> sparse.csr_array:
        # The opening cells chose the matrix, but a file of joined studies may change further on.
        if rows.nnz and (
            self.values.kind == Kind.COUNTS or rows.data.min() < 0 or rows.data.max() == np.inf
        ):
            self.values = Values.of(rows)
        if self.values.kind >= Kind.SCALED:
            raise no_counts([replace(self.choice.chosen, values=self.values)])
        self.count_sum += float(rows.data.sum(dtype=np.float64))
        rows, n_approximated = self.values.as_counts(rows)
        self.n_approximated += n_approximated
        return rows


def _antibodies(matrix: Matrix | None, n_cells: int) -> dict[str, np.ndarray]:
    if matrix is None or not 0 < len(matrix.features.names) <= MAX_ANTIBODIES:
        return {}
    pieces = list(matrix.read(SILENT))
    if sum(piece.shape[0] for piece in pieces) != n_cells:
        return {}
    return _by_antibody(matrix.features.names, pieces)


def _by_antibody(names: Sequence[str], pieces: list[sparse.csr_array]) -> dict[str, np.ndarray]:
    table = sparse.vstack(pieces, format="csc")
    return {name: table[:, [at]].toarray().ravel() for at, name in enumerate(names)}


def _without_droplets(
    dataset: Dataset, totals: np.ndarray, named_raw: bool, progress: Progress
) -> Dataset:
    smallest = smallest_cell(totals, named_raw)
    cells = np.flatnonzero(totals >= smallest)
    if len(cells) == dataset.n_cells:
        return dataset
    if not len(cells):
        raise UserError("It holds only empty droplets. Choose another file.")
    note = (
        f"This is a raw matrix: {dataset.n_cells - len(cells):,} barcodes with fewer than "
        f"{smallest:,.0f} counts were left out as empty droplets."
    )
    return replace(dataset.take(cells, progress), notes=(*dataset.notes, note))
