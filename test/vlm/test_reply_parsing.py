import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2t_ros.vlm.reply_parsing import extract_answer_text, extract_number, extract_option_letter

DIRECTION_OPTIONS = ["A. left", "B. front-left", "C. back"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("<think>left or back</think><answer>front-left</answer>", "B"),
        ("<answer>behind", "C"),
        ("Answer: C", "C"),
        ("(B)", "B"),
        ("The answer is A, I think.", "A"),
        ("A chair is to the front left of it.", "B"),
        ("<think>It is left", None),
        ("D", None),
    ],
)
def test_option_letter_is_extracted_from_each_reply_format(reply, letter):
    assert extract_option_letter(extract_answer_text(reply), DIRECTION_OPTIONS) == letter


@pytest.mark.parametrize(
    ("text", "unit", "number"),
    [
        ("There are four chairs", "", 4),
        ("about 1.5 meters", "cm", 150),
        ("It is 2 by 3. The answer is: 6", "m²", 6),
        ("120cm", "m", 1.2),
        ("1,200", "mm", 1200),
        ("26.4 m²", "m²", 26.4),
        ("no idea", "m", None),
    ],
)
def test_number_is_converted_to_the_requested_unit(text, unit, number):
    assert extract_number(extract_answer_text(text), unit) == pytest.approx(number)


@given(st.text(max_size=60))
def test_arbitrary_reply_is_parsed_without_an_error(reply):
    assert extract_option_letter(extract_answer_text(reply), DIRECTION_OPTIONS) in (None, "A", "B", "C")
    assert (extract_number(reply, "m") or 0) >= 0
