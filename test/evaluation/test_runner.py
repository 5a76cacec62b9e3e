import pytest

from m2t_ros.cogmap.model import CogMap
from m2t_ros.errors import ModelError
from m2t_ros.evaluation.runner import BATCH_SIZE, BenchmarkRunner
from m2t_ros.evaluation.scenes import GroundTruthScenes
from m2t_ros.reasoning.answer import Status, make_refusal
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.importers.questions import ImportedQuestion

ROWS = [
    ImportedQuestion(scene, "answer", f"{scene}{index}", ("1",)) for scene in "ab" for index in range(BATCH_SIZE - 2)
]


class EchoAssistant:
    def __init__(self, status=Status.OK):
        self.status = status
        self.batch_sizes = []

    def ask_batch(self, requests):
        self.batch_sizes += [len(requests)] if requests else []
        return [make_refusal(self.status, request.question) for request in requests]


def run_benchmark(assistant, imagery=None):
    runner = BenchmarkRunner(
        assistant, lambda _: (Reasoner(CogMap()), imagery), GroundTruthScenes([], False), "vlm", 1.0
    )
    return [answer.answer for answer in runner.ask_questions(ROWS)]


@pytest.mark.parametrize(
    ("imagery", "batch_sizes"), [(None, [BATCH_SIZE, BATCH_SIZE - 4]), (object(), [BATCH_SIZE - 2, BATCH_SIZE - 2])]
)
def test_only_scenes_without_keyframes_share_a_batch(imagery, batch_sizes):
    assistant = EchoAssistant()
    assert run_benchmark(assistant, imagery) == [row.question for row in ROWS]
    assert assistant.batch_sizes == batch_sizes


@pytest.mark.parametrize(("status", "message"), [(Status.TIMEOUT, "--timeout"), (Status.FAILED, "a0")])
def test_timeout_or_failure_aborts_the_run(status, message):
    with pytest.raises(ModelError, match=message):
        run_benchmark(EchoAssistant(status))
