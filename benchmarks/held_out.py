"""Marks hierapp's trees on tasks that played no part in fitting the matcher.

    python benchmarks/held_out.py EXAM_FOLDER [--seeds N]

The exam's folder supplies the public datasets beside it, the meaning of each label and the marker.
"""

import argparse
import sys
from pathlib import Path


def held_out(tasks, wide):
    """From the exam's two modules of tasks."""
    study, task, where, part, without = wide.Study, wide.Task, wide.where, wide.part, wide.without

    def files(name, column, *values):
        return tuple(study(name, rows=where(column, value)) for value in values)

    def cortex(column, sample):
        return wide.cortex(column, rows=part(0, 1, wide.single, where("sample", sample)))

    breast, embryo = "bassez2021_breast_immune", "bastidas2019_endocrinogenesis"
    regions = "SN-VTA", "hypothalamus", "zona incerta"
    stimulated = study("kang2018_ifnb", rows=where("condition", "STIM"), rename=tasks.KANG_B)
    return {
        "marrow_donors": task(files("vangalen2019_healthy_marrow", "donor", "BM1", "BM2", "BM3")),
        "blood_donors": task(files("onek1k_40donors", "donor", *(f"SAMP{n}" for n in range(1, 7)))),
        "oligodendrocyte_regions": task(files("marques2016_oligodendrocytes", "region", *regions)),
        "breast_with_gaps": task(
            (
                study(breast, rows=part(0, 2, without("Treg", "plasma"))),
                study(breast, rows=part(1, 2, without("NK", "B_naive"))),
            )
        ),
        "embryo_levels": task(
            (
                study(embryo, "cell_type_coarse", rows=part(0, 2)),
                study(embryo, rows=part(1, 2, without("Pre-endocrine"))),
            )
        ),
        "three_chemistries": task(
            (study("pbmc10k_citeseq"), stimulated), extend=wide.TEA, atoms=wide.BLOOD
        ),
        "fetal_levels": task((cortex("subclass", "10X353_7"), cortex("cell_type", "10X355_7"))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exam", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    sys.path.insert(0, str(options.exam))
    import sit
    import tasks
    import wide

    marks = sit.sit(held_out(tasks, wide), f"{sys.executable} -m hierapp", {}, options.seeds)
    marks.loc["mean"] = marks.mean()
    print(marks.drop(columns="seconds").round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
