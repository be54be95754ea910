"""The simulator at the size of a real atlas: 20,000 genes, and 60 types in a tree four deep.

Drawing every gene of every cell would take too long, so this draws each cell's molecules.
"""

from itertools import product

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from hierapp.science.simulation import STATES, TRUTH, Tissue

LINEAGES = tuple(
    tuple(".".join(steps[:depth]) for depth in range(1, 5))
    for steps in product("ABCDE", "12", "12", "123")
)
GENES = 20_000
BURSTS_PER_CELL = 4300
# At each depth, the share of the genes that a step switches on.
MARKER_SHARES = (0.03, 0.015, 0.008, 0.005)
COMMONEST_OVER_RAREST = 300
TICKETS = 2**18
CELLS_PER_PIECE = 1000
ANTIBODIES = 30


class LargeTissue(Tissue):
    def __init__(self):
        super().__init__(LINEAGES, GENES)
        self._baseline *= 1.6
        self.types = list(self.lineages)
        shares = np.geomspace(COMMONEST_OVER_RAREST, 1, len(self.types))
        self.shares = self._random("shares").permutation(shares / shares.sum())
        # For each state of each type, genes in proportion to their expression.
        profiles = np.stack([self._profile(kind) for kind in self.types])
        self._tickets = np.concatenate(
            [_tickets(profile + 4 * state) for profile in profiles for state in self._states]
        )

    def write(self, path, n_cells, batches, label_depth=4, antibodies=False):
        """An h5ad with the columns `batch`, `cell_type` (unless no depth) and the true type."""
        random = self._random("cells", path.stem)
        types = random.choice(len(self.types), n_cells, p=self.shares)
        batch = np.arange(n_cells) * batches // n_cells
        columns = {
            TRUTH: np.take(self.types, types),
            "batch": np.char.add(path.stem, batch.astype(str)),
        }
        if label_depth:
            columns["cell_type"] = np.take([own[label_depth - 1] for own in LINEAGES], types)
        names = [f"{path.stem}-{cell}" for cell in range(n_cells)]
        cells = anndata.AnnData(
            obs=pd.DataFrame(columns, names, dtype="category"),
            var=pd.DataFrame(index=[f"SIM{gene + 1}" for gene in range(GENES)]),
        )
        if antibodies:
            cells.obsm["protein_expression"] = self._antibodies(types, random).set_axis(names)
        cells.write_h5ad(path)
        shifts = random.normal(0, 0.3, GENES) + random.normal(0, 0.12, (batches, GENES))
        capture = (128 * np.exp(shifts)).clip(0, 255).astype(np.uint8)
        with h5py.File(path, "a") as file:
            empty = sparse.csr_array((0, GENES), dtype=np.float32)
            wide = {"indptr_dtype": np.int64, "chunks": (2**18,)}
            anndata.io.write_elem(file, "X", empty, dataset_kwargs=wide)
            for first in range(0, n_cells, CELLS_PER_PIECE):
                rows = slice(first, first + CELLS_PER_PIECE)
                piece = self._counts(types[rows], batch[rows], capture, random)
                anndata.io.sparse_dataset(file["X"]).append(piece)

    def _counts(self, types, batch, capture, random):
        """A cell mixes its type's states. Its genes fire in bursts, which its batch may miss."""
        n_cells = len(types)
        totals = 1.4 * BURSTS_PER_CELL * random.lognormal(0, 0.35, (n_cells, 1))
        bursts = random.poisson(totals * random.dirichlet(np.ones(STATES), n_cells))
        drums = (types[:, None] * STATES + np.arange(STATES)).astype(np.int32) * TICKETS
        draws = random.integers(2**32, size=bursts.sum(), dtype=np.uint32).view(np.int32)
        genes = self._tickets.take(np.repeat(drums, bursts.ravel()) + (draws & (TICKETS - 1)))

        def in_row(rows):
            return np.repeat(rows.astype(np.int32) * GENES, bursts.sum(axis=1)) + genes

        captured = draws.view(np.uint8)[3::4] < capture.take(in_row(batch))
        places, hits = np.unique(in_row(np.arange(n_cells))[captured], return_counts=True)
        values = hits + np.floor(hits * random.standard_exponential(len(hits), np.float32) / 2)
        starts = np.searchsorted(places, np.arange(n_cells + 1) * GENES).astype(np.int32)
        return sparse.csr_array(
            (values.astype(np.float32), places % GENES, starts), (n_cells, GENES)
        )

    def _profile(self, kind):
        profile = self._baseline.copy()
        for step, share in zip(self.lineages[kind], MARKER_SHARES, strict=True):
            random = self._random("programme", step)
            raised = (random.random(GENES) < share) * random.uniform(1, 3, GENES)
            # The most abundant genes have little room to rise.
            profile += raised * np.interp(self._baseline, (2, 5), (1, 0.1))
        return profile

    def _antibodies(self, types, random):
        bound = self._random("antibodies").random((len(self.types), ANTIBODIES)) < 0.2
        rates = np.where(bound[types], 150, 10) * random.gamma(4, 1 / 4, (len(types), ANTIBODIES))
        return pd.DataFrame(random.poisson(rates), columns=[f"AB{i}" for i in range(ANTIBODIES)])


def _tickets(logits):
    ends = np.round(np.exp(logits).cumsum() / np.exp(logits).sum() * TICKETS).astype(int)
    return np.repeat(np.arange(GENES, dtype=np.uint16), np.diff(ends, prepend=0))
