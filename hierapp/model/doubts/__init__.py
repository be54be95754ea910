"""What in a project most needs a person's eye."""

from __future__ import annotations

from hierapp.model import edits
from hierapp.model.doubts.cells import mislabelled, novel_groups, small_types
from hierapp.model.doubts.conflicts import conflict_key, conflicts
from hierapp.model.doubts.disagreement import disagreements
from hierapp.model.doubts.doubt import Doubt, Kind
from hierapp.model.doubts.edges import against_ontology, doubtful_edges
from hierapp.model.doubts.names import overruled_names
from hierapp.model.ontology import Ontology
from hierapp.model.project import Project

__all__ = ["Doubt", "Kind", "doubts", "let_stand"]


def doubts(project: Project, ontology: Ontology) -> list[Doubt]:
    tree, names = project.tree, list(overruled_names(project))
    # A type that is alone below its namesake needs only one row.
    pairs = {frozenset((doubt.node, doubt.remedy)) for doubt in names}
    found = (
        *names,
        *(
            doubt
            for doubt in doubtful_edges(project)
            if doubt.kind != Kind.ONLY_CHILD or {doubt.node, doubt.remedy} not in pairs
        ),
        *conflicts(tree),
        *small_types(project),
        *mislabelled(project),
        *novel_groups(project),
        *disagreements(project),
        *against_ontology(tree, ontology),
    )
    standing = (doubt for doubt in found if doubt.key not in tree[doubt.node].dismissed)
    return sorted(standing, key=lambda doubt: -doubt.weight)


def let_stand(project: Project, doubt: Doubt) -> Project:
    if doubt.kind in (Kind.MISPLACED, Kind.WEAK_EDGE, Kind.ONLY_CHILD):
        project = edits.accept(project, [doubt.node])
    keys = map(conflict_key, doubt.labels) if doubt.kind == Kind.CONFLICT else [doubt.key]
    for key in keys:
        project = edits.dismiss(project, doubt.node, key)
    return project
