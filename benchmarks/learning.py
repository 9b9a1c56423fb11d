"""`edgekit learn` with its defaults: learn on one half of a set, and score the exported model on the other.

Settings were chosen by scoring on first halves, so the second halves confirm them.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from common import BIFPN, YOLOV5N, bundle, labelled_set, scoring_detector, show
from edgekit.evaluation.bootstrap import paired_difference, resampled_map50
from edgekit.evaluation.matching import match
from edgekit.learning.continual.learn import Plan, learn
from edgekit_exporters.blueprint import Blueprint
from edgekit_exporters.calibration import Calibration
from edgekit_exporters.checkpoints import load_network
from edgekit_exporters.export import CALIBRATION_FILE, write_bundle
from halves import halves, signs_under

POLICIES = ("off", "routed")


def scores(path, labelled, policy):
    with scoring_detector(path, adapt=policy, threads=1) as detector:
        return resampled_map50(match(labelled, [detector(sample.path) for sample in labelled.samples]))


def learned(model, original, labelled, folder, keep=()):
    """The checkpoint and its bundle. That takes the original's bank, since fitting one takes minutes."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    output = folder / "model.safetensors"
    kept = [str(sample.path) for part in keep for sample in part.samples]
    outcome = learn(model, [sample.path for sample in labelled.samples], output, Plan(keep=kept))
    assert outcome.kept, outcome.verdict
    calibration = Calibration.from_bytes((original / CALIBRATION_FILE).read_bytes())
    probe = np.zeros((64, 64, 3), np.uint8)
    write_bundle(Blueprint(load_network(output)), calibration, [probe], folder / "bundle")
    return output, folder / "bundle"


def compare(results, name, before, after, labelled, policies=POLICIES):
    for policy in policies:
        old, new = (scores(path, labelled, policy) for path in (before, after))
        results.setdefault((name, policy), []).append((old, new))
        print(f"{name}, {policy}: {old[0]:.1f} to {new[0]:.1f}", flush=True)


def real(results, scored, folder):
    original, names = bundle(YOLOV5N, (640, 640)), load_network(YOLOV5N).names
    for name in ("dawn_fog", "dawn_rain", "bdd_night"):
        parts = halves(labelled_set(name, names))
        _, better = learned(YOLOV5N, original, parts[1 - scored], folder)
        compare(results, name, original, better, parts[scored])
        compare(results, f"coco_val after {name}", original, better, labelled_set("coco_val", names), ["off"])
        for policy in POLICIES:
            results.setdefault(("mean of the three sites", policy), []).append(results[name, policy][-1])


def signs(results, scored, folder):
    original, model = bundle(BIFPN), BIFPN
    sets = {domain: halves(signs_under(domain)) for domain in ("night", "fog", "clean")}
    for domain, others in (("night", ["clean"]), ("fog", ["night", "clean"])):
        keep = [sets["night"][1 - scored]] * (domain == "fog")
        model, better = learned(model, original, sets[domain][1 - scored], folder, keep)
        for name in (domain, *others):
            compare(results, f"signs: {name} after {domain}", original, better, sets[name][scored])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["real", "signs"])
    parts, results = parser.parse_args().parts, {}
    for part in parts:
        for scored in (0, 1):
            with tempfile.TemporaryDirectory() as folder:
                {"real": real, "signs": signs}[part](results, scored, folder)
    rows = []
    for (name, policy), pairs in results.items():
        old, new = np.array(pairs).transpose(1, 0, 2)
        first, second = (f"{gains.mean():+.1f}" for gains in np.split(new[:, 0] - old[:, 0], 2))
        rows.append([name, policy, old[:, 0].mean(), first, second, paired_difference(new, old)])
    show("mAP50, and the change from it", ["", "policy", "before", "first half", "second half", "both"], rows)
