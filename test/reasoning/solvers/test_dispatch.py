"""Every combination of question type and reference gets a valid reply, on ordinary and on degenerate maps."""

import json
from dataclasses import replace
from random import Random
from typing import get_args

import pytest

from m2t_ros.cogmap.model import CogMap, Place
from m2t_ros.reasoning import query
from m2t_ros.reasoning.answer import Status
from m2t_ros.reasoning.config import RequestSettings
from m2t_ros.reasoning.reasoner import Reasoner
from m2t_ros.simulation.building import generate_building
from m2t_ros.simulation.truth import true_map

pytestmark = pytest.mark.filterwarnings("error")

NOUNS = ["", "me", "it", "other", "room", "kitchen", "dock", "wall", "floor", "sofa", "chair", "door", "book", "piano"]


def generate_ref(rng, depth=0):
    if rng.random() < 0.15:
        return rng.choice([query.ME, query.Ref(id=rng.randrange(25)), query.Ref("point", xy=(1.0, -1.0))])
    where = (generate_relation(rng, depth + 1),) if depth == 0 and rng.random() < 0.25 else ()
    part = rng.choice(get_args(query.Part)) if rng.random() < 0.2 else None
    return query.Ref(rng.choice(NOUNS), where, rng.choice(["the", "the", "any", "all", "every"]), part=part)


def generate_relation(rng, depth=0):
    kind = rng.choice([*get_args(query.RelationKind), "at", "navigable"])
    return query.Relation(kind, query.ME if kind == "navigable" else generate_ref(rng, depth), metres=1.0)


def generate_question(rng):
    first = generate_ref(rng)
    second = generate_ref(rng)
    return rng.choice(
        [
            query.Find(first),
            query.Clarify(first),
            query.Count(first),
            query.Identify(first),
            query.Check(first, (generate_relation(rng),)),
            query.Measure(first, rng.choice(get_args(query.Dimension))),
            query.Distance(first, second, along_path=rng.random() < 0.5),
            query.Direction(first, form=rng.choice(["side", "travel"])),
            query.Tell(first, rng.choice(["coordinates", "location", "color", "description", "room"])),
            query.Transport(rng.choice([first, None]), rng.choice([second, None])),
            query.Fit(rng.choice(["through", "on", "under", "in", "between"]), first, second),
            query.Placement(first, rng.choice([second, None])),
            query.Teach(rng.choice(["name", "delete", "add_place"]), rng.choice([first, None]), "dock"),
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_random_queries_never_fail(studio, make_object, seed):
    rng = Random(seed)
    points = tuple(make_object(index, label, (0, 0, 0), (0, 0, 0)) for index, label in enumerate(NOUNS[9:]))
    building = true_map(generate_building(0, rooms=2))
    for cogmap in replace(studio, places=(Place("dock", 1, 1, None),)), building, CogMap(), CogMap(points):
        reasoner = Reasoner(cogmap)
        context = ""
        for _ in range(250):
            question = query.Query(generate_question(rng))
            settings = RequestSettings(best_effort=rng.random() < 0.3, context=context)
            pose = rng.choice([None, (0, 0, 0), (1, 1, 2)])
            for answer in (
                reasoner.find(question, pose, settings=settings),
                reasoner.ask(question, (), pose, 1, settings),
            ):
                assert answer.status is not Status.FAILED, (question, answer.answer)
                assert 0 <= answer.confidence <= 1 + 1e-9
                assert bool(answer.goal) == bool(answer.legs) == (answer.no_goal_reason is None)
                json.dumps(answer.to_json(), allow_nan=False)
            context = answer.context
