"""The handler of the `cogmap/edit` service, which the node that owns the map provides."""

from collections.abc import Callable

from m2t_msgs.srv import EditMap

from m2t_ros.cogmap.edits import describe_edit, list_edits
from m2t_ros.cogmap.model import CogMap, Edit
from m2t_ros.errors import M2TError
from m2t_ros.nodes.common.answer_conversions import edit_from_message
from m2t_ros.sensors.messages import Message


def handle_edit_request(
    get_map: Callable[[], CogMap], apply_edit: Callable[[Edit], CogMap], request: Message
) -> Message:
    """Return the EditMap response. A TimeoutError or M2TError from either callable is reported in it."""
    try:
        if request.edit.action:
            edit = edit_from_message(request.edit)
            cogmap = apply_edit(edit)
            message = f"Applied: {describe_edit(edit)}."
        else:  # also the liveness probe
            cogmap = get_map()
            message = "No edit was requested."
    except (TimeoutError, M2TError) as error:
        return EditMap.Response(message=str(error))
    return EditMap.Response(success=True, message=message, edits=list_edits(cogmap), map_revision=cogmap.revision)
