"""Differential expression between two sets of cells, by scanpy's tests."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from hierapp.model.progress import Progress

Test = Literal["t-test", "wilcoxon"]
GENES_PER_STEP = 1000


@dataclass(frozen=True, eq=False)
class Differences:
    """For each gene that some cell has, the most raised in the first set first."""

    genes: np.ndarray
    scores: np.ndarray
    log2_fold_changes: np.ndarray
    # Benjamini-Hochberg, over all of these genes.
    adjusted_p: np.ndarray
    detected: np.ndarray  # 2 x genes


def differences(
    first: sparse.csr_array, second: sparse.csr_array, test: Test, progress: Progress
) -> Differences:
    """Both hold log expression of the same genes."""
    import anndata
    import pandas as pd
    import scanpy
    from scipy.stats import false_discovery_control

    detected = np.stack([(side > 0).sum(axis=0) / side.shape[0] for side in (first, second)])
    genes = np.flatnonzero(detected.any(axis=0))
    both = sparse.vstack([first, second], format="csc")
    sides = pd.Categorical(np.repeat(["first", "second"], [first.shape[0], second.shape[0]]))
    cells = pd.DataFrame({"side": sides}, index=np.arange(len(sides)).astype(str))
    found = np.empty((3, len(genes)))
    # A few genes at a time, so that it can be cancelled and a dense block stays small.
    for start in progress.over(range(0, len(genes), GENES_PER_STEP)):
        block = anndata.AnnData(both[:, genes[start : start + GENES_PER_STEP]].toarray(), cells)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            scanpy.tl.rank_genes_groups(
                block, "side", groups=["first"], reference="second", method=test, tie_correct=True
            )
        ranked = block.uns["rank_genes_groups"]
        columns = start + ranked["names"]["first"].astype(int)
        found[:, columns] = [ranked[key]["first"] for key in ("scores", "logfoldchanges", "pvals")]
    scores, changes, p = found
    order = np.argsort(-scores, kind="stable")
    adjusted = false_discovery_control(np.nan_to_num(p, nan=1))
    genes = genes[order]
    return Differences(genes, scores[order], changes[order], adjusted[order], detected[:, genes])
