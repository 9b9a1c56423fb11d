"""Runs a method round by round."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from edgekit_exporters.models import Network
from edgekit_runtime.detections import Detections
from edgekit_runtime.progress import track
from edgekit_runtime.sources.files import evenly

from .guard import Guard
from .method import Start
from .methods import Settings

PROBES, UNREHEARSED = 16, 8
COUNTED = 0.25  # fainter soft labels weigh too little to be worth counting or drawing


class Learner:
    def __init__(
        self, source: Network, settings: Settings, old_scenes: Tensor, frames: Sequence[np.ndarray], seed: int = 0
    ) -> None:
        self._settings, self._seed = settings, seed
        self.probes = [frames[index] for index in evenly(len(frames), PROBES)]
        self.guard = Guard(source, old_scenes[:UNREHEARSED], self.probes)
        self.method = settings.start(Start(source, old_scenes[UNREHEARSED:], settings.rounds * settings.steps))

    def round(self, number: int, frames: Sequence[np.ndarray]) -> Network:
        """The student after one more round. Each round has its own seed, so that a resumed run draws the same."""
        random = np.random.default_rng([self._seed, number])
        self.method.prepare(frames)
        for _ in track(range(self._settings.steps), f"round {number}"):
            self.method.step(random)
        student = self.method.network()
        return self.guard.restrained(student) if self._settings.uses("restraint") else student

    def pseudo_labels(self, image: np.ndarray) -> Detections:
        found = self.method.pseudo_labels(image)
        return found[found.confidence >= COUNTED]
