import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from m2t_msgs.srv import SpatialQA

from m2t_ros.nodes.common.service_client import BlockingServiceClient

from ros_graph import TIMEOUT_S


def test_call_reaches_a_restarted_server(graph):
    client = BlockingServiceClient(graph.node, SpatialQA, "/spatial_qa", "The server")
    with pytest.raises(TimeoutError, match="The server is not running"):
        client.call_service(0.1, question="Where is the sofa?")
    node = graph.start_node("spatial_qa", autostart=False)
    assert "not active" in graph.ask_question("Where is the sofa?").answer
    node.kill()
    node.wait()
    with pytest.raises(TimeoutError):
        client.call_service(0.1, question="Where is the sofa?")
    graph.start_node("spatial_qa")  # the killed node is still discovered, and this one is not yet
    assert "No map" in client.call_service(TIMEOUT_S, question="Where is the sofa?").answer


def test_invalid_lifecycle_transition_is_rejected(graph):
    def change_state(transition_id):
        return graph.call_service(
            ChangeState, "/spatial_qa/change_state", transition=Transition(id=transition_id)
        ).success

    graph.start_node("spatial_qa")
    assert not change_state(Transition.TRANSITION_CONFIGURE)
    assert change_state(Transition.TRANSITION_DEACTIVATE)
