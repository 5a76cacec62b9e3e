import json
from dataclasses import replace

from m2t_msgs import msg
from rclpy.serialization import deserialize_message, serialize_message

from m2t_ros.cogmap.json_format import map_from_json, map_to_json
from m2t_ros.cogmap.model import CogMap, MapWarning, Place, SensorSources
from m2t_ros.nodes.common.conversions import map_from_message, map_to_message


def to_rounded_json(cogmap):
    return json.loads(json.dumps(map_to_json(cogmap)), parse_float=lambda text: round(float(text), 9))


def test_map_round_trips_through_serialization(cogmap):
    annotated_map = replace(
        cogmap,
        objects=(replace(cogmap.objects[0], name="my sofa"),),
        places=(Place("dock", 1.0, 2.0, 0.0), Place("exit", 3.0, 4.0, None)),
        warnings=(MapWarning("time_offset", "The camera clock is 0.2 s late."),),
    )
    for sent in (cogmap, annotated_map, CogMap()):
        received = map_from_message(deserialize_message(serialize_message(map_to_message(sent)), msg.CogMap))
        assert to_rounded_json(received) == to_rounded_json(sent)


def test_sensor_sources_round_trip_through_message_and_json():
    cogmap = CogMap(sources=SensorSources("stereo", "structure from motion", "object sizes", 0.1, 0.9))
    assert map_from_message(map_to_message(cogmap)).sources == cogmap.sources
    assert map_from_json(map_to_json(cogmap)).sources == cogmap.sources
