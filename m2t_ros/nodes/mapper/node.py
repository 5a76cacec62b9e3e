"""The `mapper` node: subscribes to the camera and TF, and publishes the map."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from m2t_msgs.srv import ChangeVocabulary, EditMap, LoadMap, LookFor, SaveMap
from pydantic import Field
from std_srvs.srv import Trigger

from m2t_ros.cogmap.model import CogMap, Edit, MapObject
from m2t_ros.config import Config
from m2t_ros.errors import M2TError
from m2t_ros.inference.engines import describe_active_runtimes
from m2t_ros.mapping.keyframes.imagery import KeyframeImagery
from m2t_ros.mapping.keyframes.keyframe import Keyframe
from m2t_ros.nodes.common.conversions import object_to_message
from m2t_ros.nodes.common.diagnostics import ERROR, OK, WARN, DiagnosticState, add_map_warnings
from m2t_ros.nodes.common.edit_service import handle_edit_request
from m2t_ros.nodes.common.interfaces import (
    EDIT_SERVICE,
    LOOK_FOR_SERVICE,
    MAP_TOPIC,
    MAX_TIMEOUT_S,
    get_request_timeout,
)
from m2t_ros.nodes.common.lifecycle_node import ManagedNode, NodeSettings, run_node
from m2t_ros.nodes.common.map_publisher import MapPublisher
from m2t_ros.nodes.common.queued_search import QueuedSearch
from m2t_ros.nodes.mapper.imagery_services import create_imagery_services
from m2t_ros.nodes.mapper.live_camera import POLL_PERIOD_S, LiveCamera
from m2t_ros.nodes.mapper.map_directory import MapDirectory
from m2t_ros.nodes.mapper.map_manager import MapManager, validate_noun
from m2t_ros.nodes.mapper.respawn_record import RespawnRecord
from m2t_ros.nodes.mapper.worker import MappingWorker
from m2t_ros.sensors.messages import Message

Result = TypeVar("Result")


class MapperSettings(Config, NodeSettings):
    map_file: str = Field("", description="Path of the map file; an existing map is resumed. Empty for a new file")
    map_folder: str = Field("", description="The only directory that the services access; empty for that of map_file")
    autosave_s: float = Field(15.0, gt=0, description="Maximum time between a change of the map and its save")


class MapperNode(ManagedNode[MapperSettings]):
    def __init__(self) -> None:
        super().__init__("mapper", MapperSettings)
        self._manager: MapManager | None = None
        self._worker: MappingWorker | None = None
        self._imagery = KeyframeImagery(self._get_keyframes)
        create_imagery_services(self, self._imagery)
        self._search = QueuedSearch(self._search_keyframes)
        self.create_threaded_service(LookFor, LOOK_FOR_SERVICE, self._handle_look_for)
        self.create_threaded_service(EditMap, EDIT_SERVICE, partial(handle_edit_request, self._get_map, self._edit_map))
        self._create_map_service(
            SaveMap, "save", lambda manager, request: manager.save_map(request.name, request.overwrite)
        )
        self._create_map_service(LoadMap, "load", lambda manager, request: manager.load_map(request.name))
        self._create_map_service(Trigger, "reset", lambda manager, _: manager.reset_map())
        self._create_map_service(
            ChangeVocabulary,
            "change_vocabulary",
            lambda manager, request: manager.change_vocabulary(request.add, request.remove),
        )

    def configure_node(self, cleanup: ExitStack) -> None:
        """Acquire the resources of the configured state, and register their release on `cleanup`."""
        config = Config(**{name: getattr(self.settings, name) for name in Config.model_fields})
        directory = MapDirectory(self.settings.map_folder, self.settings.map_file)
        respawn_record = None
        if not self.settings.map_file and config.use_poses:  # a map without poses from TF cannot be resumed
            respawn_record = RespawnRecord(directory.path, self.get_fully_qualified_name())
        self._manager = MapManager(config, directory, respawn_record)
        if respawn_record:
            cleanup.callback(self._release_respawn_record, respawn_record)
        cleanup.callback(self._manager.close)
        cleanup.callback(setattr, self, "_manager", None)
        self._map_publisher = MapPublisher(self, cleanup, self._imagery)

    def activate_node(self, cleanup: ExitStack) -> None:
        """Acquire the resources of the active state, and register their release on `cleanup`."""
        manager = self._manager
        assert manager
        self._worker = MappingWorker(
            lambda: manager.session, self.settings.autosave_s, self._map_publisher.publish_map, self.stop_with_error
        )
        cleanup.callback(self._worker.stop_and_save)
        cleanup.callback(setattr, self, "_worker", None)
        submit_frame = partial(self._worker.submit_frame, keep_pending=not self.settings.use_poses)
        self._camera = LiveCamera(self, self.settings, submit_frame)
        cleanup.callback(self._camera.close)
        self.create_steady_timer(POLL_PERIOD_S, self._camera.poll_topics, cleanup)
        self.get_logger().info("Ready")

    def get_status(self) -> DiagnosticState:
        """Return the state of the active node for /diagnostics."""
        worker = self._worker
        manager = self._manager
        if not (worker and manager):
            return DiagnosticState("Stopping")
        values = {
            "frames received": worker.received_frame_count,
            "frames taken": worker.processed_frame_count,
            "map file": manager.session.map_file,
            "runtime": describe_active_runtimes(),
        }
        cogmap = worker.published_map
        if cogmap:
            values |= {"keyframes": len(cogmap.trajectory), "objects": len(cogmap.objects)}
        blocked_reason = self._camera.blocked_reason or worker.blocked_reason
        if worker.save_error:
            state = DiagnosticState(worker.save_error, ERROR, values)
        elif blocked_reason:
            state = DiagnosticState(f"Not mapping. {blocked_reason}", WARN, values)
        else:
            state = DiagnosticState(
                "Mapping" if worker.received_frame_count else "Waiting for the first frame", OK, values
            )
        return add_map_warnings(state, cogmap)

    def _release_respawn_record(self, respawn_record: RespawnRecord) -> None:
        if not self.may_be_respawned:
            respawn_record.delete_file()

    def _get_map(self) -> CogMap:
        return self._get_active_manager().session.mapper.cogmap

    def _edit_map(self, edit: Edit) -> CogMap:
        return self._run_on_mapping_thread(lambda manager: manager.session.edit_map(edit), MAX_TIMEOUT_S)

    def _search_keyframes(self, noun: str, timeout_s: float) -> list[MapObject]:
        """Search on the calling thread, so that mapping continues."""
        with self._wrap_internal_errors():
            return self._get_active_manager().session.search_label(noun, timeout_s)

    def _get_active_manager(self) -> MapManager:
        manager = self._manager
        if not (manager and self._worker):
            raise TimeoutError("The mapper is not active.")
        return manager

    def _get_keyframes(self) -> list[Keyframe]:
        manager = self._manager
        return list(manager.session.mapper.keyframes) if manager else []

    def _create_map_service(self, service_type: Any, name: str, job: Callable[[MapManager, Message], str]) -> None:
        """Create a service that runs `job` on the mapping thread, and responds with `success` and `message`."""

        def handle_request(request: Message) -> Message:
            try:
                message = self._run_on_mapping_thread(lambda manager: job(manager, request), MAX_TIMEOUT_S)
            except (TimeoutError, M2TError) as error:
                return service_type.Response(message=str(error))
            self.get_logger().info(message)
            return service_type.Response(success=True, message=message)

        self.create_threaded_service(service_type, f"{MAP_TOPIC}/{name}", handle_request)

    def _handle_look_for(self, request: Message) -> Message:
        try:
            matches = self._search(validate_noun(request.noun), get_request_timeout(request))
        except (TimeoutError, M2TError) as error:
            return LookFor.Response(failed=not isinstance(error, TimeoutError), message=str(error))
        return LookFor.Response(finished=True, objects=list(map(object_to_message, matches)))

    def _run_on_mapping_thread(self, job: Callable[[MapManager], Result], timeout_s: float) -> Result:
        worker = self._worker
        manager = self._get_active_manager()
        if not worker:
            raise TimeoutError("The mapper is not active.")
        with self._wrap_internal_errors():
            return worker.run_on_mapping_thread(partial(job, manager), timeout_s)

    @contextmanager
    def _wrap_internal_errors(self) -> Iterator[None]:
        """Log any exception other than TimeoutError and M2TError and raise M2TError, so that the node keeps running."""
        try:
            yield
        except (TimeoutError, M2TError):
            raise
        except Exception as error:
            self.log_error(error)
            raise M2TError("Internal error. The mapper's log has the traceback.") from error


def main() -> int:
    """Run the node until it is stopped, and return the exit code."""
    gc.freeze()  # excludes the imported modules from the worker's garbage collections
    return run_node(MapperNode)


if __name__ == "__main__":
    sys.exit(main())
