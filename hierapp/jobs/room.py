"""Whether a job will fit in memory, asked before it starts."""

from __future__ import annotations

from collections.abc import Iterable

from hierapp.model.memory import require_memory
from hierapp.model.parallel import WORKERS
from hierapp.model.project import Project

# A cell's latent, summary and annotation, and the copies made on the way to them.
BYTES_PER_CELL = 700
# Counts are unpacked a few blocks or a sample at a time, so their share stops growing.
BYTES_PER_COUNT = 20
MOST_FOR_COUNTS = 500_000_000 + WORKERS * 200_000_000


def require_room(project: Project, names: Iterable[str]) -> None:
    datasets = [project.datasets[name] for name in names]
    cells = sum(dataset.n_cells for dataset in datasets)
    counts = sum(block.n_entries for d in datasets if d.counts for block in d.counts.blocks)
    needed = BYTES_PER_CELL * cells + min(BYTES_PER_COUNT * counts, MOST_FOR_COUNTS)
    require_memory(needed, f"Working on {cells:,} cells", "choose fewer datasets")
