"""Which anchors answer for which label, in each box coding."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from edgekit_runtime.anchors import HeadSpec
from edgekit_runtime.boxes import iou

from .augment import IGNORE
from .batches import Batch

FEWEST_ANCHORS = 4
MAX_SHAPE_RATIO = 4  # a `yolo` row cannot express a box more than four times its anchor


class Assignment(NamedTuple):
    positive: tuple[Tensor, Tensor]  # image and anchor
    xyxy: Tensor  # each positive's label
    class_id: Tensor
    counted: Tensor  # image × anchor: 0 inside ignored regions

    def spread(self, values: Tensor) -> Tensor:
        """From one row for each positive to image × anchor × column; the highest value wins a shared anchor."""
        images, anchors = self.counted.shape
        index = (self.positive[0] * anchors + self.positive[1])[:, None].expand_as(values)
        blank = values.new_zeros(images * anchors, values.shape[1])
        return blank.scatter_reduce_(0, index, values, "amax").view(images, anchors, -1)


def assign(head: HeadSpec, priors: Tensor, batch: Batch) -> Assignment:
    choose = _near_cells if head.coding == "yolo" else _overlapping_anchors
    found = []
    counted = priors.new_ones(len(batch.xyxy), len(priors))
    for image, (xyxy, class_id) in enumerate(zip(batch.xyxy, batch.class_id, strict=True)):
        real = class_id != IGNORE
        label, anchor = choose(xyxy[real], priors)
        found.append((torch.full_like(anchor, image), anchor, xyxy[real][label], class_id[real][label]))
        regions = xyxy[~real, None]
        inside = ((priors[:, :2] >= regions[..., :2]) & (priors[:, :2] <= regions[..., 2:])).all(dim=-1)
        counted[image, inside.any(dim=0)] = 0
        counted[image, anchor] = 1
    images, anchors, boxes, classes = map(torch.cat, zip(*found, strict=True))
    return Assignment((images, anchors), boxes, classes, counted)


def centre_and_size(xyxy: Tensor) -> tuple[Tensor, Tensor]:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2, xyxy[..., 2:] - xyxy[..., :2]


def _near_cells(xyxy: Tensor, priors: Tensor) -> tuple[Tensor, ...]:
    """Anchors of a like shape, in the label's cell and in the two neighbours nearest to its centre."""
    centre, size = centre_and_size(xyxy)
    label, anchor = ((centre[:, :1] - priors[:, 0]).abs() < priors[:, 4]).nonzero(as_tuple=True)
    cells = (centre[label] - priors[anchor, :2]).abs() / priors[anchor, 4:]
    ratio = (size[label] / priors[anchor, 2:4]).log().abs().amax(dim=1)
    good = (cells.amax(dim=1) < 1) & (cells.amin(dim=1) <= 0.5) & (ratio < math.log(MAX_SHAPE_RATIO))
    return label[good], anchor[good]


def _overlapping_anchors(xyxy: Tensor, priors: Tensor) -> tuple[Tensor, ...]:
    """Anchors that overlap a label by half; a small or thin label, which none does, still gets its best few."""
    if not len(xyxy):
        return (xyxy.new_zeros(0, dtype=torch.long),) * 2
    corners = torch.cat([priors[:, :2] - priors[:, 2:4] / 2, priors[:, :2] + priors[:, 2:4] / 2], dim=1)
    overlap = iou(xyxy[:, None], corners, torch)
    # A box inside an anchor overlaps it equally wherever it lies, so nearness breaks the ties.
    distance = torch.cdist(centre_and_size(xyxy)[0], priors[:, :2]) / priors[:, 4]
    overlap[torch.arange(len(xyxy))[:, None], (overlap - 0.01 * distance).topk(FEWEST_ANCHORS).indices] += 1
    best, label = overlap.max(dim=0)
    anchor = (best >= 0.5).nonzero()[:, 0]
    return label[anchor], anchor
