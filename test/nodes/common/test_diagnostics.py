from m2t_ros.cogmap.model import CogMap, MapWarning
from m2t_ros.nodes.common.diagnostics import ERROR, WARN, DiagnosticState, add_map_warnings


def test_map_warnings_raise_the_level_and_are_stated_once():
    cogmap = CogMap(warnings=(MapWarning("time_offset", "The clock is late."),))
    mapping = DiagnosticState("Mapping", values={"objects": 3})
    assert add_map_warnings(mapping, CogMap()) == mapping
    expected = DiagnosticState("Mapping. The clock is late.", WARN, {"objects": 3, "warnings": "time_offset"})
    assert add_map_warnings(mapping, cogmap) == expected
    state = add_map_warnings(DiagnosticState("Not mapping. The clock is late.", ERROR), cogmap)
    assert (state.message, state.level) == ("Not mapping. The clock is late.", ERROR)
