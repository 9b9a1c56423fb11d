"""Holds the student to the source model's answers on old scenes."""

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_exporters.models.folded import folded
from edgekit_runtime.progress import track

from ..augment import Scene, compose
from .beliefs import look, snug_letterbox

FEATURE_WEIGHT, FAINTEST = 10, 0.003
LARGEST_ZOOM = 1.35


def real_old_scenes(frames: Sequence[np.ndarray], source: Network, side: int, seed: int) -> Tensor:
    """Crops of an earlier site's frames, mostly about what `source` finds in them."""
    random, quick = np.random.default_rng(seed), folded(source)
    window, crops = msgspec.structs.replace(source.input_spec, width=side, height=side), []
    for frame in track(frames, "reading old scenes"):
        found = look(quick, snug_letterbox(quick, frame), 0.25)
        scene = Scene(frame, found.xyxy, found.class_id)
        crops += [compose([scene], source.input_spec, 0.6, True, random, window).image for _ in range(2)]
    return torch.from_numpy(np.stack(crops))


def recalled(old_scenes: Tensor, count: int, random: np.random.Generator) -> Tensor:
    """Zoomed, mirrored and faded at random, so that a few pictures cannot be learned by heart."""
    side, crops = old_scenes.shape[1], []
    for index in random.integers(len(old_scenes), size=count):
        zoomed = round(side * random.uniform(1, LARGEST_ZOOM))
        top, left = random.integers(zoomed - side + 1, size=2)
        picture = cv2.resize(old_scenes[index].numpy(), (zoomed, zoomed))
        colour, contrast = random.uniform([0.3, 0.7], 1)  # dreams are gaudier than photographs
        mixing = contrast * (colour * np.eye(3) + (1 - colour) / 3)
        picture = cv2.transform(picture, np.hstack([mixing, np.full((3, 1), random.uniform(0, 255 * (1 - contrast)))]))
        crops.append(picture[top : top + side, left : left + side][:, :: random.choice([1, -1])])
    return torch.from_numpy(np.stack(crops))


def rehearsal_loss(student: Network, source: Network, images: Tensor) -> Tensor:
    """The gap in features everywhere, and in scores and boxes where the source sees something."""
    head, x = source.head_spec, source.normalise(images)
    with bf16_where_native(images.device):
        new_maps, old_maps = student.features(x), source.features(x)
        new, old = student.rows(new_maps), source.rows(old_maps)
    pairs = [(torch.cat(a, 1), torch.cat(b, 1)) for a, b in zip(new_maps, old_maps, strict=True)]
    features = sum((a - b).float().square().mean() / (b.float().square().mean() + 1e-6) for a, b in pairs)

    gates = head.bounding_columns
    presence = old[..., gates].sigmoid()
    scores = F.binary_cross_entropy_with_logits(new[..., gates], presence, reduction="sum")
    seen = presence.amax(dim=2) > FAINTEST
    weight, new, old = presence[seen].amax(dim=1, keepdim=True), new[seen], old[seen]
    if head.coding == "yolo":
        scores = scores + F.binary_cross_entropy_with_logits(new[:, 5:], old[:, 5:].sigmoid(), weight, reduction="sum")
    boxes = (weight * (new[:, :4] - old[:, :4]).square()).sum()
    return FEATURE_WEIGHT * features + (scores + boxes) / (weight.sum() + 5)
