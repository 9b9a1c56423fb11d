"""Stand-ins for the old scenes, which the user may no longer have, made from the model itself.

Noise is changed until every BN layer sees the statistics that it stored in training, and the network finds
objects of chosen classes at chosen places (after DeepInversion, Yin et al., 2020).
"""

import copy

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_runtime.progress import track

from ..batches import Batch
from ..losses import detection_loss

SIDE, BATCH, STEPS = 160, 16, 40
FEWEST, MOST = 32, 96
# A picture is a sum over scales, so that shapes form as readily as grain. Halvings: starting spread, learning rate.
PYRAMID = {5: (0.2, 0.1), 3: (0.2, 0.1), 2: (0.2, 0.1), 1: (0.05, 0.075), 0: (0.05, 0.045)}
OBJECT_WEIGHT = {"yolo": 0.03, "retina": 0.1}


def dream(source: Network, seed: int) -> Tensor:
    """uint8 BGR pictures, each with a large and a small object. The large ones go through the classes in turn."""
    random, classes = np.random.default_rng(seed), len(source.names)
    count = int(np.clip(BATCH * (classes // BATCH + 1), FEWEST, MOST))
    shown = np.stack([np.resize(random.permutation(classes), count), random.integers(classes, size=count)], axis=1)
    dreamer = _Dreamer(source, random, min(SIDE, max(source.size)))
    return torch.cat([dreamer.draw(batch) for batch in track(torch.from_numpy(shown).split(BATCH), "dreaming")])


class _Dreamer:
    def __init__(self, source: Network, random: np.random.Generator, side: int) -> None:
        network = copy.deepcopy(source).requires_grad_(False)
        self._network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._random, self._side = random, side
        self._gaps: list[Tensor] = []
        for layer in self._network.bn_layers().values():
            layer.register_forward_pre_hook(self._measure)

    def draw(self, class_id: Tensor) -> Tensor:
        network, device = self._network, self._network.anchors.device
        boxes = [self._boxes() for _ in class_id]
        layers = [self._noise(len(class_id), halvings, spread) for halvings, (spread, _) in PYRAMID.items()]
        groups = [{"params": [layer], "lr": rate} for layer, (_, rate) in zip(layers, PYRAMID.values(), strict=True)]
        optimiser = torch.optim.Adam(groups, betas=(0.5, 0.9))
        for _ in range(STEPS):
            self._gaps.clear()
            # The jitter keeps it from settling on patterns that work at one exact place only.
            images = _summed(layers).roll(self._random.integers(-2, 3, 2).tolist(), (1, 2))
            with bf16_where_native(device):
                rows = network(images)
            batch = Batch(images, boxes, list(class_id)).to(device)
            objects = detection_loss(network.head_spec, rows, network.priors(images), batch)
            optimiser.zero_grad()
            (torch.stack(self._gaps).mean() + OBJECT_WEIGHT[network.coding] * objects).backward()
            optimiser.step()
        return _summed(layers).detach().byte().cpu()

    def _noise(self, count: int, halvings: int, spread: float) -> Tensor:
        values = self._random.normal(0, spread, (count, 3, self._side >> halvings, self._side >> halvings))
        return self._network.anchors.new_tensor(values).requires_grad_()

    def _boxes(self) -> Tensor:
        sides = self._random.uniform(np.log([[0.45], [0.15]]), np.log([[0.9], [0.4]]))
        size = np.exp(sides + self._random.uniform(-0.25, 0.1, (2, 2))) * self._side
        corner = self._random.uniform(0, self._side - size)
        return torch.from_numpy(np.hstack([corner, corner + size])).float()

    def _measure(self, layer: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        x = inputs[0].permute(0, 2, 3, 1)
        stride = 1 + x.shape[1] // 40  # a sample of a large map is enough
        x = x[:, ::stride, ::stride].float().flatten(0, 2)
        mean, stored = x.mean(dim=0), layer.get_buffer("running_var") + layer.eps
        spread = (((x - mean).square().mean(dim=0) + layer.eps) / stored).sqrt()
        self._gaps.append(((mean - layer.get_buffer("running_mean")).square() / stored + (spread - 1).square()).mean())


def _summed(layers: list[Tensor]) -> Tensor:
    total = layers[0]
    for layer in layers[1:]:
        total = F.interpolate(total, size=layer.shape[2:], mode="bilinear") + layer
    return (255 * total.sigmoid()).permute(0, 2, 3, 1).contiguous()
