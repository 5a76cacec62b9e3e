"""Counts the questions that the parser refuses and the VLM's rewriting recovers, and those it answers wrongly.

rewordings.tsv is model-written, without sight of the training set's wordings. Each question has a plain wording with
the same meaning, or "-" if it must stay refused. Set thresholds on the half `dev`, and report `test`, whose
questions are never printed.
"""

import argparse
import csv
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from m2t_ros.cli.answering import add_vlm_arguments, create_assistant
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.answer import Answer, Status
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.simulation.building import generate_room
from m2t_ros.simulation.truth import true_map
from m2t_ros.vlm.assistant import VLM_FAILURE_MESSAGE

SEEDS_BY_ROOM_TYPE = {"living room": 900000, "kitchen": 900001, "bedroom": 900002, "office": 900003}
POSE = (2.5, 3.0, 0.0)
TIMEOUT_S = 3600.0
OUTCOMES = ("recovered", "wrong", "refused")


class RewordingCase(NamedTuple):
    topic: str
    request: Request
    expected: Answer | None


def read_cases(half: str) -> list[RewordingCase]:
    reasoners = {
        room_type: Reasoner(true_map(generate_room(seed, room_type))) for room_type, seed in SEEDS_BY_ROOM_TYPE.items()
    }
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        rows = [(line, row) for line, row in enumerate(csv.DictReader(file, delimiter="\t"), 2) if row["half"] == half]
    cases = []
    for line, row in rows:
        reasoner = reasoners[row["room"]]
        expected = None if row["plain"] == "-" else reasoner.ask(row["plain"], pose=POSE)
        if expected and expected.status is not Status.OK:
            raise SystemExit(f"The plain wording in line {line} now gets {expected.status.value}.")
        request = Request(reasoner, None, row["question"], (), POSE, TIMEOUT_S)
        if request.solve_by_geometry().status is Status.NOT_UNDERSTOOD:
            cases.append(RewordingCase(row["topic"], request, expected))
    print(f"The parser refuses {len(cases)} of the {len(rows)} questions. Only those are asked.")
    return cases


def classify_outcome(answer: Answer, expected: Answer | None) -> str:
    """A yes, a count or a side can be right by luck, so the objects behind it must be the same too."""
    if answer.status is not Status.OK:
        return "refused"
    is_same = expected and answer.answer == expected.answer and set(answer.objects) == set(expected.objects)
    return "recovered" if is_same else "wrong"


def print_report(counts: dict[str, Counter[str]]) -> None:
    must_refuse = counts.pop("refuse")
    answerable = sum(counts.values(), Counter())
    print(f"{'':18}" + "".join(f"{name:>10}" for name in OUTCOMES))
    for topic, count in (counts | {"all answerable": answerable, "must stay refused": must_refuse}).items():
        print(f"{topic:18}" + "".join(f"{count[name]:10}" for name in OUTCOMES))
    recovered = answerable["recovered"]
    wrong = answerable["wrong"] + must_refuse["wrong"]
    print(f"Recovered {recovered} of {answerable.total()}. Wrong: {wrong} of the {recovered + wrong} answers given.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=("dev", "test"), default="dev")
    add_vlm_arguments(parser)
    arguments = parser.parse_args()
    cases = read_cases(arguments.half)
    with closing(create_assistant(arguments)) as assistant:
        answers = assistant.ask_batch([case.request for case in cases])
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (topic, request, expected), answer in zip(cases, answers, strict=True):
        if VLM_FAILURE_MESSAGE in answer.answer:
            raise SystemExit(answer.answer)
        result = classify_outcome(answer, expected)
        counts[topic][result] += 1
        if arguments.half == "dev":
            expected_text = expected.answer if expected else "a refusal"
            print(
                f"{result:9} {answer.confidence:.2f} {request.question} -> {answer.answer} (expected: {expected_text})"
            )
    print_report(counts)


if __name__ == "__main__":
    main()
