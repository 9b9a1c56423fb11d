"""Replaces the last layer by a gate: one logit for each cell that no score of the cell can exceed.

The runtime applies the last layer only to cells whose gate passes its confidence threshold. There is no cap
on their number, so nothing is dropped in a crowd.
"""

from dataclasses import replace

from ...models import Network
from ..ops import Conv, Graph
from ..trace import as_array


def add_gates(graph: Graph, network: Network) -> Graph:
    columns = network.head_spec.bounding_columns  # all read from a level's last map
    gates = []
    for level, maps in enumerate(graph.features):
        source = graph[maps[-1]]
        weight, bias = (as_array(tensor)[:, columns] for tensor in network.projection(level))
        gates.append(
            Conv(
                name=f"gate_{level}",
                inputs=(source.name,),
                shape=(bias.size, *source.shape[1:]),
                weight=weight[..., -source.shape[0] :].reshape(bias.size, -1, 1, 1),
                bias=bias.flatten(),
            )
        )
    return replace(graph, ops=(*graph.ops, *gates), gates=tuple(gate.name for gate in gates))
