"""OpenVINO on the CPU."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np
import openvino as ov

from ..errors import Unsupported
from ..graph_names import IMAGE
from . import Request, Tensors
from .winograd import use_winograd

_FORMATS = {"f32": "fp32", "f16": "fp16", "bf16": "bf16", "i8": "int8", "u8": "int8"}
_core = cache(ov.Core)


class OpenVinoProgram:
    def __init__(self, request: Request) -> None:
        settings = {
            # Left unset, this is bf16 wherever the CPU has it, whatever the graph stores.
            "INFERENCE_PRECISION_HINT": _arithmetic_hint(request.precision),
            "INFERENCE_NUM_THREADS": request.threads,
            "NUM_STREAMS": str(request.lanes),
            "ENABLE_CPU_PINNING": False,
            "PERF_COUNT": request.timed_layers,
        }
        model = folded_model(request)
        if request.precision != "int8" and settings["INFERENCE_PRECISION_HINT"] == "f32":
            use_winograd(model)
        self._compiled = _core().compile_model(model, "CPU", settings)

    def session(self, inputs: Tensors) -> Callable[[np.ndarray], Tensors]:
        call = self._compiled.create_infer_request()
        for name, array in inputs.items():
            call.set_tensor(name, ov.Tensor(array, shared_memory=True))
        image = call.get_tensor(IMAGE).data[0]
        outputs = {name: call.get_tensor(port).data for port in self._compiled.outputs for name in port.names}

        def run(canvas: np.ndarray) -> Tensors:
            image[:] = canvas
            call.infer(share_outputs=True)
            return outputs

        return run

    def arithmetic(self) -> dict[str, int]:
        layers = (op.get_rt_info() for op in self._compiled.get_runtime_model().get_ordered_ops())
        kernels = (
            info["primitiveType"].astype(str) for info in layers if "Convolution" in info["layerType"].astype(str)
        )
        # The kernel's name is the truth: `runtimePrecision` says f16 for an fp16 file that runs in f32.
        suffixes = (kernel.rpartition("_")[2].lower() for kernel in kernels)
        return dict(Counter(_FORMATS.get(suffix, suffix) for suffix in suffixes))

    def layer_times(self, image: np.ndarray, runs: int) -> dict[str, float]:
        call = self._compiled.create_infer_request()
        for port in self._compiled.inputs:
            call.get_tensor(port).data[:] = 1
        for _ in range(runs):
            call.infer({IMAGE: image[None]})
        times: dict[str, float] = defaultdict(float)
        for op in self._compiled.get_runtime_model().get_ordered_ops():
            info = op.get_rt_info()
            fused = [
                name.partition("/")[0] for name in info["originalLayersNames"].astype(str).split(",") if "/" in name
            ]
            if (microseconds := info["execTimeMcs"].astype(str)).isdigit():
                times[fused[-1] if fused else info["layerType"].astype(str)] += int(microseconds) / 1000
        return dict(times)


def _arithmetic_hint(precision: str) -> str:
    native = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    if precision == "bf16" and "BF16" not in native:
        raise Unsupported("this CPU has no bf16 arithmetic; use fp32 or int8")
    return {"bf16": "bf16", "fp16": "f16" if "FP16" in native else "f32"}.get(precision, "f32")


def _read(request: Request) -> ov.Model:
    graph, weights, *_ = [request.bundle.read(name) for name in request.entry.files]
    if request.entry.files[0].endswith(".onnx"):  # it finds its weights by path
        return _core().read_model(request.bundle.path / request.entry.files[0])
    return _core().read_model(graph, weights)


def folded_model(request: Request) -> ov.Model:
    """The graph with constants in place of the BN inputs that are not live."""
    model, constants, kept = _read(request), request.folded_bn, []
    for parameter in model.get_parameters():
        port = parameter.output(0)
        if name := next((name for name in port.get_names() if name in constants), None):
            port.replace(ov.op.Constant(constants[name].copy()).output(0))
        else:
            kept.append(parameter)
    return ov.Model(model.get_results(), kept)
