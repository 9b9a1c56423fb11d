"""The default method: soft labels from a teacher that sees more, and rehearsal of old scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import msgspec
import numpy as np

from edgekit_exporters.bank import faults
from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_exporters.models.folded import folded
from edgekit_runtime.detections import Detections
from edgekit_runtime.progress import track

from ..augment import Scene, compose
from ..batches import collate
from ..losses import detection_loss
from ..stepper import Stepper
from . import teacher
from .beliefs import Beliefs
from .guard import drift_limit
from .method import Method, Start
from .rehearsal import recalled, rehearsal_loss
from .student import Student

FAULTS = (faults.read_noise, faults.soft_focus, faults.compression, faults.haze, faults.night, faults.glare)
BATCH, REHEARSED, SMALLEST_WINDOW = 8, 6, 192
SMALLEST_SCALE, FAULT_SHARE, LEVELLED_SHARE = 0.45, 0.3, 0.25
RATE_PER_SQUARED_LIMIT, REHEARSAL_WEIGHT = 0.33, 3
FLOOR, PRIOR_STRENGTH = 0.05, 0.6
SHARPNESS, PIVOT = 1.6, 0.27  # sharpening raises scores above the pivot, and lowers those below it


@dataclass(frozen=True)
class Rehearse:
    COMPONENTS: ClassVar = ("views", "levels", "prior", "sharpening", "faults", "whitening", "rehearsal", "restraint")

    without: tuple[str, ...] = ()
    rounds: int = 3
    steps: int = 100
    learning_rate: float | None = None  # by default, larger for a model that may drift further

    def uses(self, component: str) -> bool:
        return component not in self.without

    def start(self, start: Start) -> Method:
        return _Rehearsing(self, start)


class _Rehearsing(Method):
    def __init__(self, settings: Rehearse, start: Start) -> None:
        self._uses, self._old_scenes = settings.uses, start.old_scenes
        self._source = folded(start.source)
        self._student = Student(start.source, start.old_scenes, self._uses("whitening"))
        rate = settings.learning_rate or RATE_PER_SQUARED_LIMIT * drift_limit(start.source) ** 2
        self._stepper = Stepper(self._student.changes, rate, start.steps, weight_decay=0)
        self._prior = np.ones(len(start.source.names))
        # By the frame's identity, with the frame itself so that the identity is not reused.
        self._labels: dict[int, tuple[np.ndarray, Beliefs]] = {}
        spec = start.source.input_spec
        side = max(max(spec.width, spec.height) // 64 * 32, SMALLEST_WINDOW)  # crops hold fewer empty pixels
        self._window = msgspec.structs.replace(spec, width=min(side, spec.width), height=min(side, spec.height))

    def prepare(self, frames: Sequence[np.ndarray]) -> None:
        self._labels = {id(frame): (frame, self._raw_labels(frame)) for frame in track(frames, "labelling")}
        if self._uses("prior"):
            raw = [beliefs for _, beliefs in self._labels.values()]
            self._prior = teacher.site_prior(raw, PRIOR_STRENGTH)
        labels = [self._soft_labels(frame) for frame in frames]
        ends = np.cumsum([len(beliefs.xyxy) for beliefs in labels])
        self._scenes = [
            Scene(frame, beliefs.xyxy, np.arange(end - len(beliefs.xyxy), end))
            for frame, beliefs, end in zip(frames, labels, ends, strict=True)
        ]
        self._beliefs = self._source.anchors.new_tensor(np.concatenate([beliefs.scores for beliefs in labels]))

    def step(self, random: np.random.Generator) -> None:
        student, device = self._student.current(), self._beliefs.device
        batch = collate([self._picture(random) for _ in range(BATCH)]).to(device)
        with bf16_where_native(device):
            rows = student(batch.images)
        loss = detection_loss(student.head_spec, rows, student.priors(batch.images), batch, self._beliefs)
        if self._uses("rehearsal"):
            old = recalled(self._old_scenes, REHEARSED, random).to(device)
            loss = loss + REHEARSAL_WEIGHT * rehearsal_loss(student, self._source, old)
        self._stepper.step(loss)

    def network(self) -> Network:
        return self._student.network(self._stepper.average)

    def pseudo_labels(self, image: np.ndarray) -> Detections:
        return self._soft_labels(image).detections()

    def thresholds(self) -> np.ndarray:
        return np.full(len(self._prior), FLOOR)

    def state_dict(self) -> dict[str, Any]:
        return self._stepper.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._stepper.load_state_dict(state)

    def _raw_labels(self, image: np.ndarray) -> Beliefs:
        if id(image) in self._labels:
            return self._labels[id(image)][1]
        shown = teacher.levelled(image) if self._uses("levels") else image
        return teacher.label(self._source, shown, teacher.VIEWS if self._uses("views") else [(1, False)])

    def _soft_labels(self, image: np.ndarray) -> Beliefs:
        beliefs = teacher.under_prior(self._raw_labels(image), self._prior)
        xyxy, scores = beliefs.at(beliefs.confidence > FLOOR)
        total = scores.sum(axis=1, keepdims=True)
        certainty = total.clip(max=0.97)
        odds = certainty / (1 - certainty) * (1 - PIVOT) / PIVOT
        odds = odds ** (SHARPNESS if self._uses("sharpening") else 1) * PIVOT / (1 - PIVOT)
        # A `yolo` score is discounted by its box's quality, and the loss will discount it again.
        undone = 0.85 if self._source.coding == "yolo" else 1
        return Beliefs(xyxy, scores / total * (odds / (1 + odds) / undone).clip(max=1))

    def _picture(self, random: np.random.Generator) -> Scene:
        scene = self._scenes[random.integers(len(self._scenes))]
        if self._uses("levels") and random.random() < LEVELLED_SHARE:  # as `routed` will show it
            scene = scene._replace(image=teacher.levelled(scene.image))
        picture = compose([scene], self._source.input_spec, SMALLEST_SCALE, True, random, self._window)
        if self._uses("faults") and random.random() < FAULT_SHARE:
            fault = FAULTS[random.integers(len(FAULTS))]
            faulty = fault(picture.image.astype(np.float32), random.uniform(0, 0.4), random)
            return picture._replace(image=cv2.convertScaleAbs(faulty.clip(0)))
        return picture
