"""What a user has without edgekit.

Stock is an ordinary export: fp32, float NCHW input, a dense head decoded in the graph. The tuned peer is the same at
the frame's shape, quantised by the engine's own tool. Both get the fastest pre- and post-processing that we know.
"""

import copy
import warnings

import cv2
import numpy as np
import onnx
import torch

import edgekit_runtime  # noqa: F401  (telemetry off)
from common import CACHE, DATA, YOLOV5N
from edgekit_exporters.checkpoints import load_network
from edgekit_exporters.models import blocks
from edgekit_runtime.detections import NOTHING, Selection
from edgekit_runtime.frames import to_bgr
from edgekit_runtime.images import list_files
from edgekit_runtime.letterbox import Letterbox

CALIBRATION_IMAGES = 100


class Dense(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network, self.head = copy.deepcopy(network), network.head_spec
        for block in self.network.modules():
            if isinstance(block, blocks.Conv) and block.bn:
                block.conv, block.bn = torch.nn.utils.fuse_conv_bn_eval(block.conv, block.bn), None
        self.priors = torch.from_numpy(self.head.priors(*network.size))
        self.predict = torch.nn.ModuleList()
        for level in range(len(network.strides)):
            weight, bias = network.projection(level)
            parts = (
                [(weight, bias)]
                if network.coding == "yolo"
                else [(weight[:, :4, :64], bias[:, :4]), (weight[:, 4:, 64:], bias[:, 4:])]
            )
            self.predict.append(torch.nn.ModuleList(_as_conv(*part) for part in parts))

    def forward(self, x):
        anchors = self.network.anchors.shape[1]
        levels = [
            [
                conv(part).permute(0, 2, 3, 1).reshape(1, -1, conv.out_channels // anchors)
                for conv, part in zip(convs, maps, strict=True)
            ]
            for convs, maps in zip(self.predict, self.network.features(x), strict=True)
        ]
        parts = [torch.cat(part, 1) for part in zip(*levels, strict=True)]
        if self.network.coding == "yolo":
            return self.head.boxes(parts[0], self.priors, torch), parts[0][..., 4:].sigmoid()
        return self.head.boxes(parts[0], self.priors, torch), parts[1].sigmoid()


def _as_conv(weight, bias):
    conv = torch.nn.Conv2d(weight.shape[2], bias.numel(), 1)
    conv.load_state_dict({"weight": weight.reshape(bias.numel(), -1, 1, 1), "bias": bias.flatten()})
    return conv


class Baseline:
    def __init__(self, model, size, int8, engine="openvino"):
        self.selection, self._network = Selection(), load_network(model)
        self._network.resize(size)
        self._letterbox, self._blob = Letterbox(self._network.input_spec), cv2.dnn.Image2BlobParams()
        self._blob.swapRB, self._blob.mean = True, self._network.pixel_mean
        self._blob.scalefactor = tuple(1 / std for std in self._network.pixel_std)
        folder = DATA / ("coco_train" if model == YOLOV5N else "road_signs/train") / "images"
        self._calibration = list_files(folder)[::3][:CALIBRATION_IMAGES] if int8 else []
        name = f"{'yolov5n' if model == YOLOV5N else model}-{size[0]}x{size[1]}-{'int8' if int8 else 'fp32'}"
        (CACHE / "peers").mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            self._run = {"openvino": self._openvino, "onnxruntime": self._onnxruntime}[engine](CACHE / "peers" / name)

    def __call__(self, frame):
        boxes, odds = (output[0] for output in self._run(self._input(frame)))
        if self._network.coding == "yolo":
            rows = np.flatnonzero(odds[:, 0] > self.selection.confidence)
            if not len(rows):
                return NOTHING
            return self.selection.apply(boxes[rows], odds[rows, 1:] * odds[rows, :1], self._letterbox.placement)
        return self.selection.apply(boxes, odds, self._letterbox.placement)

    def _input(self, frame):
        return cv2.dnn.blobFromImageWithParams(self._letterbox.place(to_bgr(frame)), self._blob)

    def _example(self):
        return torch.zeros(1, 3, *self._network.size[::-1])

    def _openvino(self, stem):
        import openvino as ov

        if not (path := stem.with_suffix(".xml")).exists():
            model = ov.convert_model(
                Dense(self._network).eval(), example_input=self._example(), input=[self._example().shape]
            )
            if self._calibration:
                import nncf

                decoding = nncf.IgnoredScope(names=_after_last_convolutions(model), validate=False)
                images = nncf.Dataset(self._calibration, self._input)
                model = nncf.quantize(model, images, preset=nncf.QuantizationPreset.MIXED, ignored_scope=decoding)
            ov.save_model(model, path, compress_to_fp16=False)
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        request = ov.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda x: request.infer(x, share_inputs=True, share_outputs=True).to_tuple()

    def _onnxruntime(self, stem):
        import onnxruntime as ort
        from onnxruntime import quantization

        if not (path := stem.with_suffix(".onnx")).exists():
            torch.onnx.export(
                Dense(self._network).eval(), (self._example(),), path, input_names=["x"], dynamo=False, opset_version=17
            )
            if self._calibration:
                feeds = ({"x": self._input(image)} for image in self._calibration[:40])
                reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
                decoding = [node.name for node in onnx.load(path).graph.node if node.name.count("/") == 1]
                options = {
                    "per_channel": True,
                    "activation_type": quantization.QuantType.QUInt8,
                    "nodes_to_exclude": decoding,
                }
                quantization.quantize_static(path, path, reader, **options)
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return lambda x: session.run(None, {"x": x})


def _after_last_convolutions(model):
    names, waiting = set(), [result.input_value(0).node for result in model.get_results()]
    while waiting:
        node = waiting.pop()
        if node.get_type_name() != "Convolution" and node.friendly_name not in names:
            names.add(node.friendly_name)
            waiting += [value.node for value in node.input_values()]
    return sorted(names)
