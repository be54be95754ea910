from dataclasses import replace

import numpy as np
import pytest

from hierapp.io import bundle
from hierapp.io.bundle.database import FORMAT_VERSION
from hierapp.model.tree import Label
from tests.io.make_files import BUNDLES
from tests.simulated import annotating, lineage, truth


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_project_of_every_format_opens_whole_and_still_annotates(version):
    project = bundle.load(BUNDLES / f"format-{version}.hier")
    assert [each.counts.take().shape for each in project.datasets.values()] == [(75, 100)] * 3
    assert lineage(project, "γδ T") == lineage(project, "CD4 T") == ["Lymphoid"]
    assert [event.what for event in project.history] == ["Add γδ T"]
    assert project.layouts.keys() == project.embeddings.keys() == project.datasets.keys()
    again = annotating(replace(project, annotations={}), project.datasets["Sample"])
    right = [project.tree.node_of[Label("Study 3", kind)] for kind in truth(project, "Sample")]
    for annotated in (project, again):
        assert np.mean(annotated.cell_nodes("Sample") == right) > 0.9
