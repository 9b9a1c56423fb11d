"""Judges a student, and its pseudo-labels, on a labelled set."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from edgekit_exporters.models import Network
from edgekit_exporters.models.folded import folded
from edgekit_runtime.detections import Detections
from edgekit_runtime.images import read_image
from edgekit_runtime.sources.files import evenly

from ...datasets import read_set
from ...evaluation.matching import match
from ..train import validate

PURITY_IMAGES = 16


class Check:
    def __init__(self, path: Path, source: Network) -> None:
        self.name, self.labelled = str(path), read_set(path).for_model(source.names)

    def map50(self, network: Network) -> float:
        return validate(folded(network), self.labelled)[0]

    def purity(self, label: Callable[[np.ndarray], Detections]) -> float | None:
        """The percentage of pseudo-labels that are right, among the classes that a sample of the set has labels for."""
        samples = [sample for sample in self.labelled.samples if not sample.ignored.all()]
        sample = self.labelled.subset([samples[index] for index in evenly(len(samples), PURITY_IMAGES)])
        matches = match(sample, [label(read_image(one.path)) for one in sample.samples])
        hits = np.concatenate([one.hit for one in matches.values()])
        return 100 * float(hits.mean()) if len(hits) else None
