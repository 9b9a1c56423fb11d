"""Each model's share of one core's peak arithmetic rate, on OpenVINO. Run it on an idle machine.

The fp32 peak is the rate of a large bare convolution. With VNNI, the int8 peak is four times that.
"""

import time

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from common import bundle, show, video_frames
from edgekit import Detector
from edgekit_exporters.checkpoints import load_network
from speed import CASES


def peak_gflops(channels=256, side=32):
    import openvino as ov

    x = ov.opset13.parameter([1, channels, side + 2, side + 2])
    conv = ov.opset13.convolution(x, np.ones((channels, channels, 3, 3), "f"), [1, 1], [0, 0], [0, 0], [1, 1])
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "PERF_COUNT": True}
    request = ov.Core().compile_model(ov.Model([conv], [x]), "CPU", settings).create_infer_request()
    request.get_input_tensor().data[:], started = 1, time.monotonic()
    while time.monotonic() < started + 1:
        request.infer()
    seconds = max(layer.real_time for layer in request.profiling_info).total_seconds()
    return 2 * 9 * channels**2 * side**2 / seconds / 1e9


def row(name, peak):
    model, _, size, _ = CASES[name]
    network, clip = load_network(model), video_frames(count=24)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.features(torch.zeros(1, 3, *size[::-1]))
    cells = [name, f"{counter.get_total_flops() / 1e9:.2f}"]
    for precision, factor in (("fp32", 1), ("int8", 4)):
        detector = Detector(bundle(model, size), precision=precision, threads=1, adapt="off")
        seconds = np.median([(detector(frame), detector.stage_seconds["inference"])[1] for frame in clip * 2])
        cells.append(f"{counter.get_total_flops() / 1e9 / seconds / (peak * factor):.0%}")
    return cells


if __name__ == "__main__":
    peak = peak_gflops()
    show(f"Share of {peak:.0f} GFLOP/s", ["", "GFLOPs", "fp32", "int8"], [row(name, peak) for name in CASES])
