"""What is done to a frame, and doing it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..letterbox import Letterbox
from . import bank
from .levels import FULL_RANGE, stretch


@dataclass(frozen=True)
class Decision:
    levels: np.ndarray = field(default_factory=FULL_RANGE.copy)
    use_levels: bool = False
    benefits: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    use_bank: bool = False
    remedy: int = 0
    use_median: bool = False
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @property
    def route(self) -> str:
        return "bank" if self.use_bank else "levels" if self.use_levels else "frozen"

    @property
    def scale(self) -> float:
        return bank.REMEDIES[self.remedy].scale if self.use_bank else 1.0

    def apply(self, letterbox: Letterbox, tensors: Mapping[str, np.ndarray] | None) -> None:
        """Correct the picture. The BN weights are the caller's to apply."""
        if self.use_bank and tensors:
            across, down = bank.filter_kernels(tensors, self.weights)
            prepared = self.before_filter(letterbox.picture)
            letterbox.replace(cv2.sepFilter2D(prepared, -1, across, down, borderType=cv2.BORDER_REPLICATE))
        elif self.use_levels:
            letterbox.replace(self.levelled(letterbox.picture))

    def levelled(self, picture: np.ndarray) -> np.ndarray:
        return cv2.transform(picture, stretch(self.levels)) if self.use_levels else picture

    def before_filter(self, picture: np.ndarray) -> np.ndarray:
        cleaner = bank.REMEDIES[self.remedy].cleaner
        if cleaner == "minimum":
            picture = cv2.erode(picture, np.ones((3, 3), np.uint8))
        elif cleaner == "median" or self.use_median:
            picture = cv2.medianBlur(picture, 3)
        if self.scale != 1:
            picture = cv2.resize(picture, None, fx=self.scale, fy=self.scale)
        return cv2.transform(picture, stretch(self.levels))
