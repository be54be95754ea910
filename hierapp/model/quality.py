"""The measures by which poor cells are told, and the filters on them."""

from __future__ import annotations

import numpy as np
from scipy import sparse

MEASURES = TOTAL, DETECTED, MITOCHONDRIAL = "Total counts", "Genes detected", "Mitochondrial %"


def quality_measures(rows: sparse.csr_array, mitochondrial: np.ndarray) -> dict[str, np.ndarray]:
    totals = rows @ np.ones(rows.shape[1], np.float32)
    measures = {TOTAL: totals, DETECTED: np.diff(rows.indptr).astype(np.float32)}
    if mitochondrial.any():
        shares = rows @ mitochondrial.astype(np.float32) / np.maximum(totals, 1e-9)
        measures[MITOCHONDRIAL] = 100 * shares
    return measures
