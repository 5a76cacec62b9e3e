"""Asks a benchmark's questions as a user would. No ground truth is passed on, except the position to caption."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from m2t_ros.cogmap.imagery import ImageryProvider
from m2t_ros.errors import ModelError
from m2t_ros.evaluation.grounding_metrics import compute_iou_matrix
from m2t_ros.evaluation.scenes import GroundTruthScenes
from m2t_ros.evaluation.scoring import Prediction
from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.answer import Answer, Status, make_refusal
from m2t_ros.reasoning.config import DEFAULT_REQUEST_SETTINGS, RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.importers.questions import ImportedQuestion
from m2t_ros.vlm.assistant import VLM_FAILURE_MESSAGE, Assistant

BATCH_SIZE = 32
MIN_MATCH_CONFIDENCE = 0.5  # for descriptions that may refer to any number of objects

OpenedScene = tuple[Reasoner, ImageryProvider | None]


@dataclass(frozen=True)
class BenchmarkRunner:
    assistant: Assistant
    open_scene: Callable[[str], OpenedScene | None]  # returns None if the scene could not be mapped
    truth: GroundTruthScenes
    mode: str
    timeout_s: float
    settings: RequestSettings = DEFAULT_REQUEST_SETTINGS

    def ask_questions(self, rows: Sequence[ImportedQuestion]) -> Iterator[Answer]:
        """Yield one answer for each row. Sort `rows` by scene, so that each scene is opened once.

        Raises ModelError if a question fails or times out, because a score must not depend on either.
        """
        batch: list[Request | Answer] = []
        for scene_name, scene_rows in groupby(rows, lambda row: row.scene):
            scene = self.open_scene(scene_name)
            for row in scene_rows:
                batch.append(self._prepare_request(self.truth.transform_pose(row), scene))
                if len(batch) == BATCH_SIZE:
                    yield from self._answer_batch(batch)
                    batch = []
            if scene and scene[1]:  # a batch must not keep the keyframes and networks of several scenes in memory
                yield from self._answer_batch(batch)
                batch = []
        yield from self._answer_batch(batch)

    def _answer_batch(self, batch: Sequence[Request | Answer]) -> list[Answer]:
        answers = self.assistant.ask_batch(batch)
        for answer in answers:
            if answer.status is Status.VLM_UNAVAILABLE or VLM_FAILURE_MESSAGE in answer.answer:
                raise ModelError(f"{answer.answer} With --mode geometry, no VLM is needed.")
            if answer.status is Status.TIMEOUT:
                raise ModelError(f"{answer.answer} Increase --timeout.")
            if answer.status is Status.FAILED:
                raise ModelError(answer.answer)
        return answers

    def _prepare_request(self, row: ImportedQuestion, scene: OpenedScene | None) -> Request | Answer:
        """Return the request for `row`, or its answer if it needs no assistant."""
        if not scene:
            return make_refusal(Status.NO_MAP, "The scene could not be mapped.")
        reasoner, imagery = scene
        if row.task == "ground":
            return reasoner.find(row.question, row.pose, self.timeout_s, self.settings)
        if row.task == "caption":  # a question cannot name an object id, so it is asked from the object's position
            objects = reasoner.cogmap.objects
            true_boxes = self.truth.get_boxes(row.scene, row.object_ids)
            ious = compute_iou_matrix([map_object.box for map_object in objects], true_boxes)
            if not ious.any():
                return make_refusal(Status.NOT_FOUND, "The map has no object there.")
            target = objects[int(np.argmax(ious))]
            x, y, _ = target.box.center.tolist()
            row = replace(row, question=f"Describe the nearest {target.label}.", pose=(x, y, 0.0))
        return Request(reasoner, imagery, row.question, row.options, row.pose, self.timeout_s, self.mode, self.settings)


def to_prediction(row: ImportedQuestion, answer: Answer) -> Prediction:
    """Return the text and boxes of `answer` that the benchmark scores."""
    if answer.status is not Status.OK:
        return Prediction()
    if row.task == "ground" and row.question_type:
        ranking = zip(answer.objects, answer.confidences, strict=True)
        boxes = [map_object.box for map_object, confidence in ranking if confidence >= MIN_MATCH_CONFIDENCE]
        return Prediction(answer.answer, boxes)
    return Prediction(answer.answer, [map_object.box for map_object in answer.objects[:1]])
