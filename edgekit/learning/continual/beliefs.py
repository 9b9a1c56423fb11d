"""Pseudo-labels that keep the score of every class, and how they are read from a network."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import torch

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_runtime.boxes import suppress
from edgekit_runtime.detections import Detections
from edgekit_runtime.letterbox import Letterbox, Placement

MAX_BOXES = 300


class Beliefs(NamedTuple):
    xyxy: np.ndarray
    scores: np.ndarray  # box × class

    @classmethod
    def joined(cls, parts: Sequence["Beliefs"]) -> "Beliefs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def confidence(self) -> np.ndarray:
        return self.scores.max(axis=1)

    @property
    def class_id(self) -> np.ndarray:
        return self.scores.argmax(axis=1)

    def at(self, rows: np.ndarray) -> "Beliefs":
        return Beliefs(self.xyxy[rows], self.scores[rows])

    def distinct(self, overlap: float) -> "Beliefs":
        """Best first, without boxes that a better one of any class overlaps."""
        return self.at(suppress(self.xyxy, self.confidence, np.zeros(len(self.xyxy), int), overlap, MAX_BOXES))

    def detections(self) -> Detections:
        ordered = self.at(np.argsort(-self.confidence, kind="stable"))
        return Detections(ordered.xyxy, ordered.confidence, ordered.class_id)


def read_rows(network: Network, rows: torch.Tensor, size: tuple[int, int], floor: float) -> Beliefs:
    """One image's anchors that score above `floor`, in the pixels of an input of `size`."""
    beliefs = Beliefs(*network.decode(rows, floor, size))
    return beliefs.at(beliefs.confidence > floor)


def snug_letterbox(network: Network, image: np.ndarray, zoom: float = 1) -> Letterbox:
    """`image` at `zoom` times the scale at which the network is deployed, with no more padding than it needs."""
    fitted = Placement.of(network.input_spec, *image.shape[1::-1])
    width, height = (32 * max(int(np.ceil(side * zoom / 32)), 2) for side in fitted[2:4])
    letterbox = Letterbox(msgspec.structs.replace(network.input_spec, width=width, height=height))
    letterbox.place(image)
    return letterbox


@torch.no_grad()
def look(network: Network, letterbox: Letterbox, floor: float) -> Beliefs:
    """In the frame's pixels, before suppression."""
    device, (height, width) = network.anchors.device, letterbox.canvas.shape[:2]
    with bf16_where_native(device):
        rows = network(torch.from_numpy(letterbox.canvas[None]).to(device))
    xyxy, scores = read_rows(network, rows[0], (width, height), floor)
    xyxy = letterbox.placement.to_frame(xyxy)
    return Beliefs(xyxy, scores).at((xyxy[:, 2:] - xyxy[:, :2] > 1).all(axis=1))
