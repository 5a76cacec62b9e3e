import pytest

from m2t_ros.reasoning.lexicon.nouns import LexicalRelation, get_lexical_relation


@pytest.mark.parametrize(
    ("noun", "label", "expected"),
    [
        ("Trash can", "trash_can", LexicalRelation.EXACT),
        ("couches", "sofa", LexicalRelation.SYNONYM),
        ("column", "pillar", LexicalRelation.SYNONYM),
        ("furniture", "armchair", LexicalRelation.HYPONYM),
        ("office chair", "chair", LexicalRelation.HYPERNYM),
        ("desk", "table", LexicalRelation.SIMILAR),
        ("table", "desk", LexicalRelation.SIMILAR),
        ("door handle", "door", LexicalRelation.HOLONYM),
        ("paper", "toilet paper", LexicalRelation.UNRELATED),
    ],
)
def test_lexical_relation_of_a_label_to_a_noun(noun, label, expected):
    assert get_lexical_relation(noun, label) is expected
