"""The interface between the MCP tools and a map."""

from collections.abc import Sequence
from typing import Any, Protocol

from m2t_ros.cogmap.imagery import Snapshot
from m2t_ros.cogmap.model import CogMap, Edit, MapObject
from m2t_ros.reasoning.answer import Pose2D
from m2t_ros.reasoning.config import RequestSettings


class MapBackend(Protocol):
    """Every method may be called from any thread, and raises M2TError or TimeoutError on failure."""

    def ask_question(
        self, question: str, options: Sequence[str], pose: Pose2D | None, settings: RequestSettings
    ) -> dict[str, Any]:
        """Return the reply to `question`, with the keys of `Answer.to_json`."""

    def find_objects(self, description: str, pose: Pose2D | None, settings: RequestSettings) -> dict[str, Any]:
        """Return the objects that match `description`, with the keys of `Answer.to_json`."""

    def get_map(self) -> CogMap:
        """Return the latest map."""

    def get_snapshots(self, objects: Sequence[MapObject]) -> Sequence[Snapshot]:
        """Return keyframe images that show `objects`. A map without keyframes has none."""

    def edit_map(self, edit: Edit) -> None:
        """Apply and save `edit`."""

    def list_edits(self) -> list[str]:
        """Return a description of each edit, oldest first."""
