import pytest

from m2t_ros.prompting.request import Request
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.training.rooms import simulate_room


@pytest.fixture(scope="package")
def room():
    return simulate_room(700000)  # a living room that is not in the training data


@pytest.fixture(scope="package")
def make_request(room):
    reasoner = Reasoner(room.cogmap)

    def create_request(question, options=(), mode="auto", imagery=room.imagery):
        return Request(reasoner, imagery, question, options, None, 600.0, mode)

    return create_request
