from dataclasses import replace

import numpy as np
import pytest

from hierapp.io import bundle
from hierapp.jobs.removal import remove_cells, remove_sample
from hierapp.model import edits
from hierapp.model.comparison import compare
from hierapp.model.errors import UserError
from hierapp.model.history import recorded
from hierapp.model.progress import SILENT
from hierapp.model.tallies import count
from hierapp.model.tree import ROOT
from hierapp.model.versions import version_of
from hierapp.science.summaries import summarise
from tests.curation import known_project, node, truly


@pytest.fixture(scope="module")
def project():
    return known_project()


def did(project, what, edit, *arguments):
    return recorded(project, edit(project, *arguments), what)


def saved(project, path):
    bundle.save(project, path)
    return path.read_bytes()


def since(project, steps):
    return compare(version_of(project, steps), version_of(project))


def test_cells_that_changed_are_still_found_after_others_are_removed(project):
    killers = {"fine": truly(project, "fine", "NK cell")}
    project = did(project, "Relabel", edits.relabel_cells, killers, node(project, "CD8 T"))
    project = did(project, "Remove", edits.remove_sample, "fine", "Donor 1")
    changed = since(project, 2).changed_cells
    assert np.array_equal(changed["fine"], truly(project, "fine", "NK cell"))
    assert 0 < count(changed) == len(changed["fine"]) < 40
    assert count(since(project, 1).changed_cells) == 0


def test_a_removed_dataset_is_named_nowhere_in_the_file(project, tmp_path):
    name, new = "Berg_biopsy", project.tree.next_id
    patient = replace(project.datasets["sample"], name=name, sources=(f"/data/{name}.h5",))
    embeddings = {**project.embeddings, name: project.embeddings["sample"]}
    project = recorded(
        project, replace(project.with_dataset(patient), embeddings=embeddings), f"Add {name}"
    )
    own = [(f"Blasts of {name}", {name: np.arange(20)})]
    project = did(project, f"Make a type from {name}", edits.name_types, own, ROOT)
    project = did(project, "Move", edits.move, [new], node(project, "Myeloid"))
    project = did(project, "Note", edits.set_note, ROOT, f"See {name}, day 3")
    project = did(project, "Rename", edits.rename, node(project, "NK cell"), f"NK_{name}")
    assert name.encode() in saved(project, tmp_path / "before.hier")

    project = did(project, f"Remove {name}", edits.remove_dataset, name)
    assert b"Berg" not in saved(project, tmp_path / "after.hier")
    assert project.history[0].what == "Add [removed]"
    assert project.tree[ROOT].note == "See [removed], day 3"
    assert [change.kind for change in since(project, 6).changes] == ["Renamed"]


def test_a_removed_sample_is_named_nowhere_in_the_file(project, tmp_path):
    sample = project.datasets["sample"]
    donors = replace(sample.column("donor"), values=("MRN 4471", "MRN 44712"))
    sources = ("/runs/MRN 4471/outs", "/runs/MRN 44712/outs")
    project = project.with_dataset(replace(sample, columns={"donor": donors}, sources=sources))
    project = did(project, "Note on MRN 4471 and MRN 44712", edits.set_note, ROOT, "MRN 4471?")
    project = did(project, "Remove", edits.remove_sample, "sample", "MRN 4471")
    held = saved(project, tmp_path / "after.hier")
    assert held.count(b"MRN 4471") == held.count(b"MRN 44712") == 3


def test_removed_cells_leave_no_share_in_their_datasets_averages(project):
    after = remove_cells(remove_sample(project, "fine", "Donor 1"), {"fine": np.arange(5)})
    rest = after.datasets["fine"]
    alone = summarise(rest.counts, rest.labels().codes, 0, SILENT)
    assert np.allclose(after.embeddings["fine"].summary.means, alone.means)


def test_a_name_that_is_also_a_word_of_a_type_stays(project):
    project = project.with_dataset(replace(project.datasets["sample"], name="CD4"))
    after = did(project, "Remove", edits.remove_dataset, "CD4")
    assert [n.name for n in after.tree.nodes] == [n.name for n in project.tree.nodes]


def test_a_history_that_does_not_fit_the_tree_is_refused(project):
    lymphoid, t_cell = node(project, "Lymphoid"), node(project, "T cell")
    project = did(project, "Move", edits.move, [t_cell], ROOT)
    with pytest.raises(UserError, match="does not lead back"):
        version_of(edits.move(project, [lymphoid], t_cell), 1)
