"""Insert and replace nodes of an ONNX graph."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray


class GraphEditor:
    def __init__(self, graph: ir.Graph) -> None:
        self._graph = graph
        self._unique_names = (f"m2t_{number}" for number in count())

    def set_insertion_point(self, node: ir.Node) -> None:
        """Insert subsequent nodes before node."""
        self._insertion_point = node

    def add_node(self, op_type: str, *inputs: Any, **attributes: Any) -> ir.Value:
        """Insert a node and return its output. Each input is a value of the graph or an array."""
        values = [value if isinstance(value, ir.Value) else self.add_constant(value) for value in inputs]
        return self._insert_node(ir.node(op_type, values, attributes))[0]

    def copy_node(self, node: ir.Node, inputs: Sequence[ir.Value | None]) -> Sequence[ir.Value]:
        """Insert a copy of node that reads inputs, and return its outputs."""
        return self._insert_node(ir.node(node.op_type, inputs, node.attributes, num_outputs=len(node.outputs)))

    def add_constant(self, array: Any) -> ir.Value:
        """Register array as an initializer, and return its value."""
        tensor = ir.tensor(np.asarray(array), name=next(self._unique_names))
        value = ir.val(tensor.name, tensor.dtype, np.shape(array), const_value=tensor)
        self._graph.register_initializer(value)
        return value

    def replace_node(self, node: ir.Node, *values: ir.Value) -> None:
        """Remove node, and connect the consumers of its outputs to values."""
        ir.convenience.replace_nodes_and_values(self._graph, node, [node], [], node.outputs, values)

    def _insert_node(self, node: ir.Node) -> Sequence[ir.Value]:
        node.name = next(self._unique_names)
        for value in node.outputs:
            value.name = next(self._unique_names)
        self._graph.insert_before(self._insertion_point, node)
        return node.outputs


def get_constant(value: ir.Value | None) -> NDArray[Any] | None:
    """Return the array of value, or None if it is not a constant."""
    if value is None or value.const_value is None:
        return None
    return value.const_value.numpy()
