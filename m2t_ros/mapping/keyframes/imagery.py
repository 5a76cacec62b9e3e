"""Serves the point cloud and the object snapshots of a map from its keyframes, without running a network."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from m2t_ros.cogmap.imagery import PointCloud, Snapshot
from m2t_ros.cogmap.model import MapObject
from m2t_ros.cogmap.store import MapFile
from m2t_ros.geometry.pose import transform_points
from m2t_ros.mapping.deadline import Deadline
from m2t_ros.mapping.keyframes.keyframe import Keyframe
from m2t_ros.mapping.keyframes.point_cloud import PointCloudBuilder
from m2t_ros.mapping.keyframes.view_selection import ObjectView, score_object_views, select_covering_views
from m2t_ros.mapping.serialization import MapSerializer

MAX_CACHED_OBJECTS = 256


class KeyframeImagery:
    """A thread-safe ImageryProvider. It calls `get_keyframes` for each request, so it follows a growing map."""

    def __init__(self, get_keyframes: Callable[[], Sequence[Keyframe]]) -> None:
        self._get_keyframes = get_keyframes
        self._lock = threading.Lock()
        self._cloud_builder = PointCloudBuilder()
        self._keyframes: Sequence[Keyframe] = ()
        self._cloud: PointCloud | None = None
        self._views_by_object: dict[MapObject, dict[Keyframe, ObjectView]] = {}

    def get_point_cloud(self, timeout_s: float) -> PointCloud:
        """Return the colour point cloud of all keyframes. Raises TimeoutError after `timeout_s`."""
        with self._lock_keyframes(timeout_s) as deadline:
            if self._cloud is None:
                self._cloud = self._cloud_builder.build_cloud(self._keyframes, deadline.raise_if_expired)
            return self._cloud

    def get_snapshots(self, objects: Sequence[MapObject], timeout_s: float) -> list[Snapshot]:
        """Return a small set of snapshots that together show `objects`. Raises TimeoutError after `timeout_s`."""
        with self._lock_keyframes(timeout_s) as deadline:
            if len(self._views_by_object) > MAX_CACHED_OBJECTS:
                self._views_by_object.clear()
            views_by_id = {}
            for map_object in objects:
                deadline.raise_if_expired()
                if map_object not in self._views_by_object:
                    self._views_by_object[map_object] = score_object_views(map_object, self._keyframes)
                views_by_id[map_object.id] = self._views_by_object[map_object]
            selected = select_covering_views(views_by_id)
        return [_create_snapshot(keyframe, views) for keyframe, views in selected.items()]

    def get_latest_snapshot(self, objects: Sequence[MapObject]) -> Snapshot | None:
        """Return the latest keyframe with those `objects` that were detected in it, or None without keyframes."""
        keyframes = self._get_keyframes()
        if not keyframes:
            return None
        latest = max(keyframes, key=lambda keyframe: keyframe.id)
        views = {}
        for map_object in objects:
            view = score_object_views(map_object, [latest]).get(latest)
            if view and view.is_detected:
                views[map_object.id] = view
        return _create_snapshot(latest, views)

    @contextmanager
    def _lock_keyframes(self, timeout_s: float) -> Iterator[Deadline]:
        """Acquire the lock, and clear the caches if the keyframes have changed."""
        deadline = Deadline(timeout_s)
        if not self._lock.acquire(timeout=max(0.0, timeout_s)):
            raise TimeoutError(f"Another request held the keyframes for longer than timeout_s={timeout_s:g}.")
        try:
            keyframes = self._get_keyframes()
            if keyframes is not self._keyframes:
                self._keyframes = keyframes
                self._cloud = None
                self._views_by_object.clear()
            yield deadline
        finally:
            self._lock.release()


def open_map_imagery(path: Path) -> KeyframeImagery:
    """Return the imagery of the map file at `path`. Its first use raises MapFileError if the file has no keyframes."""
    return KeyframeImagery(cache(lambda: MapSerializer(MapFile(path)).load_keyframes()))


def _create_snapshot(keyframe: Keyframe, views: dict[int, ObjectView]) -> Snapshot:
    image = np.ascontiguousarray(keyframe.decode_image())
    height, width = image.shape[:2]
    boxes = {
        object_id: tuple((view.box * (width, height, width, height)).tolist()) for object_id, view in views.items()
    }
    depth = np.where(keyframe.surface > 0, keyframe.surface, np.float32("nan"))
    return Snapshot(image, boxes, transform_points(keyframe.view.pose, keyframe.view.rays * depth[..., None]))
