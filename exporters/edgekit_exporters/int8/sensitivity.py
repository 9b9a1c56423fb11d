"""Finds the layers whose shortcuts cost the most accuracy for the least time, and keeps those exact.

A small error e in a tensor moves the scores by J e. One backward pass from the scores under random signs gives
an unbiased estimate of |J e|² for every tensor at once, so no layer has to be tried alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit_runtime.letterbox import Letterbox
from edgekit_runtime.progress import track

from ..graph import ops
from ..graph.trace import Stepwise
from ..models import Network
from .grids import Grid
from .layout import linear_grid, moves_bytes, shared_grid_groups
from .quick_silu import CURVES, Curve
from .writer import TYPICAL_PIXEL, Int8Writer, Plan

FRAMES = 32
ERROR_BUDGET = 0.14  # RMS error of the scores, as a share of their RMS
# Without a step for each channel, D0 loses accuracy that its scores alone do not show.
TIGHTER_BUDGETS = {("onnxruntime", "retina"): 0.035}
# Rough nanoseconds saved, which only rank the shortcuts.
_PER_MULTIPLY, _PER_STORED_VALUE = 0.007, 0.1

Values = dict[str, Tensor]


@dataclass
class Shortcut:
    layers: tuple[str, ...]
    curve: str | None  # a stand-in for the layer's SiLU; without one, the layers' arithmetic in integers
    saving: float
    errors: list[tuple[str, Callable[[Values], Tensor]]]  # tensors that it changes, and by how much
    damage: float = 0.0

    @property
    def place(self) -> tuple[tuple[str, ...], bool]:
        """Shortcuts in one place are alternatives."""
        return self.layers, bool(self.curve)


def plan_precision(
    network: Network, graph: ops.Graph, pictures: Sequence[np.ndarray], writers: dict[str, Int8Writer]
) -> dict[str, Plan]:
    """For each engine's writer, which takes every shortcut, the plan that stays within the error budget."""
    shortcuts = {engine: list(_shortcuts(graph, writer, network)) for engine, writer in writers.items()}
    runner, letterbox, signal = Stepwise(network), Letterbox(network.input_spec), 0.0
    generator = torch.Generator().manual_seed(0)
    for picture in track(pictures[-FRAMES:], "finding sensitive layers"):
        features, values = runner.outputs(torch.from_numpy(letterbox.place(picture)[None]).float().requires_grad_())
        scores = network.head_spec.scores(network.rows(features), torch)
        signs = torch.randint(2, scores.shape, generator=generator) * 2 - 1
        gradients = dict(zip(values, torch.autograd.grad((scores * signs).sum(), list(values.values())), strict=True))
        with torch.no_grad():
            signal += scores.square().sum().item()
            for shortcut in (one for found in shortcuts.values() for one in found):
                shortcut.damage += (
                    sum((gradients[name] * error(values)).sum().item() for name, error in shortcut.errors) ** 2
                )
    return {
        engine: within_budget(found, TIGHTER_BUDGETS.get((engine, network.coding), ERROR_BUDGET) ** 2 * signal)
        for engine, found in shortcuts.items()
    }


def within_budget(shortcuts: list[Shortcut], budget: float) -> Plan:
    """Take the steps that save most for their damage. A step may be from one stand-in for a SiLU to a rougher one."""
    taken: dict[tuple, Shortcut] = {}

    def step(to: Shortcut) -> tuple[float, float]:
        now = taken.get(to.place)
        return (to.damage - now.damage, to.saving - now.saving) if now else (to.damage, to.saving)

    while possible := [one for one in shortcuts if step(one)[0] <= budget and step(one)[1] > 0]:
        best = min(possible, key=lambda one: step(one)[0] / step(one)[1])
        budget -= step(best)[0]
        taken[best.place] = best
    refused = {one.place for one in shortcuts} - taken.keys()
    return Plan(
        tuple(sorted(name for layers, is_silu in refused if not is_silu for name in layers)),
        tuple(sorted(layers[0] for layers, is_silu in refused if is_silu)),
        {one.layers[0]: one.curve for one in taken.values() if one.curve},
    )


def _shortcuts(graph: ops.Graph, writer: Int8Writer, network: Network) -> Iterator[Shortcut]:
    """Convolutions that read one grid go to float together, since the grid stays while any of them needs it."""
    groups, readers = shared_grid_groups(graph), defaultdict(list)
    for op in writer.convs.values():
        readers[groups[op.inputs[0]]].append(op)
        if op.activate and not writer.byte_outputs:
            for name, curve in CURVES.items():
                affines = torch.from_numpy(curve.fit(writer.statistics[ops.before_activation(op.name)]))
                error = partial(_silu_error, op.name, curve, affines)
                yield Shortcut((op.name,), name, curve.saving * prod(op.shape), [(op.name, error)])
    for group, convs in readers.items():
        sources = [op for op in graph.ops[1:] if op.name in group and not moves_bytes(op)]
        errors = [(op.name, partial(_grid_error, op.name, writer.grids[op.name])) for op in sources]
        for op in convs:
            if op.name not in graph.gates:
                errors += _conv_errors(op, writer, network, groups[op.name] in readers)
        saving = sum(_PER_MULTIPLY * op.weight.size * prod(op.shape[1:]) for op in convs)
        saving += sum(_PER_STORED_VALUE * prod(op.shape) for op in sources)
        yield Shortcut(tuple(op.name for op in convs), None, saving, list(errors))


def _conv_errors(
    op: ops.Conv, writer: Int8Writer, network: Network, read_as_bytes: bool
) -> Iterator[tuple[str, partial[Tensor]]]:
    linear = ops.before_activation(op.name) if op.activate else op.name
    values, step, bias = writer.integer_weight(op)
    scale = np.ones(len(step), np.float32)
    for layer in (network.bn_layers()[name] for name in op.bn):
        scale = (layer.weight / (layer.get_buffer("running_var") + layer.eps).sqrt()).detach().numpy()
    weight, shift = (
        (values * step[:, None, None, None] - op.weight) * scale[:, None, None, None],
        (bias - op.bias) * scale,
    )
    if isinstance(source := writer.graph[op.inputs[0]], ops.Pixels):  # torch's input is normalised RGB
        shift = -weight.sum(axis=(2, 3)) @ (TYPICAL_PIXEL - source.mean)
        weight = weight[:, ::-1] * np.array(network.pixel_std, np.float32)[:, None, None]
    yield linear, partial(_weight_error, op, torch.from_numpy(weight), torch.from_numpy(shift))
    if writer.byte_outputs and op.activate:
        yield linear, partial(_grid_error, linear, linear_grid(op, writer.statistics))
    if writer.byte_outputs and not read_as_bytes:
        yield op.name, partial(_grid_error, op.name, writer.grids[op.name])


def _grid_error(name: str, grid: Grid, values: Values) -> Tensor:
    x, step, zero = values[name], torch.from_numpy(grid.step).reshape(-1, 1, 1), int(grid.zero)
    return (x / step).round_().clamp_(-zero, 255 - zero).mul_(step).sub_(x)


def _weight_error(op: ops.Conv, weight: Tensor, bias: Tensor, values: Values) -> Tensor:
    top, left, bottom, right = op.pads
    return F.conv2d(F.pad(values[op.inputs[0]], (left, right, top, bottom)), weight, bias, op.strides, groups=op.groups)


def _silu_error(name: str, curve: Curve, affines: Tensor, values: Values) -> Tensor:
    return curve(values[ops.before_activation(name)], affines) - values[name]
