"""The BiFPN-YOLO paper's method (sections 3.2 to 3.4), and the three that it is compared with."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from edgekit_exporters.mixed_precision import bf16_where_native
from edgekit_exporters.models import Network
from edgekit_runtime.detections import Detections
from edgekit_runtime.letterbox import Letterbox

from ..augment import Scene
from ..batches import collate
from ..stepper import Stepper, follow
from . import published_losses as losses
from .beliefs import Beliefs, look, read_rows, snug_letterbox
from .elastic import Elastic
from .hard_labels import LOWEST, RECOVERY_IOU, Thresholds, recovered
from .method import Method, Start

BATCH, WEIGHT_DECAY, TEACHER_MOMENTUM = 4, 5e-4, 0.999
FAINTEST, SAME_OBJECT = 0.1, 0.45
ELASTIC_WEIGHT = 100.0


@dataclass(frozen=True)
class Published:
    COMPONENTS: ClassVar = ("thresholds", "recovery", "class-distillation", "box-distillation", "ema")

    without: tuple[str, ...] = ()
    rounds: int = 10
    steps: int = 10
    learning_rate: float = 5e-5
    beta: float = 1.0
    max_divergence: float = 0.2
    literal_mean: bool = False
    # A comparison's student labels for itself at 0.5, and has at most this one guard against forgetting.
    comparison: Literal["self-training", "ewc", "lwf"] | None = None

    def uses(self, component: str) -> bool:
        return not self.comparison and component in self.COMPONENTS and component not in self.without

    def start(self, start: Start) -> Method:
        return _Online(self, start)


class _Online(Method):
    """Each step labels the batch that it then learns from. BN statistics stay as they were trained."""

    def __init__(self, settings: Published, start: Start) -> None:
        self._comparison, self._max_divergence = settings.comparison, settings.max_divergence
        self._uses = settings.uses
        self._student = copy.deepcopy(start.source).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._teacher = copy.deepcopy(self._student).requires_grad_(False)
        self._stepper = Stepper(self._student, settings.learning_rate, start.steps, WEIGHT_DECAY)
        self._thresholds = Thresholds(len(start.source.names), settings.beta, settings.literal_mean)
        self._elastic = Elastic(self._student, start.old_scenes) if settings.comparison == "ewc" else None

    def prepare(self, frames: Sequence[np.ndarray]) -> None:
        self._frames = frames

    def step(self, random: np.random.Generator) -> None:
        network, head = self._student, self._student.head_spec
        frames = [self._frames[index] for index in random.integers(len(self._frames), size=BATCH)]
        canvases = [Letterbox(network.input_spec).place(frame) for frame in frames]
        images = torch.from_numpy(np.stack(canvases)).to(network.anchors.device)
        with bf16_where_native(images.device):
            rows = network(images)
            old = rows.detach() if self._comparison in ("self-training", "ewc") else self._teacher(images)
        seen = [read_rows(network, one, network.size, FAINTEST) for one in (rows if self._comparison else old)]
        seen = [beliefs.distinct(RECOVERY_IOU[1]) for beliefs in seen]
        self._thresholds.update(np.concatenate([beliefs.scores for beliefs in seen]))
        labels = map(self._chosen, seen)
        batch = collate([Scene(c, b.xyxy, b.class_id) for c, b in zip(canvases, labels, strict=True)]).to(images.device)
        self._stepper.step(losses.pseudo_label_loss(head, rows, network.priors(images), batch) + self._hold(rows, old))
        if self._uses("ema"):
            follow(self._teacher, network, 1 - TEACHER_MOMENTUM)

    def network(self) -> Network:
        return copy.deepcopy(self._student)

    def pseudo_labels(self, image: np.ndarray) -> Detections:
        labeller = self._student if self._comparison else self._teacher
        seen = look(labeller, snug_letterbox(labeller, image), FAINTEST)
        return self._chosen(seen.distinct(RECOVERY_IOU[1])).detections()

    def thresholds(self) -> np.ndarray:
        values = self._thresholds.values()
        return values if self._uses("thresholds") else np.full_like(values, LOWEST)

    def state_dict(self) -> dict[str, Any]:
        return {
            "stepper": self._stepper.state_dict(),
            "teacher": self._teacher.state_dict(),
            "statistics": torch.from_numpy(self._thresholds.statistics),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._stepper.load_state_dict(state["stepper"])
        self._teacher.load_state_dict(state["teacher"])
        self._thresholds.statistics = state["statistics"].numpy()

    def _chosen(self, seen: Beliefs) -> Beliefs:
        sure = seen.confidence > self.thresholds()[seen.class_id]
        high = seen.at(sure).distinct(SAME_OBJECT)
        if not self._uses("recovery"):
            return high
        return Beliefs.joined([high, recovered(seen.at(~sure), high, self._max_divergence)])

    def _hold(self, rows: Tensor, old: Tensor) -> Tensor | float:
        """The term against forgetting."""
        if self._elastic:
            return ELASTIC_WEIGHT * self._elastic.penalty()
        if self._comparison == "lwf":
            return losses.response_distillation(rows, old)
        terms = {"class-distillation": losses.class_distillation, "box-distillation": losses.box_distillation}
        return sum(term(self._student.head_spec, rows, old) for name, term in terms.items() if self._uses(name))
