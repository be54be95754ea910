"""How large a file may be."""

from __future__ import annotations

from hierapp.model.errors import UserError

# Barcodes include empty droplets, and features include the peaks of a multiome.
MAX_BARCODES = 20_000_000
MAX_FEATURES = 2_000_000
MAX_COLUMNS = 10_000
MAX_ANTIBODIES = 2_000


def within(limit: int, number: int, things: str) -> None:
    if number > limit:
        raise UserError(
            f"It has {number:,} {things}, and the limit is {limit:,}. "
            "If the file is not damaged, divide it."
        )


def check_shape(n_cells: int, n_features: int) -> None:
    within(MAX_BARCODES, n_cells, "cells or barcodes")
    within(MAX_FEATURES, n_features, "genes or features")
    if min(n_cells, n_features) < 1:
        raise UserError(f"It has {n_cells:,} cells and {n_features:,} genes. Choose another file.")
