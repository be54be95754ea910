from hierapp.model.tree import ROOT, Label, Node, Tree
from hierapp.science.matching.names import named


def test_a_family_is_not_named_after_a_dataset():
    mono, wide, narrow = Label("a", "Mono"), Label("b", "DC"), Label("a", "DC")
    tree = Tree().with_nodes(
        Node(1, "", ROOT),
        Node(2, "", 1, labels=(mono,)),
        Node(3, "", 1, labels=(wide,)),
        Node(4, "", 3, labels=(narrow,)),
    )
    tree = named(tree, {mono: 9, wide: 5, narrow: 2})
    assert [tree[node].name for node in (1, 3, 4)] == ["Mono / DC", "DC (b)", "DC"]
