"""Learns from the cues where the bank helps, and with which remedy, so that it is left off elsewhere.

Whole pictures are used, and judged by their boxes: whether shrinking loses objects depends on how large they are.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle, islice

import msgspec
import numpy as np
import torch
import torch.nn.functional as F

from edgekit_runtime.agreement import agreement
from edgekit_runtime.detections import Detections, Selection
from edgekit_runtime.letterbox import Letterbox
from edgekit_runtime.progress import track
from edgekit_runtime.routing import bank
from edgekit_runtime.routing.decision import Decision

from .descent import Tensors, fresh_network, minimise
from .faults import degrade
from .lookalikes import hazy_lookalike, lookalike, reduced_lookalike
from .steerable import Steerable
from .views import read

CLEAN_SHARE = 0.1
STEPS, JITTER, DECAY = 500, 0.4, 0.55
WORST_GAIN = -0.15  # how badly a wrong remedy fails says nothing about where the right one begins
# The reference boxes come from full scale, so a shrunk picture loses more agreement than it loses accuracy.
SCALE_HANDICAP = torch.tensor([-0.01, 0.07, 0.075, 0.07, 0.06])
# On ordinary scenes the gate must expect no benefit, and a loss from shrinking. In haze only the second holds.
ORDINARY_CEILING = torch.tensor([0, -0.05, -0.1, -0.05, -0.05])
HAZY_CEILING = torch.tensor([1, -0.05, -0.1, -0.05, -0.05])
HARM_WEIGHT = 10
_SELECTION = Selection(confidence=0.05, max_detections=50)


def fit_gate(student: Steerable, tensors: Tensors, pictures: Sequence[np.ndarray], trials: int) -> Tensors:
    cues, gains = _try_routes(student, {name: t.numpy() for name, t in tensors.items()}, pictures, trials)
    generator = torch.Generator().manual_seed(0)
    gate = fresh_network("gate", len(bank.REMEDIES), generator)
    gate["gate.weight"].zero_()  # without evidence, no benefit

    random = np.random.default_rng(2)
    sources = list(islice(cycle(pictures), trials // 3 + 1))
    alike = _cues(chain(pictures, (lookalike(picture, random) for picture in sources)))
    hazy = _cues(hazy_lookalike(picture, random) for picture in sources)
    ordinary = torch.cat([alike, _cues(reduced_lookalike(picture, random) for picture in pictures)])
    wanted = gains.clamp(min=WORST_GAIN) + SCALE_HANDICAP

    def predicted(seen: torch.Tensor) -> torch.Tensor:
        jitter = JITTER * tensors["cue_scale"] * torch.randn(seen.shape, generator=generator)
        return bank.benefits(tensors | gate, seen + jitter)

    def loss() -> torch.Tensor:
        # One picture's gain is mostly chance; jitter and decay make the gate average over its like.
        decay = sum(gate[name].square().sum() for name in ("gate.hidden_weight", "gate.weight"))
        limits = (ordinary, ORDINARY_CEILING), (hazy, HAZY_CEILING)
        harm = sum((predicted(seen) - ceiling).relu().square().mean() for seen, ceiling in limits)
        return F.mse_loss(predicted(cues), wanted) + HARM_WEIGHT * harm + DECAY / trials * decay

    minimise(loss, gate, dict.fromkeys(gate, 1e-2), range(STEPS), STEPS)
    return gate


def _cues(pictures: Iterable[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.stack([read(picture).cues for picture in pictures]))


@torch.no_grad()
def _try_routes(
    student: Steerable, tensors: Mapping[str, np.ndarray], pictures: Sequence[np.ndarray], trials: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each trial's cues, and what each remedy gained over levels alone in agreement with the clean picture."""
    random, seen, gains = np.random.default_rng(1), [], []
    references = [_detect(student, one, Decision(), tensors) for one in track(pictures[:trials], "reading clean boxes")]
    telling = [index for index, found in enumerate(references) if found.confidence.max(initial=0) > 0.3] or [0]
    for trial in track(range(trials), "measuring where the bank helps"):
        index = telling[trial % len(telling)]
        picture = pictures[index] if random.random() < CLEAN_SHARE else degrade(pictures[index], random)
        cues, decision = read(picture)
        routes = [replace(decision, remedy=i, weights=w) for i, w in enumerate(bank.blend_weights(tensors, cues))]
        levelled, *corrected = (
            agreement(_detect(student, picture, route, tensors), references[index])
            for route in (replace(decision, use_bank=False), *routes)
        )
        seen.append(cues)
        gains.append(np.subtract(corrected, levelled, dtype=np.float32))
    return torch.from_numpy(np.stack(seen)), torch.from_numpy(np.stack(gains))


def _detect(
    student: Steerable, picture: np.ndarray, decision: Decision, tensors: Mapping[str, np.ndarray]
) -> Detections:
    network = student.network
    letterbox = Letterbox(msgspec.structs.replace(network.input_spec, centred=False))
    letterbox.place(picture)
    decision.apply(letterbox, tensors)
    canvas = network.snug_canvas(letterbox.picture)
    steering = [
        torch.from_numpy(decision.weights @ tensors[name])[None] for name in ("gains", "shifts") if decision.use_bank
    ]
    features = student(torch.from_numpy(canvas[None]), *steering)
    return network.select(student.rows(features)[0], _SELECTION, letterbox.placement, canvas.shape[1::-1])
