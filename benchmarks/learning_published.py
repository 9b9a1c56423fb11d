"""The BiFPN-YOLO paper's experiments again, with the built-in BiFPN-YOLOv5s on road signs: forgetting curves, the
component ablation and the β × τ_js sweep. No guard stops a run here. Scores are those of the torch network.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from common import BIFPN, DATA, YOLOV5N, show
from edgekit.datasets import read_set
from edgekit.evaluation.matching import match
from edgekit.learning.continual.beliefs import Beliefs, look, snug_letterbox
from edgekit.learning.continual.dreams import dream
from edgekit.learning.continual.hard_labels import LOWEST, RECOVERY_IOU, Thresholds
from edgekit.learning.continual.learner import Learner
from edgekit.learning.continual.methods import METHODS, method_named
from edgekit.learning.continual.published import FAINTEST
from edgekit.learning.train import validate
from edgekit_exporters.checkpoints import load_network
from edgekit_exporters.models.folded import folded
from edgekit_runtime.images import read_image
from halves import halves, signs_under

SOURCE = load_network(BIFPN)
SETS = {domain: halves(signs_under(domain)) for domain in ("clean", "night", "fog")}
DISTILLATION = ["class-distillation", "box-distillation"]
ABLATION = {
    "fixed threshold only": ["thresholds", "recovery", *DISTILLATION],
    "dynamic thresholds": ["recovery", *DISTILLATION],
    "dynamic thresholds and recovery": DISTILLATION,
    "distillation only": ["thresholds", "recovery"],
    "all but the EMA teacher": ["ema"],
    "all": [],
}


def rounds(network, settings, domain, scored):
    frames = [read_image(sample.path) for sample in SETS[domain][1 - scored].samples]
    learner = Learner(network, settings, OLD_SCENES, frames)
    for number in range(1, settings.rounds + 1):
        yield learner, learner.round(number, frames)


def map50(network, domain, scored):
    return validate(folded(network), SETS[domain][scored])[0]


def curve(name, scored):
    """Each set's score at the start and after every fifth round, of ten at night and then ten in fog."""
    kept = [SOURCE]
    for domain in ("night", "fog"):
        kept += [network for _, network in rounds(kept[-1], METHODS[name], domain, scored)][4::5]
    return [[map50(network, domain, scored) for network in kept] for domain in SETS]


def curves():
    names = ("paper", "self-training", "ewc", "lwf")
    scores = {name: np.mean([curve(name, scored) for scored in (0, 1)], axis=0) for name in names}
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for index, (axes, domain) in enumerate(zip(figure.subplots(1, 3), SETS, strict=True)):
        for name, values in scores.items():
            axes.plot(range(0, 21, 5), values[index], ".-", label=name)
        axes.axvline(10, color="grey", linestyle=":")
        axes.set(title=f"mAP50, {domain}", xlabel="round: night to 10, then fog", ylim=(0, 100))
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "forgetting.png", dpi=100)
    rows = [[name, *(" → ".join(f"{x:.1f}" for x in row[::2]) for row in values)] for name, values in scores.items()]
    show("At the start, after night and after fog", ["", *SETS], rows)


def at_night(settings, scored=1):
    """mAP50 at night and on clean images, then the last pseudo-labels' count and purity, and the mean threshold."""
    *_, (learner, network) = rounds(SOURCE, settings, "night", scored)
    seen = SETS["night"][1 - scored]
    labels = [learner.method.pseudo_labels(read_image(sample.path)) for sample in seen.samples]
    hits = np.concatenate([one.hit for one in match(seen, labels).values()])
    scores = (map50(network, domain, scored) for domain in ("night", "clean"))
    return [*scores, sum(map(len, labels)), 100 * hits.mean(), 100 * learner.method.thresholds().mean()]


def ablation():
    cases = {name: method_named("paper", without) for name, without in ABLATION.items()}
    cases["all, equation 5 read literally"] = replace(METHODS["paper"], literal_mean=True)
    rows = [[name, *map(float, at_night(one))] for name, one in cases.items()]
    show("Ablation, second half", ["", "night", "clean", "labels", "purity, %", "threshold, %"], rows)


def readings():
    """The thresholds that each reading of equation 5 gives, without any learning."""
    rows = []
    for name, network, labelled in (
        ("signs at night", SOURCE, SETS["night"][0]),
        ("YOLOv5n in fog", load_network(YOLOV5N), halves(read_set(DATA / "dawn_fog"))[0]),
    ):
        images = (read_image(sample.path) for sample in labelled.samples[:40])
        seen = [look(network, snug_letterbox(network, image), FAINTEST).distinct(RECOVERY_IOU[1]) for image in images]
        scores = Beliefs.joined(seen).scores
        for literal in (False, True):
            thresholds = Thresholds(len(network.names), 1, literal)
            thresholds.update(scores)
            values = thresholds.values()[np.unique(scores.argmax(axis=1))]
            rows.append([name, literal, f"{(values > LOWEST).sum()} of {len(values)}", f"{values.max():.2f}"])
    show("Equation 5", ["", "literal", "classes found that leave the floor", "highest"], rows)


def sweep():
    divergences = (0.1, 0.4)
    rows = [
        [f"β = {beta}", *(at_night(replace(METHODS["paper"], beta=beta, max_divergence=d))[0] for d in divergences)]
        for beta in (0.5, 1.0, 2.0)
    ]
    show("mAP50 at night, second half", ["", *(f"τ_js = {d}" for d in divergences)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["curves", "ablation", "readings", "sweep"])
    parts, OLD_SCENES = parser.parse_args().parts, dream(SOURCE, 0)
    for part in parts:
        {"curves": curves, "ablation": ablation, "readings": readings, "sweep": sweep}[part]()
