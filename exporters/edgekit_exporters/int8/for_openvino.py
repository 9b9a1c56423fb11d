"""int8 for OpenVINO, which fuses BN, activation and requantising into the convolution before them."""

import numpy as np
from onnx import TensorProto

from edgekit_runtime.graph_names import IMAGE

from ..graph import ops
from .layout import moves_bytes
from .quick_silu import CURVES
from .writer import Int8Writer


class OpenVinoWriter(Int8Writer):
    byte_outputs = False

    def operation(self, op: ops.Op, inputs: list[str]) -> str:
        grid = self.grids.get(op.name)
        if grid and isinstance(op, ops.Pixels):
            pixels = self.node("Cast", self.packed(op, IMAGE, grid.zero), to=TensorProto.FLOAT)
            # The engine finds integer convolutions by a quantising step before them, even an idle one.
            return self.snap(self.node("Sub", self.channels_first(pixels), float(grid.zero)), grid)
        x = super().operation(op, inputs)
        if not grid or moves_bytes(op):
            return x
        if grid.step.ndim:
            return self.snap(self.node("Mul", x, 1 / grid.step[:, None, None]), grid._replace(step=np.ones((), "f")))
        return self.snap(x, grid)

    def conv(self, op: ops.Conv, x: str) -> str:
        if op.name not in self.convs:
            return super().conv(op, x)
        values, step, bias = self.integer_weight(op)
        if (input_step := self.grids[op.inputs[0]].step).ndim:
            step = step * input_step
        weight = self.node("DequantizeLinear", values, step, np.zeros(len(step), np.int8), axis=0)
        return self.convolve(op, x, weight, bias)

    def silu(self, op: ops.Op, x: str) -> str:
        if op.layer in self.plan.exact_silus or not isinstance(op, ops.Conv):
            return super().silu(op, x)
        curve = CURVES[self.plan.silu_curves.get(op.layer, "fine")]
        affines = curve.fit(self.statistics[ops.before_activation(op.layer)])
        return curve.write(self, x, np.tile(affines, (1, len(op.bn), 1, 1)))
