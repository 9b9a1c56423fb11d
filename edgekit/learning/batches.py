"""Seeded batches of augmented pictures."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from edgekit_runtime.images import read_image
from edgekit_runtime.letterbox import InputSpec

from ..datasets import Sample
from .augment import IGNORE, LARGEST, Scene, compose
from .cluster import Cluster
from .transplant import transplant

CACHE_BYTES = 2 * 2**30


class Batch(NamedTuple):
    images: Tensor  # uint8, BGR, channels last
    xyxy: list[Tensor]
    class_id: list[Tensor]

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.images.to(device), [t.to(device) for t in self.xyxy], [t.to(device) for t in self.class_id])


class Draw(NamedTuple):
    """All that decides one picture, so that a resumed run and any worker draw the same one."""

    seed: int
    epoch: int
    sample: int
    mosaic_share: float


class Pictures(Dataset[Scene]):
    def __init__(
        self, samples: Sequence[Sample], spec: InputSpec, smallest: float, flip: bool, balance: bool, paste: int = 0
    ) -> None:
        self._samples, self._spec, self._smallest, self._flip = samples, spec, smallest, flip
        self._chances = _favouring_rare_classes(samples) if balance else None
        self._paste, self._boxes = paste, _boxes_by_class(samples) if paste else []
        # Filled up front, so that forked workers share it.
        self._cache: list[Scene] = []
        room = CACHE_BYTES
        while room > 0 and len(self._cache) < len(samples):
            self._cache.append(self._scene(len(self._cache)))
            room -= self._cache[-1].image.nbytes

    def __getitem__(self, draw: Draw) -> Scene:
        random = np.random.default_rng(draw[:3])
        others = random.choice(len(self._samples), 3 * (random.random() < draw.mosaic_share), p=self._chances)
        scenes = [self._scene(index) for index in random.permutation([draw.sample, *others])]
        picture = compose(scenes, self._spec, self._smallest, self._flip, random)
        chosen = [random.choice(self._boxes[random.integers(len(self._boxes))]) for _ in range(self._paste)]
        return transplant(picture, [(self._scene(sample), box) for sample, box in chosen], self._flip, random)

    def epoch(self, seed: int, epoch: int, batch_size: int, mosaic_share: float, cluster: Cluster) -> DataLoader:
        """This process's batches. The order wraps round, so that every batch on every process is full."""
        order = np.random.default_rng([seed, epoch]).permutation(len(self._samples))
        steps = -(-len(order) // (batch_size * cluster.size))
        mine = np.resize(order, (steps, cluster.size, batch_size))[:, cluster.rank].tolist()
        batches = [[Draw(seed, epoch, sample, mosaic_share) for sample in batch] for batch in mine]
        return DataLoader(self, batch_sampler=batches, collate_fn=collate, num_workers=cluster.loader_workers)

    def _scene(self, index: int) -> Scene:
        if index < len(self._cache):
            return self._cache[index]
        sample = self._samples[index]
        image, size = read_image(sample.path), np.array(sample.size)
        needed = LARGEST * min(self._spec.width / size[0], self._spec.height / size[1])
        kept = np.maximum(np.rint(size * min(needed, 1)), 1).astype(int)
        image = cv2.resize(image, kept.tolist(), interpolation=cv2.INTER_AREA)
        return Scene(image, sample.xyxy * np.tile(kept / size, 2), np.where(sample.ignored, IGNORE, sample.class_id))


def _favouring_rare_classes(samples: Sequence[Sample]) -> np.ndarray:
    """Each image's chance, in inverse proportion to the number of images that show its rarest class."""
    shown = [np.unique(sample.class_id) for sample in samples]
    images = np.bincount(np.concatenate(shown))
    weights = 1 / np.array([images[classes].min(initial=len(samples)) for classes in shown])
    return weights / weights.sum()


def _boxes_by_class(samples: Sequence[Sample]) -> list[np.ndarray]:
    """For each class that has any, its boxes as rows of (sample, box)."""
    boxes = defaultdict(list)
    for index, sample in enumerate(samples):
        for box in np.flatnonzero(~sample.ignored):
            boxes[sample.class_id[box]].append((index, box))
    return [np.array(rows) for rows in boxes.values()]


def collate(scenes: Sequence[Scene]) -> Batch:
    images, boxes, classes = ([torch.from_numpy(array) for array in field] for field in zip(*scenes, strict=True))
    return Batch(torch.stack(images), boxes, classes)
