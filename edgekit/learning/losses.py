"""Each box coding's loss."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit_runtime.anchors import HeadSpec
from edgekit_runtime.boxes import iou

from .assignment import Assignment, assign, centre_and_size
from .batches import Batch


def detection_loss(head: HeadSpec, rows: Tensor, priors: Tensor, batch: Batch, beliefs: Tensor | None = None) -> Tensor:
    """For uncertain labels, each `class_id` is a row of `beliefs`, which holds the chance of every class."""
    assigned = assign(head, priors, batch)
    classes = rows.shape[2] - head.first_class
    wanted = F.one_hot(assigned.class_id, classes).float() if beliefs is None else beliefs[assigned.class_id]
    loss = _yolo_loss if head.coding == "yolo" else _retina_loss
    return loss(head, rows, priors, assigned, wanted, wanted.sum(dim=1).clamp(max=1))


def complete_iou(found: Tensor, wanted: Tensor) -> Tensor:
    """IoU less penalties for the distance between centres and for unlike aspect (Zheng et al., 2020)."""
    overlap = iou(found, wanted, torch)
    (centre, size), (wanted_centre, wanted_size) = centre_and_size(found), centre_and_size(wanted)
    hull = torch.maximum(found[:, 2:], wanted[:, 2:]) - torch.minimum(found[:, :2], wanted[:, :2])
    distance = (centre - wanted_centre).square().sum(dim=1) / hull.square().sum(dim=1)
    aspect = (2 / math.pi * (torch.atan2(*wanted_size.T) - torch.atan2(*(size.T + 1e-6)))).square()
    return overlap - distance - aspect * (aspect / (1 - overlap + aspect + 1e-7)).detach()


def _yolo_loss(
    head: HeadSpec, rows: Tensor, priors: Tensor, assigned: Assignment, wanted: Tensor, certainty: Tensor
) -> Tensor:
    """CIoU for boxes, and cross-entropy for classes and for objectness, whose target is the box's quality."""
    chosen = rows[assigned.positive]
    quality = complete_iou(head.boxes(chosen, priors[assigned.positive[1]], torch), assigned.xyxy)
    target = assigned.spread((certainty * quality.detach())[:, None])[..., 0]
    objectness = F.binary_cross_entropy_with_logits(rows[..., 4], target, assigned.counted, reduction="sum")
    weight = certainty[:, None]
    classes = F.binary_cross_entropy_with_logits(chosen[:, 5:], wanted / weight, weight, reduction="sum")
    return (3 * (certainty * (1 - quality)).sum() + 0.4 * classes + objectness) / certainty.sum().clamp(min=1)


def _retina_loss(
    head: HeadSpec, rows: Tensor, priors: Tensor, assigned: Assignment, wanted: Tensor, certainty: Tensor
) -> Tensor:
    """Focal loss (α 0.25, γ 1.5) for classes and Huber loss (δ 0.1) for boxes, as EfficientDet is trained."""
    logits, target = rows[..., head.first_class :], assigned.spread(wanted)
    doubt = (logits.sigmoid() - target).abs()
    entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    focal = (entropy * doubt**1.5 * (0.75 - 0.5 * target) * assigned.counted[..., None]).sum()
    (centre, size), prior = centre_and_size(assigned.xyxy), priors[assigned.positive[1]]
    offsets = torch.cat([(centre - prior[:, :2]) / prior[:, 2:4], (size / prior[:, 2:4]).log()], dim=1)
    huber = F.huber_loss(rows[assigned.positive][:, :4], offsets, reduction="none", delta=0.1).sum(dim=1)
    return (focal + 12.5 * certainty @ huber) / (certainty.sum() + 1)
