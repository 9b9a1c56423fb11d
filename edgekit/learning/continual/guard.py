"""Judges a student without labels: how far it has drifted on old scenes, and whether it has collapsed on the new."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from edgekit_exporters.models import Network
from edgekit_exporters.models.folded import folded
from edgekit_runtime.agreement import mass, matched_mass
from edgekit_runtime.detections import Detections
from edgekit_runtime.errors import CheckFailed

from ..stepper import follow
from . import teacher
from .beliefs import look, snug_letterbox

FAINTEST, SURE = 0.05, 0.15
LEAST_MASS, MOST_AGREEMENT_LOST = 0.25, 0.1


def drift_limit(network: Network) -> float:
    """7.7% for four classes and 5.6% for eighty: the more classes compete, the more accuracy a given drift costs."""
    return 0.09 * len(network.names) ** -0.11


class Guard:
    """`old_scenes` must be ones that the student has not rehearsed."""

    def __init__(self, source: Network, old_scenes: Tensor, frames: Sequence[np.ndarray]) -> None:
        self._source, source = source, folded(source)
        self._old_scenes, self._frames = old_scenes.to(source.anchors.device), frames
        self._old_scores = self._scores(source)
        views = (teacher.label(source, teacher.levelled(frame), teacher.VIEWS) for frame in frames)
        self._reference = [beliefs.at(beliefs.confidence > FAINTEST).detections() for beliefs in views]
        if not any((found.confidence > SURE).any() for found in self._reference):
            raise CheckFailed("the model finds nothing in the footage, so there is nothing to learn from")
        self._mass, self._agreement = self._on_site(source)

    def drift(self, student: Network) -> float:
        """The relative change of the scores on old scenes."""
        return ((self._scores(student) - self._old_scores).norm() / self._old_scores.norm()).item()

    @torch.no_grad()
    def restrained(self, student: Network) -> Network:
        """`student`, with its weights drawn back towards the source's until its drift is within the limit."""
        limit = drift_limit(student)
        while (drift := self.drift(student)) > limit:
            follow(student, self._source, 1 - 0.98 * limit / drift)
        return student

    def collapse(self, student: Network) -> str | None:
        """What has gone wrong on the site's own frames, if anything has."""
        found, agreement = self._on_site(folded(student))
        if found < LEAST_MASS * self._mass:
            return f"its confidence in what it finds fell to {found / self._mass:.0%} of the input model's"
        if agreement < self._agreement - MOST_AGREEMENT_LOST:
            return f"its agreement with a closer look at the frames fell from {self._agreement:.2f} to {agreement:.2f}"
        return None

    @torch.no_grad()
    def _scores(self, network: Network) -> Tensor:
        return network.head_spec.scores(network(self._old_scenes), torch)

    def _on_site(self, network: Network) -> tuple[float, float]:
        found = [self._detect(network, frame) for frame in self._frames]
        own, wanted = sum(map(mass, found)), sum(map(mass, self._reference))
        return own, sum(map(matched_mass, found, self._reference)) / float(np.sqrt(own * wanted) + 1e-9)

    def _detect(self, network: Network, frame: np.ndarray) -> Detections:
        return look(network, snug_letterbox(network, frame), FAINTEST).distinct(teacher.SAME_OBJECT).detections()
