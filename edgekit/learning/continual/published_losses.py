"""The BiFPN-YOLO paper's losses (equations 9 to 14), and that of Learning without Forgetting."""

import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit_runtime.anchors import HeadSpec
from edgekit_runtime.boxes import area, intersection

from ..assignment import assign
from ..batches import Batch

MASK_SCORE = 0.1
GIOU_WEIGHT, TEMPERATURE = 2.0, 2.0  # the paper gives no values


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    shared = intersection(a, b, torch)
    union = area(a) + area(b) - shared + 1e-9
    hull = (torch.maximum(a[:, 2:], b[:, 2:]) - torch.minimum(a[:, :2], b[:, :2])).prod(dim=1) + 1e-9
    return shared / union - (hull - union) / hull


def pseudo_label_loss(head: HeadSpec, rows: Tensor, priors: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy at every anchor and GIoU at the positive ones, over the number of those."""
    assigned = assign(head, priors, batch)
    chosen, wanted = rows[assigned.positive], F.one_hot(assigned.class_id, rows.shape[2] - head.first_class).float()
    if head.coding == "yolo":
        present = assigned.spread(torch.ones_like(wanted[:, :1]))
        entropy = _entropy(rows[..., 4:5], present) + _entropy(chosen[:, 5:], wanted)
    else:
        entropy = _entropy(rows[..., 4:], assigned.spread(wanted))
    overlap = generalised_iou(head.boxes(chosen, priors[assigned.positive[1]], torch), assigned.xyxy)
    return (entropy + GIOU_WEIGHT * (1 - overlap).sum()) / max(len(chosen), 1)


def class_distillation(head: HeadSpec, student: Tensor, teacher: Tensor) -> Tensor:
    new, old = ((rows[..., head.first_class :] / TEMPERATURE).log_softmax(dim=-1) for rows in (student, teacher))
    return (old.exp() * (old - new)).mean() * TEMPERATURE**2


def box_distillation(head: HeadSpec, student: Tensor, teacher: Tensor) -> Tensor:
    mask = head.scores(teacher, torch).amax(dim=-1) > MASK_SCORE
    return (student[..., :4][mask] - teacher[..., :4][mask]).abs().sum() / (mask.sum() + 1e-6)


def response_distillation(student: Tensor, source: Tensor) -> Tensor:
    """Li and Hoiem's softened cross-entropy, on each of a detector's sigmoid outputs."""
    new, old = student[..., 4:] / TEMPERATURE, (source[..., 4:] / TEMPERATURE).sigmoid()
    return _entropy(new, old) * TEMPERATURE**2 / new[..., 0].numel()


def _entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
