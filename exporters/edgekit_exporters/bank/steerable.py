"""A frozen copy of a network in which a gradient reaches only the early BN layers' outputs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..mixed_precision import bf16_where_native
from ..models import Network
from ..models.folded import folded


class Steerable:
    def __init__(self, network: Network, early_layers: Sequence[str]) -> None:
        self.network = folded(network)
        self._channels = [network.bn_layers()[name].num_features for name in early_layers]
        self.spreads = torch.cat([network.bn_layers()[name].weight.detach().abs() for name in early_layers])
        self._affines = {name: _Affine() for name in early_layers}
        for name, affine in self._affines.items():
            self.network.get_submodule(name.removesuffix(".bn")).bn = affine

    def __call__(self, images: Tensor, gains: Tensor | None = None, shifts: Tensor | None = None) -> list[list[Tensor]]:
        """`Network.features`, with each early output y as y × (1 + gain) + shift; both are image × channel."""
        pairs: Sequence[tuple[Tensor, Tensor] | None] = [None] * len(self._channels)
        if gains is not None and shifts is not None:
            pairs = list(zip(gains.split(self._channels, 1), shifts.split(self._channels, 1), strict=True))
        for affine, pair in zip(self._affines.values(), pairs, strict=True):
            affine.pair = pair
        with bf16_where_native(images.device):
            return self.network.features(self.network.normalise(images))

    def rows(self, features: list[list[Tensor]]) -> Tensor:
        with bf16_where_native(self.spreads.device):
            return self.network.rows(features)


class _Affine(nn.Module):
    pair: tuple[Tensor, Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.pair is None:
            return x
        gain, shift = (part[:, :, None, None] for part in self.pair)
        return x * (1 + gain).to(x.dtype) + shift.to(x.dtype)
