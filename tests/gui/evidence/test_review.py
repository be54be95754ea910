from dataclasses import replace

import pytest

from hierapp.gui.evidence.review import Review
from hierapp.model import edits
from hierapp.model.categories import Categories
from hierapp.model.tree import Label
from tests.curation import click, click_row, known_project, node, rows


@pytest.fixture
def review(qtbot, session):
    """`review(kind)` waits for the queue, opens its first row of that kind, and lists them all."""
    qtbot.addWidget(panel := Review(session))
    panel.resize(1200, 400)
    panel.show()

    def of_kind(kind):
        qtbot.waitUntil(lambda: panel.up_to_date, timeout=60_000)
        found = {at: row for at, row in enumerate(rows(panel.table)) if row["Doubt"] == kind}
        if found:
            click_row(panel.table, min(found))
        return list(found.values())

    of_kind.panel = panel
    return of_kind


def with_label_renamed(project, label, text):
    old = project.labels[label.dataset]
    labels = Categories.coded([text if v == label.text else v for v in old.values], old.codes)
    holder = project.tree[project.tree.node_of[label]]
    held = tuple(Label(label.dataset, text) if x == label else x for x in holder.labels)
    tree = project.tree.with_nodes(replace(holder, labels=held))
    return replace(project, labels={**project.labels, label.dataset: labels}, tree=tree)


@pytest.fixture
def misnamed():
    """The coarse study calls all its myeloid cells NK cells."""
    return with_label_renamed(known_project(), Label("coarse", "Myeloid"), "Natural killer cells")


def test_names_that_expression_overruled_are_listed_and_merged(session, review, press, misnamed):
    session.reset(misnamed)
    (row,) = review("Same name")
    assert row["Why"] == (
        '"NK cell" of fine and "Natural killer cells" of coarse name one type, '
        "but expression put them apart."
    )
    press(review.panel, 'Merge into "Myeloid"')
    assert session.project.tree.node_of[Label("fine", "NK cell")] == node(misnamed, "Myeloid")
    assert not review("Same name")


def test_a_namesake_can_leave_the_other_labels_of_its_type_behind(session, review, press, misnamed):
    nk, cd8 = node(misnamed, "NK cell"), node(misnamed, "CD8 T")
    joined = edits.merge(misnamed, [nk], cd8)
    unsettled = replace(joined.tree[cd8], curated=False)
    session.reset(replace(joined, tree=joined.tree.with_nodes(unsettled)))
    review("Same name")
    press(review.panel, "Move only the label")
    assert session.project.tree[cd8].labels == (Label("fine", "CD8 T"),)


def test_namesakes_that_a_person_settled_or_accepted_are_not_listed(session, review, misnamed):
    for name in ("NK cell", "Myeloid"):
        session.reset(edits.accept(misnamed, [node(misnamed, name)]))
        assert not review("Same name")
    session.reset(misnamed)
    assert review("Same name")
    click(review.panel.accept)
    assert not review("Same name")


def test_numbered_clusters_are_not_namesakes(session, review):
    project = with_label_renamed(known_project(), Label("coarse", "Myeloid"), "Cluster 1")
    session.reset(with_label_renamed(project, Label("fine", "NK cell"), "Cluster 1"))
    assert not review("Same name")
