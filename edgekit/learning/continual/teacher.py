"""A teacher that sees more than its student: levels, several scales, mirror images and the site's mix of classes."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgekit_exporters.models import Network
from edgekit_runtime.boxes import area, iou, mirrored
from edgekit_runtime.routing.router import Router

from .beliefs import Beliefs, look, snug_letterbox

View = tuple[float, bool]  # zoom, and whether it is mirrored
VIEWS = ((0.7, True), (1.0, False), (1.4, True), (2.0, False))
FAINTEST, SAME_OBJECT = 0.01, 0.5
CLEAR_SIDES = 32, 130  # in input pixels: a view's vote counts half on objects this small or this large


def levelled(image: np.ndarray) -> np.ndarray:
    return Router(None).decide(image).levelled(image)


def label(network: Network, image: np.ndarray, views: Sequence[View]) -> Beliefs:
    seen, scales = [], []
    for zoom, mirror in views:
        letterbox = snug_letterbox(network, cv2.flip(image, 1) if mirror else image, zoom)
        xyxy, scores = look(network, letterbox, FAINTEST)
        seen.append(Beliefs(mirrored(xyxy, image.shape[1]) if mirror else xyxy, scores))
        scales.append(letterbox.placement.width / image.shape[1])
    return fuse(seen, np.array(scales))


def fuse(views: Sequence[Beliefs], scales: np.ndarray) -> Beliefs:
    """One box for each object, scored by the views' root mean square; a view that misses it votes 0."""
    every = Beliefs.joined(views)
    if not len(every.xyxy):
        return every
    leaders = every.distinct(SAME_OBJECT)
    close = iou(leaders.xyxy[:, None], every.xyxy) > SAME_OBJECT
    member = close & (close.cumsum(axis=0) == 1)  # each box belongs to its best leader
    pull = member * every.confidence**2 + 1e-12
    xyxy = (pull @ every.xyxy / pull.sum(axis=1, keepdims=True)).astype(np.float32)

    votes = np.zeros((len(xyxy), len(views), every.scores.shape[1]), np.float32)
    view_of = np.repeat(np.arange(len(views)), [len(view.xyxy) for view in views])
    for leader, box in zip(*member.nonzero(), strict=True):
        vote = votes[leader, view_of[box]]
        np.maximum(vote, every.scores[box], out=vote)
    side = np.sqrt(area(xyxy))[:, None] * scales
    weight = 1 / (1 + (CLEAR_SIDES[0] / side) ** 3) / (1 + (side / CLEAR_SIDES[1]) ** 3)
    squares = np.einsum("bv,bvc->bc", weight / weight.sum(axis=1, keepdims=True), votes**2)
    return Beliefs(xyxy, np.sqrt(squares, dtype=np.float32))


def site_prior(labels: Sequence[Beliefs], strength: float) -> np.ndarray:
    """A weight for each class, up to 1, from how much of it the footage shows."""
    mass = np.sum([np.square(beliefs.scores).sum(axis=0) for beliefs in labels], axis=0) + 1e-9
    return (mass / mass.max()) ** strength


def under_prior(beliefs: Beliefs, prior: np.ndarray) -> Beliefs:
    """Doubt between classes is settled for the likelier one: on a road, half boat and half truck is a truck."""
    weighted = beliefs.scores * prior
    return beliefs._replace(scores=weighted * (beliefs.scores.sum(axis=1) / (weighted.sum(axis=1) + 1e-12))[:, None])
