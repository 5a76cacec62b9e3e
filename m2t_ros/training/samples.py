"""A training sample, and its row in the data set's Parquet files."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from datasets import Dataset, Features, Image, List, Value
from datasets.exceptions import DatasetGenerationError

from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.errors import InputError
from m2t_ros.geometry.pose import Array
from m2t_ros.prompting.prompt import Prompt

POINT_GRID_SIZE = 16  # points along each side of a keyframe
SNAPSHOT_SIZE_PX = 224
JPEG_QUALITY = 92
FEATURES = Features(
    room=Value("string"),
    category=Value("string"),
    prompt=Value("string"),
    reply=Value("string"),
    images=List(Image()),
    views=List(Image()),  # the separate keyframes, for the geometry encoder
    points=List(List(Value("float32"))),  # a flattened grid of 3D points for each of them
)


@dataclass(frozen=True)
class TrainingSample:
    category: str
    prompt: Prompt
    reply: str


def write_samples(path: Path, room_name: str, samples: Sequence[TrainingSample]) -> None:
    """Write `samples` to the Parquet file `path`. Raises OSError."""
    Dataset.from_list([_sample_to_row(sample, room_name) for sample in samples], FEATURES).to_parquet(path)


def load_split(dataset_directory: Path, split: str) -> Dataset | None:
    """Return the rows of `split`, or None if it has no files. Raises InputError if a file is invalid."""
    split_directory = dataset_directory / split
    files = sorted(map(str, split_directory.glob("*.parquet")))
    try:
        return Dataset.from_parquet(files, features=FEATURES) if files else None
    except (DatasetGenerationError, ValueError) as error:
        raise InputError(
            f"{split_directory} has a file that is not a complete output of m2t dataset: {error.__cause__ or error}"
        ) from error


def sample_from_row(row: dict[str, Any]) -> TrainingSample:
    """Return the training sample that a row of a data set holds."""
    snapshots = tuple(
        Snapshot(np.asarray(image), {}, np.reshape(points, (POINT_GRID_SIZE, POINT_GRID_SIZE, 3)))
        for image, points in zip(row["views"], row["points"], strict=True)
    )
    return TrainingSample(row["category"], Prompt(row["prompt"], tuple(row["images"]), snapshots), row["reply"])


def _sample_to_row(sample: TrainingSample, room_name: str) -> dict[str, Any]:
    snapshots = sample.prompt.snapshots
    size = SNAPSHOT_SIZE_PX, SNAPSHOT_SIZE_PX
    return {
        "room": room_name,
        "category": sample.category,
        "prompt": sample.prompt.text,
        "reply": sample.reply,
        "images": [_encode_image(image) for image in sample.prompt.images],
        "views": [_encode_image(PIL.Image.fromarray(snapshot.image).resize(size)) for snapshot in snapshots],
        "points": [_subsample_points(snapshot.points) for snapshot in snapshots],
    }


def _encode_image(image: PIL.Image.Image) -> dict[str, Any]:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return {"bytes": buffer.getvalue(), "path": None}


def _subsample_points(points: Array) -> list[float]:
    """Return the flattened points at the cell centres of a regular grid over the image."""
    cell_centers = np.arange(POINT_GRID_SIZE) + 0.5
    rows, columns = ((cell_centers * size / POINT_GRID_SIZE).astype(int) for size in points.shape[:2])
    return list(points[np.ix_(rows, columns)].ravel().tolist())
