from dataclasses import replace

import numpy as np
import pytest

from hierapp.jobs.annotate import annotate
from hierapp.jobs.example import ADDED_TYPE, CELLS, FINE, LATER, SAMPLE, UNSEEN_TYPE
from hierapp.jobs.extend import extend
from hierapp.model import edits
from hierapp.model.settings import AnnotateSettings, Settings
from hierapp.model.tree import ROOT, Label
from hierapp.science.simulation import BLOOD, Tissue
from tests.simulated import (
    FEW,
    SMALL,
    built_from,
    called,
    lineage,
    node,
    truth,
    without_counts,
)


def extended_by(project, dataset):
    return extend(project.with_dataset(dataset), [dataset.name], Settings())


@pytest.mark.parametrize("prepared", [lambda project: project, without_counts])
def test_known_types_are_joined_and_a_new_one_is_added(built, prepared):
    grown = extend(prepared(built), [LATER], Settings())
    for kind in CELLS:
        assert grown.tree.node_of[Label(LATER, kind)] == built.tree.node_of[Label(FINE, kind)]
    assert grown.tree[node(grown, ADDED_TYPE)].labels == (Label(LATER, ADDED_TYPE),)
    assert lineage(grown, ADDED_TYPE) == []
    assert all(grown.tree[old.id].name == old.name for old in built.tree.nodes)


def test_surgery_moves_nothing_though_the_batches_share_names(built):
    assert (
        built.datasets[LATER].column("donor").values == built.datasets[FINE].column("donor").values
    )
    weights = {name: weight.copy() for name, weight in built.reference.weights.items()}
    latent = built.embeddings[FINE].latent.copy()
    grown = extend(built, [LATER], Settings())
    assert all(np.array_equal(grown.reference.weights[name], weights[name]) for name in weights)
    assert np.array_equal(grown.embeddings[FINE].latent, latent)
    for kind in CELLS:
        old, new = (grown.embeddings[n].latent[truth(grown, n) == kind] for n in (FINE, LATER))
        spread = np.linalg.norm(old.std(axis=0))
        assert np.linalg.norm(old.mean(axis=0) - new.mean(axis=0)) < spread / 2


def test_a_coarser_dataset_inserts_parents_and_a_finer_one_splits():
    start = built_from(SMALL.sample("middle", FEW, label_depth=2))
    coarser = extended_by(start, SMALL.sample("coarse", FEW, label_depth=1))
    finer = extended_by(coarser, SMALL.sample("fine", FEW, label_depth=3))
    assert lineage(coarser, "NK cell") == ["Lymphoid"]
    assert lineage(finer, "Memory B") == ["Lymphoid", "B cell"]


def test_a_curated_edge_is_fixed():
    start = built_from(SMALL.sample("middle", FEW, label_depth=2))
    start = edits.move(start, [node(start, "NK cell")], node(start, "Monocyte"))
    grown = extended_by(start, SMALL.sample("coarse", FEW, label_depth=1))
    assert grown.tree[node(grown, "NK cell")].parent == node(start, "Monocyte")


def test_a_new_type_goes_beside_its_relatives():
    tissue = Tissue((*BLOOD, ("Myeloid", "Macrophage")), n_genes=500)
    start = built_from(tissue.sample("first", FEW, label_depth=2))
    grown = extended_by(start, tissue.sample("second", FEW | {"Macrophage": 40}, label_depth=2))
    parent = grown.tree[node(grown, "Macrophage")].parent
    assert parent != ROOT
    assert not grown.tree[parent].labels
    assert node(grown, "Monocyte") in grown.tree.subtree(parent)
    assert node(grown, "T cell") not in grown.tree.subtree(parent)


def test_two_unrelated_new_types_do_not_nest(annotated):
    cells = {SAMPLE: edits.novel_cells(annotated, SAMPLE, 0)}
    grown = extend(edits.name_types(annotated, [(UNSEEN_TYPE, cells)], ROOT), [LATER], Settings())
    assert lineage(grown, ADDED_TYPE) == []
    again = annotate(grown, [SAMPLE], AnnotateSettings())
    assert set(called(again, SAMPLE)[cells[SAMPLE]]) == {UNSEEN_TYPE}


def test_a_sample_that_lent_a_type_still_brings_its_own_labels(built):
    sample = annotate(built, [LATER], AnnotateSettings())
    lent = edits.name_types(sample, [("Odd", {LATER: edits.novel_cells(sample, LATER, 0)})], ROOT)
    assert set(extend(lent, [LATER], Settings()).labels[LATER].values) >= {*CELLS, "Odd"}


def test_choosing_another_label_column_replaces_a_datasets_labels(built):
    changed = built.with_dataset(replace(built.datasets[FINE], split_column="donor"))
    labels = {label.text for label in extend(changed, [FINE], Settings()).tree.node_of}
    assert "CD4 T (Donor 1)" in labels
    assert "CD4 T" not in labels
