"""Scores predictions with the metrics that are published for their benchmark."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from m2t_ros.errors import InputError
from m2t_ros.evaluation.grounding_metrics import IOU_THRESHOLDS, compute_grounding_scores, compute_iou_matrix
from m2t_ros.evaluation.scenes import GroundTruthScenes
from m2t_ros.evaluation.text_metrics import (
    compute_exact_match_scores,
    compute_ngram_scores,
    normalize_answer,
    normalize_caption,
)
from m2t_ros.evaluation.vsi import compute_vsi_scores
from m2t_ros.geometry.box import OrientedBox
from m2t_ros.geometry.pose import Array
from m2t_ros.training.importers.questions import ImportedQuestion


@dataclass(frozen=True)
class Prediction:
    """The scored part of an answer. A refusal has neither text nor boxes."""

    text: str = ""
    boxes: Sequence[OrientedBox] = ()  # of the grounded or captioned objects


def score_predictions(
    rows: Sequence[ImportedQuestion], predictions: Sequence[Prediction], truth: GroundTruthScenes
) -> dict[str, float]:
    """Return each metric multiplied by 100. All `rows` must come from one benchmark."""
    texts = [prediction.text for prediction in predictions]
    has_question_types = bool(rows[0].question_type)
    if rows[0].task == "ground":
        scores = compute_grounding_scores(_compute_ious(rows, predictions, truth), multi_target=has_question_types)
    elif rows[0].task == "caption":
        scores = _score_captions(rows, texts, _compute_ious(rows, predictions, truth))
    elif has_question_types:
        scores = compute_vsi_scores(rows, texts)
    else:
        scores = _score_free_text(rows, texts)
    return {name: 100 * value for name, value in scores.items()}


def predict_most_frequent(
    rows: Sequence[ImportedQuestion], all_rows: Sequence[ImportedQuestion], truth: GroundTruthScenes
) -> list[Prediction]:
    """Return the baseline: the most frequent answer of each question type, or the most frequent target of a scene."""
    if rows[0].task == "ground":
        target_counts: defaultdict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
        for row in all_rows:
            target_counts[row.scene][row.object_ids] += 1
        targets = {scene_name: counts.most_common(1)[0][0] for scene_name, counts in target_counts.items()}
        return [Prediction(boxes=truth.get_boxes(row.scene, targets[row.scene])) for row in rows]
    answer_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in all_rows:
        answer_counts[row.question_type].update(row.answers)
    answers = {question_type: counts.most_common(1)[0][0] for question_type, counts in answer_counts.items()}
    predictions = []
    for row in rows:
        boxes = truth.get_boxes(row.scene, row.object_ids) if row.task == "caption" else []
        predictions.append(Prediction(answers[row.question_type], boxes))
    return predictions


def _compute_ious(
    rows: Sequence[ImportedQuestion], predictions: Sequence[Prediction], truth: GroundTruthScenes
) -> list[Array]:
    return [
        compute_iou_matrix(prediction.boxes, truth.get_boxes(row.scene, row.object_ids))
        for row, prediction in zip(rows, predictions, strict=True)
    ]


def _score_free_text(rows: Sequence[ImportedQuestion], texts: Sequence[str]) -> dict[str, float]:
    normalized_texts = list(map(normalize_answer, texts))
    references = [list(map(normalize_answer, row.answers)) for row in rows]
    if not any(map(any, references)):
        raise InputError(f'The text metrics need reference answers in English, but one is "{rows[0].answers[0]}".')
    return compute_exact_match_scores(normalized_texts, references) | compute_ngram_scores(normalized_texts, references)


def _score_captions(
    rows: Sequence[ImportedQuestion], texts: Sequence[str], iou_matrices: Sequence[Array]
) -> dict[str, float]:
    """At each IoU threshold, a caption counts as empty unless its object's box exceeds the threshold."""
    references = [list(map(normalize_caption, row.answers)) for row in rows]
    scores: dict[str, float] = {}
    for min_iou in IOU_THRESHOLDS:
        captions = [
            normalize_caption(text if (ious > min_iou).any() else "")
            for text, ious in zip(texts, iou_matrices, strict=True)
        ]
        scores |= {f"{name}@{min_iou}": value for name, value in compute_ngram_scores(captions, references).items()}
    return scores
