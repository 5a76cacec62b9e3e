"""Groups objects into display layers, and selects those that a picture shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from m2t_ros.cogmap.model import CogMap, FloorPlan, MapObject
from m2t_ros.geometry.pose import Array
from m2t_ros.reasoning.lexicon.nouns import LexicalRelation, get_lexical_relation

Layer = Literal["furniture", "small", "ceiling", "outside"]

MIN_FURNITURE_DIAGONAL_M = 0.75
MIN_CEILING_OBJECT_HEIGHT_M = 1.9  # of its bottom, above the floor
OUTSIDE_MARGIN_M = 0.5  # from the nearest room, so that windows and doors count as inside
MAX_SPARSE_OBJECT_COUNT = 25  # up to this number, small objects are shown by default
ROOM_MASK_SIZE_PX = 1000


@dataclass(frozen=True)
class ObjectFilter:
    """Furniture and named objects always pass, unless `labels` or `min_confidence` excludes them."""

    extra_layers: Collection[Layer] = ()  # shown in addition to the default layers
    labels: Sequence[str] = ()  # if given, only these labels or categories are shown, from any layer
    min_confidence: float = 0.0

    def select_objects(self, cogmap: CogMap) -> list[MapObject]:
        """Return the objects that pass the filter, in the order of `get_display_priority`."""
        if self.labels:
            labels = {label for label in {map_object.label for map_object in cogmap.objects} if self._has_label(label)}
            objects = [map_object for map_object in cogmap.objects if map_object.label in labels]
        else:
            layers = classify_objects(cogmap)
            visible_layers = {*get_default_layers(layers), *self.extra_layers}
            objects = [map_object for map_object, layer in layers.items() if layer in visible_layers]
        objects = [map_object for map_object in objects if map_object.confidence >= self.min_confidence]
        return sorted(objects, key=get_display_priority, reverse=True)

    def _has_label(self, label: str) -> bool:
        return any(get_lexical_relation(noun, label) >= LexicalRelation.HYPONYM for noun in self.labels)


def get_display_priority(map_object: MapObject) -> tuple[bool, float]:
    """Return a sort key that is highest for named objects, and then for large and confident ones."""
    return bool(map_object.name), float(np.linalg.norm(map_object.box.size)) * map_object.confidence


def classify_objects(cogmap: CogMap) -> dict[MapObject, Layer]:
    """Return the layer of each object. Named objects count as furniture, as do all in a map without a scale."""
    centers = np.reshape([map_object.box.center for map_object in cogmap.objects], (-1, 3))
    outside_mask = find_outside_points(cogmap.floor, centers)
    floor_z = cogmap.floor.height_m
    layers: dict[MapObject, Layer] = {}
    for map_object, is_outside in zip(cogmap.objects, outside_mask, strict=True):
        if map_object.name or not cogmap.sources.is_metric:
            layers[map_object] = "furniture"
        elif is_outside:
            layers[map_object] = "outside"
        elif floor_z is not None and map_object.box.bounds[0][2] - floor_z > MIN_CEILING_OBJECT_HEIGHT_M:
            layers[map_object] = "ceiling"
        elif np.linalg.norm(map_object.box.size) < MIN_FURNITURE_DIAGONAL_M:
            layers[map_object] = "small"
        else:
            layers[map_object] = "furniture"
    return layers


def get_default_layers(layers: dict[MapObject, Layer]) -> list[Layer]:
    """Return the layers to show by default: furniture, and small objects if the map is sparse or has nothing else."""
    object_layers = list(layers.values())
    furniture_count = object_layers.count("furniture")
    is_sparse = furniture_count + object_layers.count("small") <= MAX_SPARSE_OBJECT_COUNT
    return ["furniture", "small"] if is_sparse or not furniture_count else ["furniture"]


def find_outside_points(floor: FloorPlan, points: Array) -> Array:
    """Return a mask of the `points` that are over OUTSIDE_MARGIN_M from every room. Without rooms, there are none."""
    outlines = [region.outline for region in floor.regions if len(region.outline) > 2]
    if not outlines:
        return np.zeros(len(points), bool)
    vertices = np.vstack(outlines)
    origin = vertices.min(axis=0) - 2 * OUTSIDE_MARGIN_M
    cell_size_m = (np.ptp(vertices, axis=0).max() + 4 * OUTSIDE_MARGIN_M) / ROOM_MASK_SIZE_PX
    outside_mask = np.ones((ROOM_MASK_SIZE_PX, ROOM_MASK_SIZE_PX), np.uint8)
    for outline in outlines:
        cv2.fillPoly(outside_mask, [((outline - origin) / cell_size_m).astype(np.int32)], 0)
    room_distances_m = cv2.distanceTransform(outside_mask, cv2.DIST_L2, 3) * cell_size_m
    columns, rows = np.clip((points[:, :2] - origin) / cell_size_m, 0, ROOM_MASK_SIZE_PX - 1).astype(int).T
    return np.asarray(room_distances_m[rows, columns] > OUTSIDE_MARGIN_M)
