from pathlib import Path

import numpy as np

from m2t_ros.taxonomy.vocabulary import Vocabulary, load_taxonomy


def test_families_and_part_labels_are_detected_categories():
    vocabulary = Vocabulary()
    assert len(set(vocabulary.prompts)) == len(vocabulary.prompts)
    for category in vocabulary.categories:
        assert {category.family, *category.part_labels} <= vocabulary.index_by_name.keys()
        assert category.size_m is None or category.size_m[0] >= category.size_m[1]


def test_nouns_are_unique_and_relations_refer_to_them():
    nouns = [noun for category in load_taxonomy() for noun in category.nouns]
    assert len(set(nouns)) == len(nouns)
    for category in load_taxonomy():
        assert {*category.hypernyms, *category.similar_nouns} <= set(nouns)


def test_categories_and_prompts_keep_their_order():
    """Stored keyframes hold scores by category index. prompts.txt was written by release 0.1.0."""
    expected = Path(__file__).with_name("prompts.txt").read_text().splitlines()
    assert [", ".join((category.name, *category.extra_prompts)) for category in Vocabulary().categories] == expected


def test_extra_labels_are_normalized_and_deduplicated():
    extended = Vocabulary(["Charging_Dock", " charging  dock", "", "Chair"])
    assert extended.object_names == (*Vocabulary().object_names, "charging dock")


def test_an_extra_label_is_split_from_the_category_that_had_it_as_a_prompt():
    vocabulary = Vocabulary(["couch"])
    couch_index = vocabulary.index_by_name["couch"]
    sofa_index = vocabulary.index_by_name["sofa"]
    scores = vocabulary.reduce_to_categories(np.array([float(prompt == "couch") for prompt in vocabulary.prompts]))
    assert (scores[couch_index], scores[sofa_index]) == (1, 0)
    assert vocabulary.family_indices[couch_index] == sofa_index


def test_every_yaml_key_is_read():
    vocabulary = Vocabulary()
    sideboard = vocabulary.categories[vocabulary.index_by_name["sideboard"]]
    assert list(sideboard.size_m) == [1.5, 0.45, 0.65]
    assert sideboard.size_spread == 1.5
    assert sideboard.support == "floor"
    assert sideboard.family == "cabinet"
    assert list(sideboard.extra_prompts) == ["tv stand"]
    assert sideboard.is_built_in is True
    assert list(vocabulary.categories[vocabulary.index_by_name["printer"]].part_labels) == ["paper"]
    assert vocabulary.categories[vocabulary.index_by_name["wall"]].role == "structure"
