"""Wide 3×3 convolutions by Winograd's minimal filtering, with a quarter of the multiplications.

OpenVINO's fp32 kernels run at the core's peak rate, so only less arithmetic is faster. This is done at load and
not at export, since it suits fp32 arithmetic only, and would make the stored weights four times as large.
"""

import numpy as np
import openvino as ov
from openvino import opset13 as ops

TILE, SPAN = 4, 6
FEWEST_TILES = 15  # with fewer, reading the larger weights takes longer than the arithmetic that they save
# Toom-Cook at these points and at infinity. A half in place of the usual 2 keeps rounding errors low.
_POINTS = np.array([0, 1, -1, 0.5, -2])


def _powers(count: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_TO_KERNEL, _TO_INPUT, _TO_OUTPUT = _powers(3), np.linalg.inv(_powers(SPAN)).T, _powers(TILE).T


def use_winograd(model: ov.Model) -> None:
    for node in model.get_ops():
        if node.get_type_name() == "Convolution" and _gains(node):
            result = _tiled(*node.input_values())
            result.set_friendly_name(node.get_friendly_name())
            node.output(0).replace(result.output(0))


def _gains(conv: ov.Node) -> bool:
    (_, inputs, rows, columns), (outputs, _, *kernel) = (value.shape for value in conv.input_values())
    geometry = conv.get_attributes()
    if kernel != [3, 3] or any(geometry[key] != [1, 1] for key in ("strides", "pads_begin", "pads_end")):
        return False
    tiles = -(-rows // TILE) * -(-columns // TILE)
    # The transforms are dense products with the map's sides, so they outgrow the saving on large, narrow maps.
    return tiles >= FEWEST_TILES and 3 * rows + 4.5 * columns < 3.4 * min(inputs, outputs) and inputs >= 128


def _banded(transform: np.ndarray, length: int, offset: int) -> np.ndarray:
    """A tile's `transform` (point × place) along a whole side: point × tile × place, with zeros beyond the ends."""
    tiles, width = -(-length // TILE), transform.shape[1]
    matrix = np.zeros((SPAN, tiles, TILE * tiles + SPAN), np.float32)
    for tile in range(tiles):
        matrix[:, tile, TILE * tile : TILE * tile + width] = transform
    return matrix[..., offset : offset + length].copy()


def _tiled(x: ov.Output, weight: ov.Output) -> ov.Node:
    (_, inputs, rows, columns), outputs = x.shape, weight.shape[0]
    down, across = (_banded(_TO_INPUT, side, 1) for side in (rows, columns))
    high, wide = down.shape[1], across.shape[1]
    spectra = _times(down.reshape(-1, rows), _shaped(ops.transpose(x, [0, 2, 3, 1]), rows, -1))
    spectra = _times(across[None, :, None], _shaped(spectra, SPAN, 1, high, columns, inputs))
    kernels = _times(np.kron(_TO_KERNEL, _TO_KERNEL), _shaped(ops.transpose(weight, [2, 3, 1, 0]), 9, -1))
    products = _times(_shaped(spectra, SPAN**2, -1, inputs), _shaped(kernels, SPAN**2, inputs, outputs))
    products = ops.transpose(_shaped(products, SPAN, SPAN, high, wide, outputs), [0, 2, 1, 3, 4])
    down, across = (_banded(_TO_OUTPUT.T, side, 0).reshape(-1, side).T for side in (rows, columns))
    y = _times(down, _shaped(_times(across, _shaped(products, SPAN * high, -1, outputs)), SPAN * high, -1))
    return ops.transpose(_shaped(y, 1, rows, columns, outputs), [0, 3, 1, 2])


def _times(a: np.ndarray | ov.Node, b: ov.Node) -> ov.Node:
    return ops.matmul(np.ascontiguousarray(a, np.float32) if isinstance(a, np.ndarray) else a, b, False, False)


def _shaped(x: ov.Node, *shape: int) -> ov.Node:
    return ops.reshape(x, list(shape), False)
