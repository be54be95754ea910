"""Times the frozen application beside the source: python -m benchmarks.frozen FOLDER PROGRAM.

Neither keeps a cache of its own, so a first run differs only in finding its files on the disk.
"""

import argparse
import os
import statistics
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.harness import Bench, measured

LATER_RUNS = 3


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.frozen", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs")
    parser.add_argument("program", type=Path, help="such as dist/hierapp/hierapp")
    parser.add_argument("--cells", type=int, default=10_000, help="to build from, and to annotate")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    bench, program = Bench(options.folder.resolve(), sys.executable), options.program.resolve()
    studies, sample = inputs.studies(bench, options.cells), inputs.sample(bench, options.cells)
    libraries = Path(find_spec("torch").origin).parents[1]
    sides = {(sys.executable, "-m", "hierapp"): libraries, (program,): program.parent}
    print("| Job | Run | Source | Frozen | Frozen / source |\n| --- | --- | --- | --- | --- |")
    with TemporaryDirectory(dir=bench.folder) as scratch:
        project, table = Path(scratch, "built.hier"), Path(scratch, "cells.csv")
        columns = "--labels", "cell_type", "--batch", "batch"
        jobs = {
            "build": (*studies, *columns, "-o", project),
            "annotate": (project, sample, "--csv", table),
        }
        for job, words in jobs.items():
            for folder in sides.values():
                forget(folder)
            first, *later = (
                [measured(*side, job, *words).seconds for side in sides]
                for _ in range(1 + LATER_RUNS)
            )
            usual = map(statistics.median, zip(*later, strict=True))
            for run, (source, frozen) in (("First", first), (f"Median of {LATER_RUNS}", usual)):
                times = f"{source:.1f} s | {frozen:.1f} s | {frozen / source:.2f}"
                print(f"| {job} | {run} | {times} |")


def forget(folder):
    """Drops these files from the system's cache, as a restart would."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


if __name__ == "__main__":
    main()
