"""A self-contained HTML page that shows a map and answers about it. It contacts only the server of a served page."""

import json
import math
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from io import BytesIO
from string import Template
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from m2t_ros.cogmap.edits import list_edits
from m2t_ros.cogmap.imagery import ImageryProvider, PointCloud
from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.answer import Answer, Pose2D
from m2t_ros.reasoning.spatial.scene_index import SceneIndex
from m2t_ros.viewer.annotation import format_caption, get_label_color_uint8
from m2t_ros.viewer.layers import classify_objects, find_outside_points, get_default_layers

GENERATOR_TAG = b'<meta name="generator" content="m2t view">'
SCRIPT_FILENAMES = ("camera.js", "cloud.js", "scene.js", "editing.js", "page.js")
THUMBNAIL_SIZE_PX = (400, 300)
MIN_CROP_SIZE_PX = 96
CROP_EXPANSION_FACTOR = 1.3
SPACING_NEIGHBOR_RANK = 9  # points are drawn as large as the distance to this neighbour, which closes surfaces
SPACING_SAMPLE_COUNT = 200
IMAGERY_TIMEOUT_S = 3600.0


@dataclass(frozen=True)
class AnsweredQuestion:
    question: str
    answer: Answer


def render_page(
    cogmap: CogMap,
    imagery: ImageryProvider | None,
    title: str,
    answered_questions: Sequence[AnsweredQuestion] = (),
    pose: Pose2D | None = None,
    *,
    is_served: bool = False,
) -> bytes:
    """Return the page as UTF-8. With `imagery`, it includes the point cloud and a thumbnail of each object.

    With `is_served`, it also has a question box and editing controls, which use the actions "ask" and "edit".
    """
    floor = cogmap.floor
    content = editable_content_to_json(cogmap) | {
        "isServed": is_served,
        "warnings": [warning.message for warning in cogmap.warnings],
        "defaultLayers": get_default_layers(classify_objects(cogmap)),
        "title": title,
        "unit": "m" if cogmap.sources.is_metric else "",
        "area": floor.area_m2,
        "exploredFraction": floor.explored_fraction,
        "floorZ": SceneIndex(cogmap).floor_z,
        "rooms": [{"name": room.name, "outline": _to_rounded_list(room.outline)} for room in floor.regions],
        "walls": _to_rounded_list(floor.walls),
        "trajectory": _to_rounded_list(cogmap.trajectory[:, 1:]),
        "pose": pose,
        "cloud": _cloud_to_json(imagery.get_point_cloud(IMAGERY_TIMEOUT_S), floor) if imagery else None,
        "thumbnails": {
            map_object.id: imagery and _render_thumbnail(map_object, imagery) for map_object in cogmap.objects
        },
        "answers": [answer_to_json(entry.question, entry.answer) for entry in answered_questions],
    }
    script = "".join(map(_read_asset, SCRIPT_FILENAMES))
    page = Template(_read_asset("page.html")).substitute(
        generator_tag=GENERATOR_TAG.decode(),
        style=_read_asset("page.css"),
        script=script,
        connect_source="'self'" if is_served else "'none'",
        script_hash=_encode_base64(sha256(script.encode()).digest()),
        content=json.dumps(content).replace("<", "\\u003c"),  # a label must not close the <script> element
    )
    return page.encode()


def editable_content_to_json(cogmap: CogMap) -> dict[str, Any]:
    """Return the part of the page's content that an edit can change."""
    layers = classify_objects(cogmap)
    return {
        "objects": [_object_to_json(map_object) | {"layer": layer} for map_object, layer in layers.items()],
        "places": [{"name": place.name, "position": [place.x, place.y]} for place in cogmap.places],
        "edits": list_edits(cogmap),
    }


def _read_asset(filename: str) -> str:
    return files(__package__).joinpath(filename).read_text("utf-8")


def _to_rounded_list(values: Array) -> Any:
    return np.round(np.asarray(values, float), 3).tolist()


def _object_to_json(map_object: MapObject) -> dict[str, Any]:
    return {
        "id": map_object.id,
        "label": map_object.label,
        "name": map_object.name,
        "caption": format_caption(map_object),
        "color": "#" + bytes(get_label_color_uint8(map_object)).hex(),
        "center": _to_rounded_list(map_object.box.center),
        "size": _to_rounded_list(map_object.box.size),
        "corners": _to_rounded_list(map_object.box.corners),
        "confidence": map_object.confidence,
    }


def answer_to_json(question: str, answer: Answer) -> dict[str, Any]:
    """Return `answer` for the page, with its objects, because a search can find some that are not in the map."""
    objects = [
        _object_to_json(map_object) | {"strength": strength}
        for map_object, strength in zip(answer.objects, answer.highlight_strengths, strict=True)
    ]
    return answer.to_json() | {"question": question, "objects": objects}


def _cloud_to_json(cloud: PointCloud, floor: FloorPlan) -> dict[str, Any] | None:
    """Quantise each coordinate to a 16-bit fraction of `span`, measured from `origin`.

    The first `insideCount` points are inside the rooms of `floor`.
    """
    if not len(cloud.points):
        return None
    outside_mask = find_outside_points(floor, cloud.points)
    order = np.argsort(outside_mask, kind="stable")
    origin = cloud.points.min(axis=0).astype(float)
    span = float(np.ptp(cloud.points, axis=0).max()) + 1e-3
    quantized_points = np.round((cloud.points - origin) / span * 65535).astype("<u2")
    sample_points = cloud.points[:: len(cloud.points) // SPACING_SAMPLE_COUNT + 1]
    neighbor_distances, _ = KDTree(cloud.points).query(sample_points, k=[SPACING_NEIGHBOR_RANK])
    return {
        "origin": origin.tolist(),
        "span": span,
        "spacing": float(np.median(neighbor_distances.clip(0, 1))),
        "points": _encode_base64(quantized_points[order].tobytes()),
        "colors": _encode_base64(cloud.colors[order].tobytes()),
        "insideCount": int(np.count_nonzero(~outside_mask)),
    }


def _render_thumbnail(map_object: MapObject, imagery: ImageryProvider) -> str | None:
    """Return a data URL of the object's outlined crop from its best keyframe, or None if no keyframe shows it."""
    snapshots = imagery.get_snapshots([map_object], IMAGERY_TIMEOUT_S)
    if not snapshots:
        return None
    image = Image.fromarray(snapshots[0].image)
    box = np.reshape(snapshots[0].boxes[map_object.id], (2, 2))
    min_scale = MIN_CROP_SIZE_PX / min(THUMBNAIL_SIZE_PX)
    scale = max(*(CROP_EXPANSION_FACTOR * np.ptp(box, axis=0) / THUMBNAIL_SIZE_PX), min_scale)
    crop_size = np.minimum(np.multiply(THUMBNAIL_SIZE_PX, scale), image.size)
    crop_origin = np.clip(box.mean(axis=0) - crop_size / 2, 0, image.size - crop_size)
    left, top = crop_origin.tolist()
    right, bottom = np.minimum(crop_origin + crop_size, image.size).tolist()
    thumbnail_size = math.ceil(crop_size[0] / scale), math.ceil(crop_size[1] / scale)
    thumbnail = image.resize(thumbnail_size, box=(left, top, right, bottom))
    ImageDraw.Draw(thumbnail).rectangle(((box - crop_origin) / scale).ravel().tolist(), outline="gold", width=3)
    buffer = BytesIO()
    thumbnail.save(buffer, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{_encode_base64(buffer.getvalue())}"


def _encode_base64(data: bytes) -> str:
    return b64encode(data).decode()
