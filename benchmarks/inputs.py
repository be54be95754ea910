"""The files that the rows share. Each is made when first asked for, and then kept."""

# Four studies of five batches each, labelled this far down the tree.
DEPTHS = (2, 3, 4, 4)


def cells(bench, name, n_cells, batches=20, label_depth=4, antibodies=False):
    """An h5ad of simulated counts, with the columns `batch`, `cell_type` and `true_type`."""
    n_cells = bench.cells(n_cells)
    path = bench.folder / f"{name}{n_cells}.h5ad"
    if not path.exists():
        bench.ours(_simulate, path, n_cells, batches, label_depth, antibodies)
    return path


def sample(bench, n_cells=100_000):
    """Unlabelled cells, but for `true_type`."""
    return cells(bench, "sample", n_cells, label_depth=None)


def studies(bench, n_cells=100_000):
    return [
        cells(bench, f"study{letter}", n_cells // len(DEPTHS), 20 // len(DEPTHS), depth)
        for letter, depth in zip("ABCD", DEPTHS, strict=True)
    ]


def build(bench, files, project, *options):
    columns = "--labels", "cell_type", "--batch", "batch"
    return bench.hierapp("build", *files, *columns, *options, "-o", project)


def project_path(bench, n_cells):
    return bench.folder / f"built{bench.cells(n_cells)}.hier"


def project(bench, n_cells=100_000):
    """A project built from `studies`, with no layout yet."""
    path = project_path(bench, n_cells)
    if not path.exists():
        build(bench, studies(bench, n_cells), path)
    return path


def _simulate(path, *design):
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from benchmarks.tissue import LargeTissue

    path = Path(path)
    with TemporaryDirectory(dir=path.parent) as folder:
        LargeTissue().write(draft := Path(folder, path.name), *design)
        draft.rename(path)
