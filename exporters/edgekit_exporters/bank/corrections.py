"""Degrades crops of ordinary pictures, and learns corrections that pull the features back to the clean crop's."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor

from edgekit_runtime.progress import track
from edgekit_runtime.routing import bank

from .descent import Tensors, fresh_network, minimise
from .faults import CLEANED_FAULTS, degrade
from .steerable import Steerable
from .views import BAND_WIDTHS, band_taps, filtered, read

SETS, CROP, BATCH = 8, 160, 12
CLEAN_SHARE, SUITED_SHARE = 0.05, 0.7
REMEDY_SHARES = (0.27, 0.27, 0.27, 0.07, 0.12)  # a cleaner has one kind of fault to learn
RATES, ROUTER_RATE = {"taps": 1.5e-2, "gains": 6e-3, "shifts": 3e-3}, 2e-3


def fit_corrections(student: Steerable, pictures: Sequence[np.ndarray], steps: int) -> Tensors:
    lessons = _Lessons(student, pictures, count=max(steps, BATCH))
    cues = torch.cat([lessons.draw()[1] for _ in range(20)])
    fixed = {"cue_mean": cues.mean(0), "cue_scale": cues.std(0) + 1e-3}
    sets = {"gains": len(student.spreads), "shifts": len(student.spreads), "taps": 2 * len(BAND_WIDTHS)}
    learned = {name: torch.zeros(SETS, width) for name, width in sets.items()}
    learned |= fresh_network("router", len(bank.REMEDIES) * SETS, torch.Generator().manual_seed(0))
    bands = torch.block_diag(band_taps(), band_taps())

    def tensors() -> Tensors:
        """Shifts are learned in units of each channel's spread, and filters as gains of frequency bands."""
        return fixed | learned | {"shifts": learned["shifts"] * student.spreads, "taps": learned["taps"] @ bands}

    rates = {name: RATES.get(name, ROUTER_RATE) for name in learned}
    minimise(lambda: lessons.loss(tensors()), learned, rates, track(range(steps), "fitting the BN bank"), steps)
    return tensors()


class _Lessons:
    """Clean crops, each for one of the bank's remedies, with the frozen network's features on them."""

    @torch.no_grad()
    def __init__(self, student: Steerable, pictures: Sequence[np.ndarray], count: int) -> None:
        self._student, self._random = student, np.random.default_rng(0)
        self._remedies = self._random.choice(len(bank.REMEDIES), count, p=REMEDY_SHARES)
        self._crops = [self._crop(pictures[i % len(pictures)], index) for i, index in enumerate(self._remedies)]
        clean = torch.from_numpy(np.stack([_reference(crop) for crop in self._crops]))
        batches = [student(batch) for batch in track(clean.split(BATCH), "reading clean features")]
        self._targets = [torch.cat([torch.cat(maps, 1) for maps in level]) for level in zip(*batches, strict=True)]
        self._variances = [target[:64].float().var(dim=(0, 2, 3)).mean() + 1e-6 for target in self._targets]
        self._attention = torch.cat([self._objectness(batch) for batch in batches])

    def draw(self) -> tuple[Tensor, Tensor, np.ndarray]:
        """Degraded views, their cues, and which crops they show."""
        source = self._random.integers(len(self._crops), size=BATCH)
        views = [self._view(self._crops[index], self._remedies[index]) for index in source]
        images, cues = (torch.from_numpy(np.stack(part)) for part in zip(*views, strict=True))
        return images, cues, source

    def loss(self, tensors: Tensors) -> Tensor:
        images, cues, source = self.draw()
        weights = bank.blend_weights(tensors, cues)[np.arange(BATCH), self._remedies[source]]
        images = filtered(images, bank.filter_kernels(tensors, weights, torch))
        features = self._student(images, weights @ tensors["gains"], weights @ tensors["shifts"])
        errors = [
            (torch.cat(maps, 1) - target[source]).float().square().mean(dim=1).flatten(1) / variance
            for maps, target, variance in zip(features, self._targets, self._variances, strict=True)
        ]
        attention = self._attention[source]
        # The root keeps the worst faults from drowning out the rest.
        return ((torch.cat(errors, 1) * attention).sum(1) / attention.sum(1) + 0.003).sqrt().mean()

    def _view(self, crop: np.ndarray, remedy: int) -> tuple[np.ndarray, np.ndarray]:
        if self._random.random() >= CLEAN_SHARE:
            cleaner = bank.REMEDIES[remedy].cleaner
            suited = CLEANED_FAULTS[cleaner] if cleaner and self._random.random() < SUITED_SHARE else None
            crop = degrade(crop, self._random, suited)
        cues, decision = read(crop)
        return replace(decision, remedy=remedy).before_filter(crop), cues

    def _objectness(self, features: list[list[Tensor]]) -> Tensor:
        """Cells that hold an object count most; coarse levels have few cells, so each counts for more."""
        network = self._student.network
        scores = network.head_spec.scores(self._student.rows(features), torch)
        best = scores.view(len(scores), -1, network.anchors.shape[1] * scores.shape[2]).amax(dim=2)
        strides = torch.cat([torch.full((maps[0][0, 0].numel(),), 2.0**level) for level, maps in enumerate(features)])
        return (1 + 30 * best.sqrt()) * strides

    def _crop(self, picture: np.ndarray, remedy: int) -> np.ndarray:
        side = round(CROP / bank.REMEDIES[remedy].scale)
        missing = [max(side - length, 0) for length in picture.shape[:2]]
        picture = cv2.copyMakeBorder(picture, 0, missing[0], 0, missing[1], cv2.BORDER_REFLECT)
        top, left = (self._random.integers(length - side + 1) for length in picture.shape[:2])
        return picture[top : top + side, left : left + side][:, :: self._random.choice([1, -1])].copy()


def _reference(crop: np.ndarray) -> np.ndarray:
    return read(crop).decision.levelled(cv2.resize(crop, (CROP, CROP)))
