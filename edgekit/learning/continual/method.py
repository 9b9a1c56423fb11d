"""What every way of learning offers to the loop that runs it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from edgekit_exporters.models import Network
from edgekit_runtime.detections import Detections


class Start(NamedTuple):
    source: Network
    old_scenes: Tensor  # square uint8 BGR pictures that stand for what must not be forgotten
    steps: int  # of all rounds together


class Method:
    """One run of a method. It leaves `source` as it is."""

    def prepare(self, frames: Sequence[np.ndarray]) -> None:
        """Begin a round on these frames."""
        raise NotImplementedError

    def step(self, random: np.random.Generator) -> None:
        raise NotImplementedError

    def network(self) -> Network:
        """A copy of the student as it stands."""
        raise NotImplementedError

    def pseudo_labels(self, image: np.ndarray) -> Detections:
        """What the student would now be taught is in `image`."""
        raise NotImplementedError

    def thresholds(self) -> np.ndarray:
        """For each class, the teacher's score from which a box is a pseudo-label."""
        raise NotImplementedError

    def state_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def load_state_dict(self, state: dict[str, Any]) -> None:
        raise NotImplementedError
