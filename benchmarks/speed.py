"""720p frame to boxes on one thread, interleaved with the baselines. Run it on an idle machine.

For AVX2, set ONEDNN_MAX_CPU_ISA=AVX2 and OV_CPU_MAX_ISA=AVX2.
"""

import argparse

import numpy as np

from common import BIFPN, D0, YOLOV5N, bundle, interleaved_ms, labelled_set, score, show, video_frames
from edgekit import Detector
from edgekit_runtime.detections import SCORING
from peers import Baseline

# The model, its square input, the input that fits 16:9, and the set for its mAP.
CASES = {
    "yolov5n": (YOLOV5N, 640, (640, 384), "coco_val"),
    D0: (D0, 384, (384, 224), "road_signs/val"),
    BIFPN: (BIFPN, 320, (320, 192), "road_signs/val"),
    "efficientdet-d0": ("efficientdet-d0", 512, (512, 288), None),
}
ROUNDS = 13
RATIOS = [
    ("tuned peer", "int8 off"),
    ("tuned peer", "int8 routed"),
    ("stock", "int8 off"),
    ("stock", "int8 routed"),
    ("stock, same shape", "fp32 off"),
    ("int8 routed", "int8 off"),
    ("int8 routed, degraded", "int8 off, degraded"),
]


def contenders(name, engine, scoring=False):
    model, square, wide, _ = CASES[name]
    settings = {"confidence": SCORING.confidence, "iou": SCORING.iou} if scoring else {}
    found = {
        "stock": Baseline(model, (square, square), False, engine),
        "stock, same shape": Baseline(model, wide, False, engine),
        "tuned peer": Baseline(model, wide, True, engine),
    }
    for baseline in found.values() if scoring else ():
        baseline.selection = SCORING
    for precision, policy in (("fp32", "off"), ("int8", "off"), ("int8", "routed")):
        found[f"{precision} {policy}"] = Detector(bundle(model, wide), engine, precision, 1, policy, **settings)
        found[f"{precision} {policy}"].policy.settle()
    return found


def measure(name, engine, with_map):
    clip, runners = video_frames(count=24), contenders(name, engine)
    random = np.random.default_rng(0)
    degraded = [(0.3 * frame + 20 + random.normal(0, 12, frame.shape)).clip(0, 255).astype(np.uint8) for frame in clip]
    times = interleaved_ms(runners, clip, rounds=ROUNDS)
    pair = {f"{key}, degraded": runners[key] for key in ("int8 off", "int8 routed")}
    times |= interleaved_ms(pair, degraded, rounds=ROUNDS)
    scores = {}
    if with_map and (data := CASES[name][3]):
        labelled = labelled_set(data, runners["int8 off"].names)
        scores = {key: score(runner, labelled) for key, runner in contenders(name, engine, scoring=True).items()}
    routes = [runners["int8 routed"](frames[0]).route for frames in (clip, degraded)]
    rows = [[key, f"{ms:.2f}", scores.get(key, "")] for key, ms in times.items()]
    show(f"{name} on {engine} (routes: {', '.join(routes)})", ["", "ms", "mAP50"], rows)
    return [f"{times[slow] / times[fast]:.2f}" for slow, fast in RATIOS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(CASES))
    parser.add_argument("--engine", default="openvino")
    parser.add_argument("--map", action="store_true", help="also score each row")
    options = parser.parse_args()
    columns = [measure(name, options.engine, options.map) for name in options.models]
    show(
        "Ratios of time",
        ["", *options.models],
        [[" ÷ ".join(pair), *cells] for pair, *cells in zip(RATIOS, *columns, strict=True)],
    )
