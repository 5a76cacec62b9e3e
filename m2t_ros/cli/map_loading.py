"""Opens a map for answering. Its keyframes, OpenCV and the networks are loaded only when a question needs them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from m2t_ros.cogmap.imagery import ImageryProvider, PointCloud, Snapshot
from m2t_ros.cogmap.model import MapObject, ObjectSearch
from m2t_ros.cogmap.store import is_map_file, load_map
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.reasoning.spatial.robot import DEFAULT_ROBOT_RADIUS_M


class _LazyImagery:
    """An ImageryProvider that opens the map file's keyframes on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def _imagery(self) -> ImageryProvider:
        from m2t_ros.mapping.keyframes.imagery import open_map_imagery

        return open_map_imagery(self._path)

    def get_point_cloud(self, timeout_s: float) -> PointCloud:
        return self._imagery.get_point_cloud(timeout_s)

    def get_snapshots(self, objects: Sequence[MapObject], timeout_s: float) -> Sequence[Snapshot]:
        return self._imagery.get_snapshots(objects, timeout_s)


class _LazySearch:
    """An ObjectSearch that loads the networks on first use, and does not retry a noun that timed out."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._timed_out_nouns: set[str] = set()

    @cached_property
    def _search(self) -> ObjectSearch:
        from m2t_ros.mapping.open_vocabulary_search import create_file_search

        return create_file_search(self._path)

    def __call__(self, noun: str, timeout_s: float) -> Sequence[MapObject]:
        if noun in self._timed_out_nouns:  # otherwise each line of a batch would wait for the full timeout
            raise TimeoutError("Increase --timeout.")
        try:
            return self._search(noun, timeout_s)
        except TimeoutError:
            self._timed_out_nouns.add(noun)
            raise


def open_map(path: Path, robot_radius_m: float = DEFAULT_ROBOT_RADIUS_M) -> tuple[Reasoner, ImageryProvider | None]:
    """Return a reasoner on the map and its imagery, which is None for a map JSON. Raises MapFileError."""
    cogmap = load_map(path)
    if not is_map_file(path):
        return Reasoner(cogmap, None, robot_radius_m), None
    return Reasoner(cogmap, _LazySearch(path), robot_radius_m), _LazyImagery(path)
