"""What every detector network offers to export and training."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edgekit_runtime.anchors import HeadSpec
from edgekit_runtime.detections import Detections, Selection
from edgekit_runtime.errors import Error
from edgekit_runtime.graph_names import BN_FIELDS
from edgekit_runtime.letterbox import InputSpec, Letterbox, Placement

MIN_SIDE, MAX_SIDE = 64, 2048


class Network(nn.Module):
    """`features` is the convolutional part; a linear `projection` for each level turns it into anchor rows."""

    coding: ClassVar[Literal["yolo", "retina"]]
    strides: ClassVar[tuple[int, ...]]
    pixel_mean: ClassVar[tuple[float, float, float]]  # RGB, on the 0-255 scale
    pixel_std: ClassVar[tuple[float, float, float]]
    fill: ClassVar[tuple[int, int, int]]  # BGR
    centred: ClassVar[bool]
    anchors: Tensor  # level × anchor × (width, height), in pixels

    def __init__(self, architecture: str, names: Sequence[str], size: tuple[int, int]) -> None:
        super().__init__()
        self.architecture = architecture
        self.names = tuple(names)
        self.size = size
        self.trained = False

    def features(self, x: Tensor) -> list[list[Tensor]]:
        """For each level, the maps whose stacked channels `projection` reads."""
        raise NotImplementedError

    def projection(self, level: int) -> tuple[Tensor, Tensor]:
        """Weight (anchor × column × channel) and bias (anchor × column) of the last layer."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        """From a batch of uint8 BGR images, channels last, to image × anchor × column."""
        return self.rows(self.features(self.normalise(images)))

    def normalise(self, images: Tensor) -> Tensor:
        x = images.flip(-1).float()
        return ((x - x.new_tensor(self.pixel_mean)) / x.new_tensor(self.pixel_std)).permute(0, 3, 1, 2)

    def rows(self, features: list[list[Tensor]]) -> Tensor:
        levels = []
        for level, maps in enumerate(features):
            weight, bias = self.projection(level)
            cells = torch.cat([part.permute(0, 2, 3, 1) for part in maps], dim=-1)
            rows = F.linear(cells, weight.flatten(0, 1)).float() + bias.flatten()
            levels.append(rows.reshape(len(cells), -1, bias.shape[1]))
        return torch.cat(levels, dim=1)

    @property
    def head_spec(self) -> HeadSpec:
        anchors = tuple(tuple((w, h) for w, h in level) for level in self.anchors.tolist())
        return HeadSpec(self.coding, self.strides, anchors)

    @property
    def input_spec(self) -> InputSpec:
        return InputSpec(*self.size, self.fill, self.centred)

    def priors(self, images: Tensor) -> Tensor:
        return torch.from_numpy(self.head_spec.priors(images.shape[2], images.shape[1])).to(images.device)

    def bn_layers(self) -> dict[str, nn.BatchNorm2d]:
        return {name: layer for name, layer in self.named_modules() if isinstance(layer, nn.BatchNorm2d)}

    def bn_tensors(self) -> dict[str, np.ndarray]:
        """Copies of γ, β, mean and variance of every BN layer."""
        return {name: tensor.detach().numpy().copy() for name, tensor in self._bn_places().items()}

    @torch.no_grad()
    def set_bn(self, tensors: Mapping[str, np.ndarray]) -> None:
        places = self._bn_places()
        for name, tensor in tensors.items():
            places[name].copy_(torch.tensor(tensor))

    def resize(self, size: tuple[int, int] | None) -> None:
        if size and not all(side % 32 == 0 and MIN_SIDE <= side <= MAX_SIDE for side in size):
            raise Error(
                f"the input's width and height must be multiples of 32 from {MIN_SIDE} to {MAX_SIDE}, "
                f"not {size[0]}x{size[1]}"
            )
        self.size = size or self.size

    @torch.no_grad()
    def detect(self, frame: np.ndarray, selection: Selection) -> Detections:
        """The dense reference pipeline, which exported graphs are held to."""
        letterbox = Letterbox(self.input_spec)
        images = torch.from_numpy(letterbox.place(frame)[None]).to(self.anchors.device)
        return self.select(self(images)[0], selection, letterbox.placement)

    def snug_canvas(self, picture: np.ndarray) -> np.ndarray:
        """`picture` at the top left, with no more padding than the strides need."""
        height, width = picture.shape[:2]
        canvas = np.full((height + -height % 32, width + -width % 32, 3), self.fill, np.uint8)
        canvas[:height, :width] = picture
        return canvas

    def select(
        self, rows: Tensor, selection: Selection, placement: Placement, size: tuple[int, int] | None = None
    ) -> Detections:
        """One image's detections. `size` is that of its input, if it is not the network's own."""
        return selection.apply(*self.decode(rows, selection.confidence, size or self.size), placement)

    def decode(self, rows: Tensor, confidence: float, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Boxes in input pixels and class scores, of the anchors that could reach `confidence`."""
        head, array = self.head_spec, rows.detach().cpu().numpy()
        anchors = np.flatnonzero(head.can_reach(array, confidence))
        return head.boxes(array[anchors], head.priors(*size)[anchors]), head.scores(array[anchors])

    def _bn_places(self) -> dict[str, Tensor]:
        layers = self.bn_layers().items()
        return {f"{name}.{field}": getattr(layer, field) for name, layer in layers for field in BN_FIELDS}
