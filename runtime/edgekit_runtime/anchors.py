"""Anchor grids and the box codings on top of them.

A network predicts one row per anchor, ordered level, row, column, anchor. A `yolo` row is
x, y, w, h, objectness, classes; a `retina` row is x, y, w, h, classes. The decoders take the array
module as `xp`, so training (torch) and the runtime (NumPy) share them.
"""

import math
from types import ModuleType
from typing import Any, Literal

import msgspec
import numpy as np


def logit(confidence: float) -> float:
    return math.log(max(confidence, 1e-30) / max(1 - confidence, 1e-30))


class HeadSpec(msgspec.Struct, frozen=True):
    coding: Literal["yolo", "retina"]
    strides: tuple[int, ...]
    anchors: tuple[tuple[tuple[float, float], ...], ...]  # level → anchor → width and height in pixels

    @property
    def first_class(self) -> int:
        """The column at which a row's class logits begin."""
        return 5 if self.coding == "yolo" else 4

    @property
    def bounding_columns(self) -> slice:
        """The logits whose largest bounds a row's scores: objectness, or without one, every class's."""
        return slice(4, 5 if self.coding == "yolo" else None)

    def can_reach(self, rows: np.ndarray, confidence: float) -> np.ndarray:
        """Which rows could score above `confidence`, from their logits alone."""
        return rows[:, self.bounding_columns].max(axis=1) >= logit(confidence)

    def grids(self, width: int, height: int) -> list[tuple[int, int]]:
        """Rows and columns of each level."""
        return [(-(-height // stride), -(-width // stride)) for stride in self.strides]

    def priors(self, width: int, height: int) -> np.ndarray:
        """Centre x, centre y, width, height and stride of every anchor."""
        levels = []
        for (rows, columns), stride, sizes in zip(self.grids(width, height), self.strides, self.anchors, strict=True):
            level = np.empty((rows, columns, len(sizes), 5), np.float32)
            level[..., 0] = (np.arange(columns)[None, :, None] + 0.5) * stride
            level[..., 1] = (np.arange(rows)[:, None, None] + 0.5) * stride
            level[..., 2:4] = sizes
            level[..., 4] = stride
            levels.append(level.reshape(-1, 5))
        return np.concatenate(levels)

    def boxes(self, rows: Any, priors: Any, xp: ModuleType = np) -> Any:
        """Corner boxes in input pixels."""
        if self.coding == "yolo":
            centred = xp.tanh(rows[..., :4] * 0.5)  # 2 sigmoid(t) - 1
            centre = priors[..., :2] + centred[..., :2] * priors[..., 4:]
            half = (centred[..., 2:] + 1) ** 2 * priors[..., 2:4] * 0.5
        else:
            centre = priors[..., :2] + rows[..., :2] * priors[..., 2:4]
            half = xp.exp(rows[..., 2:4].clip(max=10)) * priors[..., 2:4] * 0.5
        return xp.concatenate([centre - half, centre + half], axis=-1)

    def scores(self, rows: Any, xp: ModuleType = np) -> Any:
        """Confidence in each class."""
        odds = 1 / (1 + xp.exp(-rows[..., 4:].clip(min=-60)))
        return odds[..., 1:] * odds[..., :1] if self.coding == "yolo" else odds
