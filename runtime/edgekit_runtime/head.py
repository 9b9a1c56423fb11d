"""The network's last layer, applied only to the cells whose gate passes."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from . import graph_names
from .anchors import logit
from .manifest import Manifest

# A low-precision gate can read a little under the exact logit that it bounds.
GATE_MARGIN = 0.3


class Outputs(NamedTuple):
    """What a graph returned. The arrays are valid until its runner's next call."""

    tensors: Mapping[str, np.ndarray]
    feature_grids: Mapping[str, tuple[float, int]]

    def features(self, name: str, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        values = self.tensors[name][cells]
        if name not in self.feature_grids:
            return values
        step, zero = self.feature_grids[name]
        return (values - np.float32(zero)) * np.float32(step)


class Candidates(NamedTuple):
    rows: np.ndarray
    anchors: np.ndarray  # each row's index among all anchors


class SparseHead:
    def __init__(self, manifest: Manifest, tensors: Mapping[str, np.ndarray]) -> None:
        self.spec, size = manifest.head, (manifest.input.width, manifest.input.height)
        self.priors = self.spec.priors(*size)
        self.first_cells = np.cumsum([0, *(rows * columns for rows, columns in self.spec.grids(*size))])
        levels = range(len(self.spec.strides))
        self.weights = [tensors[f"weight_{level}"] for level in levels]  # channel × (anchor, column)
        self._biases = [tensors[f"bias_{level}"] for level in levels]
        self.anchors_per_cell = len(self.spec.anchors[0])
        self._columns = self.spec.first_class + len(manifest.names)
        self._nothing = Candidates(np.empty((0, self._columns), np.float32), np.empty(0, np.intp))
        parts = range(1 if self.spec.coding == "yolo" else 2)
        self.feature_names = [[graph_names.features(level, part) for part in parts] for level in levels]

    def features(self, outputs: Outputs, level: int, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.concatenate([outputs.features(name, cells) for name in self.feature_names[level]], axis=1)

    def candidates(self, outputs: Outputs, confidence: float) -> Candidates:
        """Every anchor that can score above `confidence`."""
        cells = (outputs.tensors[graph_names.GATE][0] > logit(confidence) - GATE_MARGIN).nonzero()[0]
        if not len(cells):
            return self._nothing
        rows, anchors = self.at_cells(outputs, cells)
        passed = self.spec.can_reach(rows, confidence)
        return Candidates(rows[passed], anchors[passed])

    def at_cells(self, outputs: Outputs, cells: np.ndarray) -> Candidates:
        """All anchors of `cells`, which are sorted and numbered across levels."""
        rows = np.empty((len(cells), 1, self.anchors_per_cell * self._columns), np.float32)
        edges = np.searchsorted(cells, self.first_cells).tolist()
        for level, (start, stop) in enumerate(itertools.pairwise(edges)):
            if start < stop:
                features = self.features(outputs, level, cells[start:stop] - self.first_cells[level])
                # One product for each cell: a single large one would wake BLAS's threads, whatever `threads` says.
                np.matmul(features[:, None], self.weights[level], out=rows[start:stop])
                rows[start:stop] += self._biases[level]
        anchors = cells[:, None] * self.anchors_per_cell + np.arange(self.anchors_per_cell)
        return Candidates(rows.reshape(-1, self._columns), anchors.ravel())

    def locate(self, anchor: int) -> tuple[int, int]:
        """An anchor's level, and its cell within that level."""
        cell = anchor // self.anchors_per_cell
        level = int(np.searchsorted(self.first_cells, cell, side="right")) - 1
        return level, int(cell - self.first_cells[level])

    def decode(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """Boxes in input pixels, and scores for each class."""
        return self.spec.boxes(candidates.rows, self.priors[candidates.anchors]), self.spec.scores(candidates.rows)
