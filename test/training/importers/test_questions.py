import json
import math

import pytest

from m2t_ros.errors import InputError
from m2t_ros.training.importers.questions import ImportedQuestion, read_questions

SCANREFER_ROWS = [
    {"scene_id": "s", "object_id": "4", "object_name": "trash_can", "ann_id": str(index), "description": text}
    for index, text in enumerate(["a blue bin.", "it is by the door."])
]


@pytest.fixture
def read_data(tmp_path):
    def write_and_read(data, name="set.json", **flags):
        (tmp_path / name).write_text(json.dumps(data))
        return read_questions(tmp_path / name, **flags)

    return write_and_read


def test_vlm3r_boilerplate_is_removed_and_options_are_kept(read_data):
    def make_row(question, answer):
        prompt = f"<image>\nThese are frames of a video.\n{question}"
        turns = [{"from": "human", "value": prompt}, {"from": "gpt", "value": answer}]
        return {"scene_name": "s", "question_type": "kind", "conversations": turns}

    letter = "Answer with the option's letter from the given choices directly."
    rows = [
        make_row("How big is it?\nIn all.\nPlease answer the question using a single word or phrase.", "3.5"),
        make_row(f"Which side?\nOptions:\nA. left\nB. right\n{letter}", "B"),
    ]
    assert read_data(rows) == [
        ImportedQuestion("s", "answer", "How big is it?\nIn all.", ("3.5",), question_type="kind"),
        ImportedQuestion("s", "answer", "Which side?", ("B",), ("A. left", "B. right"), question_type="kind"),
    ]


def test_scanqa_answers_are_optional(read_data):
    row = {"scene_id": "s", "question": "What is on the desk?", "question_id": "val-0"}
    assert read_data([row | {"answers": ["lamp", "a lamp"], "object_ids": [8]}, row]) == [
        ImportedQuestion("s", "answer", "What is on the desk?", ("lamp", "a lamp"), object_ids=(8,)),
        ImportedQuestion("s", "answer", "What is on the desk?", ()),
    ]


def test_either_sqa3d_file_loads_the_pair(read_data, tmp_path):
    questions = [
        {"scene_id": "s", "question_id": question_id, "question": f"Q{question_id}?", "situation": "I sit."}
        for question_id in (1, 2)
    ]
    with pytest.raises(InputError, match=r"v1_sqa_annotations_val\.json: No such file"):
        read_data({"questions": questions}, "v1_questions_val.json")
    pose = {"position": {"x": 1, "y": 2, "z": 0}, "rotation": {"_x": 0, "_y": 0, "_z": 0.5**0.5, "_w": 0.5**0.5}}
    annotations = [
        pose | {"question_id": question_id, "answers": [{"answer": f"A{question_id}"}]} for question_id in (2, 1)
    ]
    imported = read_data({"annotations": annotations}, "v1_sqa_annotations_val.json")
    assert imported == read_questions(tmp_path / "v1_questions_val.json")
    assert [(row.question, row.answers) for row in imported] == [("Q1?", ("A1",)), ("Q2?", ("A2",))]
    assert imported[0].pose == pytest.approx((1, 2, -math.pi / 2))


def test_grounding_rows_have_any_number_of_object_ids(read_data):
    assert read_data(SCANREFER_ROWS)[0] == ImportedQuestion("s", "ground", "a blue bin.", (), object_ids=(4,))
    rows = [{"scene_id": "s", "description": "bins", "object_ids": ids, "eval_type": "mt"} for ids in ([], [1, 2])]
    assert [(row.object_ids, row.question_type) for row in read_data(rows)] == [((), "mt"), ((1, 2), "mt")]


def test_scan2cap_groups_descriptions_by_object(read_data):
    texts = ("a blue bin.", "it is by the door.")
    expected = [ImportedQuestion("s", "caption", "Describe the trash can.", texts, object_ids=(4,))]
    assert read_data(SCANREFER_ROWS, captions=True) == expected
    assert read_data({"s": {"4": {row["ann_id"]: row for row in SCANREFER_ROWS}}}) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_jsonl_accepts_common_encodings_and_blank_lines(read_data, tmp_path, encoding):
    (tmp_path / "set.jsonl").write_text("\r\n\r\n".join(map(json.dumps, SCANREFER_ROWS)) + "\r\n", encoding)
    assert read_questions(tmp_path / "set.jsonl") == read_data(SCANREFER_ROWS)


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        ([{"scene_id": "s"}], "'question' is missing"),
        ([{"scene_id": "s", "question": "Q?", "answers": "lamp"}], "must be a list"),
        ({"objects": []}, "as questions of VLM-3R"),
        (7, "as questions of VLM-3R"),
    ],
)
def test_unsupported_content_raises_input_error(read_data, data, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_data(data)
