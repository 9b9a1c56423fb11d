"""Proposes new offsets by gradient descent, and judges them on frames that they were not fitted to."""

import contextlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_runtime.agreement import agreement, matched_mass
from edgekit_runtime.boxes import mirrored
from edgekit_runtime.bundle import Bundle
from edgekit_runtime.detections import Detections, Selection

from ..twin import BoundLayers, bundled_network
from .protocol import FITTED_FRAMES, Shown, Task, with_offsets

LEARNING_RATE, MATCHED_LAYERS = 0.01, 42
MIN_GAIN, MIN_SIGMAS = 0.03, 1.5
_SELECTION = Selection(confidence=0.02, max_detections=50)


class _Enough(Exception):
    """Ends a forward pass once every matched layer has been seen."""


class Refiner:
    def __init__(self, bundle: Bundle) -> None:
        self._network = bundled_network(bundle)
        by_name, table = self._network.bn_layers(), bundle.manifest.bn_layers
        self._matched = [by_name[layer.name] for layer in table[1:MATCHED_LAYERS]]
        self._early = BoundLayers(self._network, [layer.name for layer in table if layer.early])

    def improve(self, task: Task) -> tuple[np.ndarray, bool]:
        """The offsets to use from now on, and whether they are new."""
        fitted, judges = task.frames[:FITTED_FRAMES], task.frames[FITTED_FRAMES:]
        offsets, scores = task.offsets, self.scores(judges, task.offsets)
        # What was accepted earlier must keep earning its place, or errors would add up.
        if offsets.any():
            plain = self.scores(judges, np.zeros_like(offsets))
            if (plain.mean(axis=1) > scores.mean(axis=1)).any():
                offsets, scores = np.zeros_like(offsets), plain
        candidate = self.propose(fitted, offsets)
        if not np.isfinite(candidate).all():
            return offsets, False
        gains, steadiness = self.scores(judges, candidate) - scores
        needed = max(MIN_GAIN * max(scores[0].mean(), 0.3), MIN_SIGMAS * gains.std(ddof=1) / np.sqrt(len(gains)))
        return (candidate, True) if gains.mean() > needed and steadiness.mean() > 0 else (offsets, False)

    @torch.enable_grad()
    def propose(self, frames: Sequence[Shown], offsets: np.ndarray) -> np.ndarray:
        """Pull the inputs of later BN layers towards the statistics that they were trained on.

        That helps where the fault is what differs, and harms where the content is; the trial tells which.
        """
        candidate = torch.tensor(offsets, requires_grad=True)
        optimiser = torch.optim.Adam([candidate], LEARNING_RATE)
        for frame in frames:
            optimiser.zero_grad()
            self._mismatch(frame, candidate).backward()
            optimiser.step()
        return candidate.detach().numpy()

    def scores(self, frames: Sequence[Shown], offsets: np.ndarray) -> np.ndarray:
        """For each frame, the confidence in boxes that it shares with its mirror image, and below that the two's
        agreement, which raising every score does not improve."""
        pairs = [[self.detect(frame, offsets, mirror) for mirror in (False, True)] for frame in frames]
        return np.array([[measure(*pair) for pair in pairs] for measure in (matched_mass, agreement)])

    @torch.no_grad()
    def detect(self, frame: Shown, offsets: np.ndarray, mirror: bool = False) -> Detections:
        picture = frame.placement.picture(frame.canvas)
        canvas = self._network.snug_canvas(picture[:, ::-1] if mirror else picture)
        rows = self._rows(canvas, frame.bn, torch.from_numpy(offsets))
        found = self._network.select(rows, _SELECTION, frame.placement._replace(left=0, top=0), canvas.shape[1::-1])
        if mirror:
            found.xyxy[:] = mirrored(found.xyxy, frame.placement.frame_width)
        return found

    def _mismatch(self, frame: Shown, offsets: Tensor) -> Tensor:
        terms = []

        def measure(layer: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
            x = inputs[0].float()
            mean = x.mean(dim=(0, 2, 3))
            variance = (x - mean[:, None, None]).square().mean(dim=(0, 2, 3))
            trained = layer.get_buffer("running_var") + layer.eps
            drift = (mean - layer.get_buffer("running_mean")).abs() / trained.sqrt()
            terms.append((drift + 0.5 * ((variance + layer.eps) / trained).log().abs()).mean())
            if len(terms) == len(self._matched):
                raise _Enough

        with contextlib.ExitStack() as hooks, contextlib.suppress(_Enough):
            for layer in self._matched:
                hooks.enter_context(layer.register_forward_pre_hook(measure))
            # Padding has statistics of its own.
            self._rows(self._network.snug_canvas(frame.placement.picture(frame.canvas)), frame.bn, offsets)
        return torch.stack(terms).mean()

    def _rows(self, canvas: np.ndarray, bn: np.ndarray, offsets: Tensor) -> Tensor:
        self._early.bind(with_offsets(torch.tensor(bn), offsets, torch)[:2])
        with bf16_where_native(offsets.device):
            return self._network(torch.from_numpy(canvas[None]))[0]
