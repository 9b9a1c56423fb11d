import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgekit import Error
from edgekit.learning.augment import IGNORE, Scene, compose
from edgekit.learning.batches import Batch, Pictures
from edgekit.learning.losses import detection_loss
from edgekit.learning.train import Recipe, train
from edgekit.learning.transplant import transplant
from edgekit_exporters.checkpoints import load_network
from edgekit_exporters.models import build
from edgekit_runtime.letterbox import InputSpec
from helpers import EDGEKIT, edgekit, write_shapes


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"), 100)


@pytest.mark.parametrize("architecture", ["yolov5n", "bifpn-yolov5s", "efficientdet-d0"])
def test_each_architecture_learns_drawn_shapes(shapes, tmp_path, architecture):
    output = tmp_path / "model.safetensors"
    history = train(architecture, shapes, output, Recipe(epochs=14, size=(96, 96), learning_rate=3e-3, init="none"))
    assert max(row["map50"] for row in history) > 50, history
    network = load_network(output)
    assert (network.architecture, network.names, network.size) == (architecture, ("disc", "square"), (96, 96))
    assert {path.name for path in tmp_path.iterdir()} == {"model.safetensors", "model.png"}


def test_a_short_run_keeps_the_bn_statistics_of_the_pictures_that_it_trained_on(shapes, tmp_path, monkeypatch):
    epochs, epoch = [], Pictures.epoch
    monkeypatch.setattr(Pictures, "epoch", lambda *arguments: epochs.append(epoch(*arguments)) or epochs[-1])
    train("yolov5n", shapes, tmp_path / "model.safetensors", Recipe(epochs=1, size=(64, 64)))
    network = load_network(tmp_path / "model.safetensors")
    saved = network.bn_tensors()
    torch.optim.swa_utils.update_bn((batch.images for batch in epochs[0]), network)
    for name, tensor in list(network.bn_tensors().items())[:8]:
        np.testing.assert_allclose(saved[name], tensor, rtol=0.01, atol=1e-3)


def test_a_killed_run_resumes_to_the_same_result(shapes, tmp_path):
    def arguments(name):
        return [
            "train",
            "yolov5n",
            shapes,
            "-o",
            tmp_path / f"{name}.safetensors",
            "--size",
            "64",
            "--epochs",
            "4",
            "--json",
        ]

    whole = json.loads(edgekit(*arguments("whole")).stdout)["history"]
    with subprocess.Popen([*EDGEKIT, *arguments("cut")], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "cut.png").exists():
            time.sleep(0.01)
        process.kill()
    assert "seed" in edgekit(*arguments("cut"), "--seed", 1, status=2).stderr
    resumed = edgekit(*arguments("cut"))
    assert "resuming after epoch" in resumed.stderr
    assert [row["loss"] for row in json.loads(resumed.stdout)["history"]] == pytest.approx(
        [row["loss"] for row in whole]
    )


def test_two_processes_under_torchrun(shapes, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    command = [
        "-m",
        "edgekit",
        "train",
        "yolov5n",
        shapes,
        "-o",
        tmp_path / "m.safetensors",
        "--size",
        "64",
        "--epochs",
        "4",
        "--json",
    ]
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    done = subprocess.run([*launcher, *command], capture_output=True, text=True, timeout=200, env=environment)
    assert done.returncode == 0, done.stderr
    history = json.loads(done.stdout)["history"]
    assert history[-1]["loss"] < history[0]["loss"]


def test_an_existing_model_is_not_overwritten(shapes, tmp_path):
    (tmp_path / "m.safetensors").write_text("precious")
    with pytest.raises(Error, match="already exists"):
        train("yolov5n", shapes, tmp_path / "m.safetensors", Recipe(epochs=1, size=(64, 64)))
    assert (tmp_path / "m.safetensors").read_text() == "precious"


@given(st.integers(0, 10**6), st.sampled_from([1, 4]))
def test_boxes_follow_their_objects_through_augmentation(seed, count):
    image = np.zeros((90, 130, 3), np.uint8)
    image[20:60, 15:55] = 255
    scene = Scene(image, np.float32([[15, 20, 55, 60]]), np.array([1]))
    made = compose([scene] * count, InputSpec(128, 96, (0, 0, 0), True), 0.5, True, np.random.default_rng(seed))
    covered = np.zeros((96, 128), bool)
    for left, top, right, bottom in made.xyxy.round().astype(int):
        covered[top:bottom, left:right] = True
    assert (covered != (made.image[..., 0] > 80)).sum() <= 250 * count  # each box may be a pixel off all round


@pytest.mark.parametrize("architecture", ["yolov5n", "efficientdet-d0"])
def test_an_ignored_region_is_neither_object_nor_background(architecture):
    network, images = build(architecture, "ab"), torch.zeros(1, 64, 64, 3, dtype=torch.uint8)
    head, priors = network.head_spec, network.priors(images)
    rows = torch.zeros(1, len(priors), head.first_class + 2, requires_grad=True)
    detection_loss(
        head, rows, priors, Batch(images, [torch.tensor([[0.0, 0, 32, 64]])], [torch.tensor([IGNORE])])
    ).backward()
    assert ((rows.grad[0, :, 4] == 0) == (priors[:, 0] <= 32)).all()


@given(st.integers(0, 10**6))
def test_pasted_objects_get_their_boxes_and_hide_no_other(seed):
    image = np.zeros((90, 130, 3), np.uint8)
    image[20:60, 15:45] = 255
    donor = Scene(image, np.float32([[15, 20, 45, 60]]), np.array([1]))
    scene = Scene(np.zeros((128, 128, 3), np.uint8), np.float32([[0, 0, 50, 50]]), np.array([0]))
    made = transplant(scene, [(donor, 0)] * 4, True, np.random.default_rng(seed))
    assert not made.image[:49, :49].any() and (made.class_id[1:] == 1).all()
    for left, top, right, bottom in made.xyxy[1:].round().astype(int):
        assert made.image[top + 1 : bottom - 1, left + 1 : right - 1].min() > 60
        made.image[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = 0
    assert not made.image.any()
