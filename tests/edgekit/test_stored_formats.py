"""What users stored with a released edgekit must open in every later one. Never regenerate these archives.

`format-1.tar.xz` holds a YOLOv5n-shaped network of repeating made-up weights (so that it packs small) as a
checkpoint and as a bundle, a state saved by `routed`, a report, and the boxes found in `frame.png`.
`format-2.tar.xz` holds a bundle and a state of the same network, whose gate is biased towards a cleaning remedy.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from edgekit import Detector
from edgekit_exporters.checkpoints import load_network
from edgekit_profiles.page import render_page
from edgekit_profiles.report import Report
from edgekit_profiles.summary import summarise
from edgekit_runtime.detections import Selection
from edgekit_runtime.engines import ENGINES
from edgekit_runtime.images import read_image


@pytest.fixture(scope="module", params=["format-1", "format-2"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


only_format_1 = pytest.mark.parametrize("stored", ["format-1"], indirect=True)


def check(found, stored, key, tolerance):
    np.testing.assert_allclose(
        found.confidence[:5], json.loads((stored / "expected.json").read_text())[key], rtol=tolerance
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.02), ("int8", 0.2)])
def test_the_bundle(stored, engine, precision, tolerance):
    detector = Detector(stored / "bundle", engine, precision, adapt="off", confidence=0.001)
    check(detector(stored / "frame.png"), stored, "off", tolerance)


@only_format_1
def test_the_checkpoint(stored):
    found = load_network(stored / "model.safetensors").detect(read_image(stored / "frame.png"), Selection(0.001))
    check(found, stored, "off", 1e-3)


def test_the_state_and_the_bank(stored):
    with Detector(stored / "bundle", confidence=0.001) as detector:
        detector.load_state(stored / "state")
        found = detector(stored / "frame.png")
    assert found.route == "bank"
    check(found, stored, "routed", 1e-3)


@only_format_1
def test_the_report(stored):
    summary = summarise(Report.read(stored / "report.json"))
    assert [one.label for one in summary.figures] == ["fp32 routed", "fp16 routed"]
    assert "Latency distribution" in render_page(summary)
