"""Start-up, scaling, and each command on small and large inputs. Needs an idle Linux machine with two cores."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch

from common import DATA, YOLOV5N, bundle, interleaved_ms, show, video_frames
from edgekit import Detector
from edgekit.learning.policies.posterior import entropy, log_posterior
from edgekit_exporters.checkpoints import load_network
from edgekit_runtime.detections import SCORING, Selection
from edgekit_runtime.letterbox import Letterbox
from peers import Baseline

BUNDLE, VIDEO = bundle(YOLOV5N, (640, 384)), DATA / "videos" / "solidWhiteRight.mp4"
FIRST_DETECTION = """
import sys, time
started = time.perf_counter()
from edgekit import Detector
detector = Detector(sys.argv[1], precision=sys.argv[2])
detector(sys.argv[3])
print(time.perf_counter() - started)
"""
THROUGHPUT = """
import sys, time, cv2
from edgekit import Detector, open_source
cv2.setNumThreads(1)
detector = Detector(sys.argv[1], precision="int8")
detector.policy.settle()
for passes in (1, 3):
    started = time.perf_counter()
    count = sum(1 for _ in detector.map(frame.image for _ in range(passes) for frame in open_source(sys.argv[2])))
print(count / (time.perf_counter() - started))
"""


def printed(code, *arguments, cores=2):
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    command = [sys.executable, "-c", code, *arguments]
    return float(subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, allowed)))


def eager_tent():
    network = load_network(YOLOV5N).requires_grad_(False)
    network.resize((640, 384))
    affines = [p.requires_grad_() for layer in network.bn_layers().values() for p in layer.parameters()]
    optimiser, letterbox = torch.optim.Adam(affines, 1e-4), Letterbox(network.input_spec)

    def detect(frame):
        rows = network(torch.from_numpy(letterbox.place(frame)[None]))[0]
        best = network.head_spec.scores(rows[rows[:, 4].topk(10).indices], torch)
        optimiser.zero_grad()
        entropy(log_posterior(best, xp=torch), torch).mean().backward()
        optimiser.step()
        return network.select(rows, Selection(), letterbox.placement)

    return detect


def python_interface():
    clip, image = video_frames(count=12), min((DATA / "bdd_day" / "images").iterdir())
    rows = [
        [f"import to first detection, {p} (s)", min(printed(FIRST_DETECTION, BUNDLE, p, image) for _ in range(3))]
        for p in ("fp32", "int8")
    ]
    one, two = np.median(
        [[printed(THROUGHPUT, BUNDLE, VIDEO, cores=cores) for cores in (1, 2)] for _ in range(2)], axis=0
    )
    rows.append([f"video file, two cores ({two:.0f} FPS) over one ({one:.0f} FPS)", two / one])
    routed, peer = Detector(BUNDLE, precision="int8", threads=1), Baseline(YOLOV5N, (640, 384), True)
    routed.policy.settle()
    times = interleaved_ms({"tent": eager_tent(), "routed": routed}, clip[:6], rounds=3)
    rows.append(["Tent in eager torch over int8 routed", times["tent"] / times["routed"]])
    crowds = [cv2.imread(str(file)) for file in sorted((DATA / "coco_val" / "images").iterdir())[:24]]
    cases = {f"{w}x{h} frames": [cv2.resize(frame, (w, h)) for frame in clip] for w, h in ((320, 180), (3840, 2160))}
    for name, frames in (cases | {"unrelated photographs": crowds}).items():
        times = interleaved_ms({"peer": peer, "routed": routed}, frames)
        rows.append([f"tuned peer over int8 routed, {name}", times["peer"] / times["routed"]])
    peer.selection, routed = (
        SCORING,
        Detector(BUNDLE, precision="int8", threads=1, confidence=SCORING.confidence, iou=SCORING.iou),
    )
    routed.policy.settle()
    times = interleaved_ms({"peer": peer, "routed": routed}, crowds)
    rows.append(["the same at confidence 0.001", times["peer"] / times["routed"]])
    show("Python, YOLOv5n at 640x384", ["", ""], [[name, f"{value:.2f}"] for name, value in rows])


def commands(folder):
    small = cv2.imencode(".jpg", cv2.resize(video_frames(count=1)[0], (640, 360)))[1].tobytes()
    for count in (1000, 10_000):
        (folder / str(count)).mkdir()
        for index in range(count):
            (folder / str(count) / f"{index}.jpg").write_bytes(small)
    int8 = ["--precision", "int8"]
    cases = {
        "--help": ["--help"],
        **{
            f"export YOLOv5n at {side}": ["export", YOLOV5N, "--size", side, "-o", folder / "b"]
            for side in ("320", "1280")
        },
        "export a built-in model": ["export", "efficientdet-d0-signs", "-o", folder / "b"],
        "detect, one image": ["detect", BUNDLE, folder / "1000" / "0.jpg"],
        "detect -o, 221 frames of 540p, int8": ["detect", BUNDLE, VIDEO, "-o", folder / "out", *int8],
        **{f"detect, {count} images, int8": ["detect", BUNDLE, folder / str(count), *int8] for count in (1000, 10_000)},
        "eval, 382 images, int8": ["eval", BUNDLE, DATA / "coco_val", *int8],
        "profile, by default": ["profile", BUNDLE],
    }
    time_commands("Commands", cases)


def long_commands(folder):
    (folder / "fog").mkdir()
    for file in sorted((DATA / "dawn_fog" / "images").iterdir())[:150]:
        shutil.copy(file, folder / "fog")
    signs, one_epoch = DATA / "road_signs", ["--epochs", "1", "--val", DATA / "road_signs" / "val"]
    cases = {
        "learn, 150 images": ["learn", YOLOV5N, folder / "fog", "-o", folder / "a.safetensors"],
        **{
            f"train YOLOv5n at {side}, one epoch of {part}": [
                *("train", "yolov5n", signs / part, "--size", side, *one_epoch),
                *("-o", folder / f"{part}{side}.safetensors"),
            ]
            for part, side in (("val", "320"), ("train", "320"), ("val", "640"))
        },
    }
    time_commands("Commands that learn", cases)


def time_commands(title, cases):
    rows = []
    for name, arguments in cases.items():
        timed = [shutil.which("time"), "-f", "%e %M", sys.executable, "-m", "edgekit", *arguments]
        seconds, kilobytes = subprocess.run(timed, capture_output=True, text=True, check=True).stderr.split()[-2:]
        rows.append([name, seconds, int(kilobytes) // 1024])
    show(title, ["", "seconds", "peak MB"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {"python": lambda _: python_interface(), "commands": commands, "learning": long_commands}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
