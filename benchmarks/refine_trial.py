"""Whether the label-free score of `refine`'s trial tracks mAP50, over good and bad candidates, beside entropy."""

import numpy as np
import torch

from common import YOLOV5N, bundle, labelled_set, scoring_detector, second_half, show
from corrupted import corrupted
from edgekit.evaluation.bootstrap import map50
from edgekit.evaluation.matching import match
from edgekit.learning.policies.refine.protocol import FITTED_FRAMES, Shown
from edgekit.learning.policies.refine.refiner import MIN_GAIN, Refiner
from edgekit_runtime.agreement import agreement, matched_mass
from edgekit_runtime.images import read_image
from edgekit_runtime.letterbox import Letterbox

IMAGES = 50


def changes(detector, refiner, labelled):
    """mAP50, the trial's two scores and confidence for each candidate, as shares of their values without one."""
    model = detector.policy.stream.model
    early, frames = model.bn[:, : model.table.width["early"]], []
    for sample in labelled.samples:
        letterbox = Letterbox(detector.manifest.input)
        letterbox.place(read_image(sample.path))
        bn = detector.policy.steer(letterbox).bn
        frames.append(Shown(letterbox.canvas, letterbox.placement, early if bn is None else bn))
    none = np.zeros_like(early[:2])
    step, rows = refiner.propose(frames[:FITTED_FRAMES], none), []
    for offsets in (none, 0.5 * step, step, 2.5 * step, -step):
        found, mirrored = ([refiner.detect(frame, offsets, mirror) for frame in frames] for mirror in (False, True))
        best = np.concatenate([one.confidence[:10] for one in found]).clip(1e-6, 1 - 1e-6)
        entropy = -np.mean(best * np.log(best) + (1 - best) * np.log(1 - best))
        scores = [np.mean(list(map(measure, found, mirrored))) for measure in (matched_mass, agreement)]
        rows.append([map50(match(labelled, found)), *scores, 1 / entropy])
    return np.array(rows[1:]) / rows[0] - 1


if __name__ == "__main__":
    torch.set_num_threads(1)
    with scoring_detector(bundle(YOLOV5N, (640, 640)), adapt="routed") as routed:
        sets = [
            second_half(labelled_set(name, routed.names)) for name in ("coco_val", "bdd_night", "dawn_fog", "dawn_rain")
        ]
        sets = [one.subset(one.samples[:IMAGES]) for one in sets]
        sets += [corrupted(sets[0], kind) for kind in ("snow", "frost", "gaussian_noise", "motion_blur")]
        judge = Refiner(routed.policy.stream.model.bundle)
        table = np.concatenate([changes(routed, judge, one) for one in sets])
    ranks, harmful = table.argsort(axis=0).argsort(axis=0), table[:, 0] < -0.05
    favoured = {"shared confidence": table[:, 1] > MIN_GAIN, "agreement": table[:, 2] > 0}
    favoured["low entropy"] = table[:, 3] > MIN_GAIN
    rows = [
        [name, f"{np.corrcoef(ranks[:, 0], ranks[:, i])[0, 1]:.2f}", wins[harmful].sum()]
        for i, (name, wins) in enumerate(favoured.items(), 1)
    ]
    rows.append(["the first two together", "", (favoured["shared confidence"] & favoured["agreement"])[harmful].sum()])
    show(
        f"{len(table)} candidates",
        ["", "rank correlation with mAP50", f"favoured, of {harmful.sum()} that cost 5% or more"],
        rows,
    )
