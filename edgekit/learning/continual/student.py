"""A student whose weights move mostly along directions that the old scenes hardly excite.

A layer's change is a free tensor times the inverse of its inputs' second moments on old scenes, to a power.
Plain Adam steps of the same benefit at the new site cost several times as much on the old ones.
"""

import contextlib
import copy
from collections import defaultdict
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_exporters.models.blocks import Conv
from edgekit_exporters.models.folded import folded

DAMPING, POWER = 0.05, 0.75
MOMENT_BATCH, MOMENT_ROWS = 16, 5000


class _Layer(NamedTuple):
    name: str  # of its first block: D0's heads use one convolution in several
    weight: Tensor
    whitening: Tensor  # input × input
    unit: Tensor  # a step's size for each output, in proportion to its spread
    uses: list[tuple[nn.Module, Tensor]]  # folded convolutions, each with its BN layer's gain


class Student:
    """Only dense convolutions are trained. `changes` starts at zero, and is what an optimiser should step."""

    def __init__(self, source: Network, old_scenes: Tensor, whiten: bool = True) -> None:
        self._source, self._folded = source, folded(source)
        blocks: dict[nn.Conv2d, dict[str, nn.BatchNorm2d]] = defaultdict(dict)
        for name, block in source.named_modules():
            if isinstance(block, Conv) and block.bn and block.conv.groups == 1:
                blocks[block.conv][name] = block.bn
        moments = _input_moments(source, list(blocks), old_scenes)
        self._layers = [self._layer(conv, blocks[conv], moments[conv], whiten) for conv in blocks]
        self.changes = nn.ParameterList(torch.zeros_like(layer.weight.permute(0, 2, 3, 1)) for layer in self._layers)

    def current(self) -> Network:
        """For one forward and backward pass."""
        for layer, change in zip(self._layers, self.changes, strict=True):
            weight = _changed(layer, change)
            for conv, gain in layer.uses:
                conv.weight = weight * gain
        return self._folded

    @torch.no_grad()
    def network(self, changes: nn.ParameterList) -> Network:
        network = copy.deepcopy(self._source)
        for layer, change in zip(self._layers, changes, strict=True):
            network.get_parameter(f"{layer.name}.conv.weight").copy_(_changed(layer, change))
        return network

    @torch.no_grad()
    def _layer(self, conv: nn.Conv2d, bns: dict[str, nn.BatchNorm2d], moments: Tensor, whiten: bool) -> _Layer:
        strengths, directions = torch.linalg.eigh(moments)
        relative = strengths.clamp(min=0) / (strengths.mean() + 1e-12) if whiten else torch.ones_like(strengths)
        whitening = (directions * (relative + DAMPING) ** -POWER) @ directions.T / (strengths.sum() + 1e-6).sqrt()
        spreads = [(bn.get_buffer("running_var") + bn.eps).sqrt()[:, None, None, None] for bn in bns.values()]
        uses = []
        for (name, bn), spread in zip(bns.items(), spreads, strict=True):
            uses.append((self._folded.get_submodule(f"{name}.conv"), bn.weight.view_as(spread) / spread))
            del uses[-1][0].weight  # as a plain attribute, it can be the result of a calculation
        weight = conv.weight.detach().contiguous(memory_format=torch.channels_last)
        return _Layer(next(iter(bns)), weight, whitening, spreads[0] / conv.kernel_size[0], uses)


def _changed(layer: _Layer, change: Tensor) -> Tensor:
    return layer.weight + layer.unit * (change @ layer.whitening).permute(0, 3, 1, 2)


@torch.no_grad()
def _input_moments(source: Network, convs: list[nn.Conv2d], images: Tensor) -> dict[nn.Module, Tensor]:
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    device = source.anchors.device

    def measure(conv: nn.Module, inputs: tuple[Tensor]) -> None:
        x = inputs[0].permute(0, 2, 3, 1).flatten(0, 2)
        x = x[:: len(x) // MOMENT_ROWS | 1].float()
        with torch.autocast(device.type, enabled=False):
            seen[conv].append(x.T @ x / len(x))

    with contextlib.ExitStack() as hooks, bf16_where_native(device):
        for conv in convs:
            hooks.enter_context(conv.register_forward_pre_hook(measure))
        for batch in images.to(device).split(MOMENT_BATCH):
            source.features(source.normalise(batch))
    return {conv: torch.stack(moments).mean(dim=0) for conv, moments in seen.items()}
