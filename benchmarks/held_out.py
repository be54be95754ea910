"""Marks hierapp on tasks that played no part in choosing its constants.

    python benchmarks/held_out.py EXAM_FOLDER [--seeds N]

The exam's folder supplies the public datasets beside it, the meaning of each label and the marker.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np

THINNED_TO = 0.3


def held_out(t):
    """`t` is the exam's module of tasks."""
    blood, study, task = {"atoms": t.BLOOD}, t.Study, t.Task
    resting = study("kang2018_ifnb", rows=t.control, rename=t.KANG_B)
    stimulated = study("kang2018_ifnb", rows=lambda obs: ~t.control(obs), rename=t.KANG_B)

    def cortex(column, *libraries):
        return study("mouse_mop", column, rows=t.libraries(*libraries))

    no_b = (study("pbmc4k", rows=t.without("B", "NK")), study("pbmc3k", rows=t.without("B")))
    return {
        "wang_to_pbmc3k": task((t.WANG,), t.PBMC3K, **blood),
        "sorted_to_kang": task((t.SORTED,), t.KANG, **blood),
        "three_to_stimulated": task((t.PBMC4K, t.PBMC3K, t.WANG), stimulated, **blood),
        "two_without_b": task(no_b, resting, **blood),
        "thinned_blood": task((t.KANG,), study("thinned_pbmc3k"), **blood),
        "mouse_to_smartseq": task((t.MOUSE,), t.SEGERSTOLPE),
        "smartseq_to_mouse": task((t.SEGERSTOLPE,), t.MOUSE),
        "two_without_gamma": task(
            tuple(
                study(file, batch="donor", rows=t.without("gamma"))
                for file in ("baron_mouse", "baron_human24")
            ),
            t.SEGERSTOLPE,
        ),
        "thinned_cortex": task(
            (cortex("cell_type", 9, 16),), study("thinned_mouse_mop", rows=t.libraries(1, 8))
        ),
        "cortex_without_three": task(
            (cortex("subclass_derived", 5, 12, "Pvalb", "Endo", "L6 CT"),),
            cortex("subclass_derived", 13, 16),
        ),
        "blood_tree_reordered": task((t.SORTED, t.PBMC4K), extend=resting, **blood),
        "pancreas_tree_from_mouse": task((t.MOUSE, t.SEGERSTOLPE), extend=t.BARON),
        "cortex_tree_with_gaps": task(
            (cortex("cell_type", 1, 7, "Lamp5", "OPC"),),
            extend=cortex("subclass_derived", 8, 14, "Vip", "L5 NP"),
        ),
    }


def write_thinned(source, folder):
    cells = anndata.read_h5ad(source)
    cells.X.data[:] = np.random.default_rng(0).binomial(cells.X.data.astype(int), THINNED_TO)
    cells.X.eliminate_zeros()
    cells.write_h5ad(folder / f"thinned_{source.name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exam", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    sys.path.insert(0, str(options.exam))
    import sit
    import tasks

    with tempfile.TemporaryDirectory() as folder:
        for name in "pbmc3k", "mouse_mop":
            write_thinned(sit.DATA / f"{name}.h5ad", Path(folder))
        command, data = f"{sys.executable} -m hierapp", (Path(folder), sit.DATA)
        marks = sit.sit(held_out(tasks), command, {}, options.seeds, data=data)
    marks.loc["mean"] = marks.mean()
    print(marks.drop(columns="seconds").round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
