import numpy as np
import pytest
import torch
from openvino import Core, Model, opset13

from edgekit import Detector
from edgekit_exporters.checkpoints import load_network
from edgekit_runtime.detections import SCORING
from edgekit_runtime.engines import ENGINES
from edgekit_runtime.engines.winograd import use_winograd
from edgekit_runtime.errors import Unsupported
from edgekit_runtime.letterbox import Letterbox
from edgekit_runtime.policies.adabn import frame_statistics
from helpers import assert_same

ARCHITECTURES = ["yolov5n", "bifpn-yolov5s", "efficientdet-d0"]


def graph_rows(detector, canvas, *arguments):
    stream = detector.policy.stream
    head = stream.model.head
    return head.at_cells(stream.run(canvas, *arguments), np.arange(head.first_cells[-1])).rows


@torch.no_grad()
def torch_rows(network, canvas):
    return network(torch.from_numpy(canvas[None]))[0].numpy()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_any_bn_tensor_can_be_replaced_and_reset(untrained, frame, architecture, engine):
    path, random = untrained(architecture), np.random.default_rng(0)
    network = load_network(path / "network.safetensors")
    canvas = Letterbox(network.input_spec).place(frame)
    with Detector(path, engine, adapt="off") as detector:
        original = graph_rows(detector, canvas)
        assert detector.bn.keys() == network.bn_tensors().keys()
        changed = {
            name: tensor * random.uniform(0.9, 1.1, len(tensor)) + random.uniform(0, 0.02) * np.abs(tensor).mean()
            for name, tensor in detector.bn.items()
        }
        network.set_bn(changed)
        wanted, model = torch_rows(network, canvas), detector.policy.stream.model
        assert np.abs(wanted - original).max() > 0.01

        fed = graph_rows(detector, canvas, model.table.pack(changed))
        detector.set_bn(changed)
        for rows in (fed, graph_rows(detector, canvas)):
            np.testing.assert_allclose(rows, wanted, atol=5e-4)
        detector.reset()
        np.testing.assert_array_equal(graph_rows(detector, canvas), original)


@pytest.mark.parametrize("engine", ENGINES)
def test_taps_match_torch_in_training_mode(bundle, frame, engine):
    network = load_network(bundle / "network.safetensors").train()
    canvas = Letterbox(network.input_spec).place(frame)
    for layer in network.bn_layers().values():
        layer.momentum = 1.0
    wanted = torch_rows(network, canvas)
    with Detector(bundle, engine, adapt="adabn") as detector:
        stream = detector.policy.stream
        np.testing.assert_allclose(graph_rows(detector, canvas, stream.model.bn, 1.0), wanted, atol=0.02)
        means = frame_statistics(stream.run(canvas, stream.model.bn, 1.0))[0]
        np.testing.assert_allclose(means, stream.model.table.pack(network.bn_tensors())[2], atol=2e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_live_int8_layers_follow_a_change_as_float_ones_do(bundle, frame, engine):
    moves = []
    for precision in ("fp32", "int8"):
        with Detector(bundle, engine, precision, adapt="off") as detector:
            model, canvas = detector.policy.stream.model, Letterbox(detector.manifest.input).place(frame)
            early = model.bn[:, : model.table.width["early"]].copy()
            early[:2] *= np.random.default_rng(0).uniform(0.7, 1.2, early[:2].shape)
            moves.append((graph_rows(detector, canvas, early) - graph_rows(detector, canvas)).ravel())
    assert np.corrcoef(moves)[0, 1] > 0.75


@pytest.mark.parametrize("architecture", ["yolov5n", "efficientdet-d0"])
def test_the_sparse_head_drops_nothing_in_a_crowd(untrained, frame, architecture):
    path = untrained(architecture)  # untrained, nearly every anchor passes 0.001
    network = load_network(path / "network.safetensors")
    with Detector(path, adapt="off", confidence=1e-5, iou=SCORING.iou) as detector:
        found, wanted = detector(frame), network.detect(frame, detector.policy.stream.selection)
    assert len(wanted) > 100
    np.testing.assert_allclose(found.confidence[:100], wanted.confidence[:100], rtol=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_the_requested_precision_is_executed(bundle, engine, precision):
    try:
        detector = Detector(bundle, engine, precision, adapt="off")
    except Unsupported:
        assert precision == "bf16"
        return
    arithmetic = detector.policy.stream.model.program().arithmetic()
    assert max(arithmetic, key=arithmetic.get) == precision
    assert precision != "fp32" or len(arithmetic) == 1


def test_two_detectors_agree_exactly(bundle, frame):
    assert_same(Detector(bundle)(frame), Detector(bundle)(frame))


@pytest.mark.parametrize("shape", [(128, 12, 20), (256, 13, 22), (128, 40, 40)])
def test_winograd_gives_the_plain_convolutions_result(shape):
    random = np.random.default_rng(0)
    x, weight = random.normal(size=(1, *shape)).astype("f"), random.normal(size=(144, shape[0], 3, 3)).astype("f")
    source = opset13.parameter(x.shape)
    model = Model([opset13.convolution(source, weight, *[[1, 1]] * 4)], [source])

    def run():
        return Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0]

    plain = run()
    use_winograd(model)
    assert "Convolution" not in [node.get_type_name() for node in model.get_ops()]
    assert np.abs(run() - plain).max() < 2e-5 * np.abs(plain).max()
