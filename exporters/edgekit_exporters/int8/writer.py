"""What the two engines' int8 graphs have in common."""

from collections.abc import Collection, Mapping
from typing import ClassVar

import msgspec
import numpy as np
from onnx import TensorProto

from ..graph import ops
from ..graph.writer import Writer
from .grids import Grid, quantise_weight
from .layout import MEAN, Statistics, choose_grids

TYPICAL_PIXEL = 114


class Plan(msgspec.Struct, frozen=True):
    """The layers that give up speed for accuracy, and the stand-in for SiLU in the others."""

    float_convs: tuple[str, ...] = ()
    exact_silus: tuple[str, ...] = ()
    silu_curves: dict[str, str] = {}


class Int8Writer(Writer):
    # Whether the engine's integer convolution can only write bytes, before any activation.
    byte_outputs: ClassVar[bool]

    def __init__(
        self,
        graph: ops.Graph,
        bn: Mapping[str, np.ndarray],
        live: Collection[str],
        statistics: Statistics,
        plan: Plan,
    ) -> None:
        super().__init__(graph, bn, live)
        self.statistics, self.plan = statistics, plan
        convs = (op for op in graph.ops if isinstance(op, ops.Conv))
        self.convs = {op.name: op for op in convs if op.layer not in plan.float_convs}
        stored = [op.inputs[0] for op in self.convs.values()]
        if self.byte_outputs:
            stored += [name for name in self.convs if name not in graph.gates]
        self.grids = choose_grids(graph, statistics, stored, per_channel=not self.byte_outputs)
        self.feature_grids: dict[str, tuple[float, int]] = {}
        self.bytes: dict[str, str] = {}  # for each dequantised value, its uint8 source

    def feature(self, op: ops.Op, name: str) -> None:
        if grid := self.grids.get(op.name):
            self.feature_grids[name] = float(grid.step), int(grid.zero)
            self.cell_rows(self.bytes[self.values[op.name]], op, name, TensorProto.UINT8)
        else:
            super().feature(op, name)

    def snap(self, x: str, grid: Grid) -> str:
        return self.dequantise(self.node("QuantizeLinear", x, *grid), grid)

    def dequantise(self, stored: str, grid: Grid) -> str:
        value = self.node("DequantizeLinear", stored, *grid)
        self.bytes[value] = stored
        return value

    def integer_weight(self, op: ops.Conv) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Bytes, steps, and a bias that cancels the mean error of rounding."""
        source = self.graph[op.inputs[0]]
        values, step = quantise_weight(op.weight, op.groups > 1)
        rounded = values * step[:, None, None, None]
        error = (op.weight - rounded).sum(axis=(2, 3))
        if isinstance(source, ops.Pixels):  # one zero point stands in for three means
            colour = np.resize(source.mean, source.shape[0])
            offset = rounded.sum(axis=(2, 3)) @ (self.grids[source.name].zero - colour)
            return values, step, op.bias + offset + error @ (TYPICAL_PIXEL - colour)
        mean = self.statistics[source.name][MEAN]
        return values, step, op.bias + (error[:, 0] * mean if op.groups > 1 else error @ mean)
