"""A t-SNE map of what a network's head reads at each object."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.manifold import TSNE

from edgekit_exporters.models import Network
from edgekit_runtime.detections import Detections

from ..beliefs import snug_letterbox

FEWEST_OBJECTS = 5


def embed_objects(network: Network, frames: Sequence[np.ndarray], labels: Sequence[Detections]) -> np.ndarray:
    """A point for each label, or none if there are too few to map."""
    features = np.concatenate([_at_centres(network, *pair) for pair in zip(frames, labels, strict=True)])
    if len(features) < FEWEST_OBJECTS or not np.isfinite(features).all():
        return np.zeros((0, 2))
    return TSNE(perplexity=min(30, len(features) / 3), init="random", random_state=0).fit_transform(features)


@torch.no_grad()
def _at_centres(network: Network, frame: np.ndarray, found: Detections) -> np.ndarray:
    letterbox = snug_letterbox(network, frame)
    placed = letterbox.placement
    centres = found.xyxy.reshape(-1, 2, 2).mean(axis=1) * placed.width / placed.frame_width + placed[:2]
    image = torch.from_numpy(letterbox.canvas[None]).to(network.anchors.device)
    levels = []
    for maps, stride in zip(network.features(network.normalise(image)), network.strides, strict=True):
        cells = maps[-1][0].permute(2, 1, 0).cpu().numpy()
        columns, rows = np.minimum(centres // stride, np.array(cells.shape[:2]) - 1).astype(int).T
        levels.append(cells[columns, rows])
    return np.concatenate(levels, axis=1)
