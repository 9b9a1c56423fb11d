import os
import platform

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

from edgekit_exporters.graph.builder import Builder
from edgekit_exporters.int8.grids import Grid, quantise_weight
from edgekit_exporters.int8.quick_silu import CURVES
from edgekit_exporters.int8.sensitivity import Shortcut, within_budget
from edgekit_exporters.int8.writer import Plan
from helpers import python


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([1, 3]))
def test_no_pair_of_weights_can_saturate_sixteen_bits(seed, inputs, kernel):
    weight = np.random.default_rng(seed).normal(0.5, 1, (4, inputs, kernel, kernel)).astype(np.float32)
    values, step = quantise_weight(weight, depthwise=False)
    pairs = values.transpose(0, 2, 3, 1).reshape(4, -1).astype(int)
    pairs = np.pad(pairs, ((0, 0), (0, pairs.shape[1] % 2))).reshape(4, -1, 2)
    assert 255 * max(pairs.clip(min=0).sum(2).max(), -pairs.clip(max=0).sum(2).min()) < 2**15
    assert (np.abs(values * step[:, None, None, None] - weight) <= 0.501 * step[:, None, None, None]).all()


@given(st.integers(0, 10**6), st.booleans())
def test_a_grid_covers_its_range(seed, per_channel):
    low, high = np.random.default_rng(seed).lognormal(0, 1.5, (2, 8)) * [[-1], [1]]
    step, zero = Grid.covering(low, high, per_channel)
    assert (-(int(zero) + 1) * step <= low).all() and ((256 - int(zero)) * step >= high).all()


@pytest.mark.parametrize(("name", "error"), [("fine", 0.06), ("medium", 0.09), ("rough", 0.1), ("bare", 0.12)])
@given(st.floats(-4, 4), st.floats(0.1, 4))
def test_a_stand_in_for_silu_is_close_where_a_channel_lives(name, error, mean, deviation):
    x = np.random.default_rng(0).normal(mean, deviation, 500)
    affines = CURVES[name].fit(np.array([[0], [0], [mean], [deviation]]))
    assert np.sqrt(np.mean((CURVES[name](x, affines).ravel() - x / (1 + np.exp(-x))) ** 2)) < error


@pytest.mark.parametrize("curve", CURVES.values(), ids=CURVES)
def test_a_stand_in_is_written_as_it_was_judged(curve):
    x = np.linspace(-9, 9, 80, dtype=np.float32).reshape(1, 2, 1, 40)
    builder, affines = Builder(), curve.fit(np.array([[0, 0], [0, 0], [-2, 1], [0.5, 3]]))
    builder.output(curve.write(builder, builder.input("x", x.shape), affines), "y", x.shape)
    np.testing.assert_allclose(ReferenceEvaluator(builder.model()).run(None, {"x": x})[0], curve(x, affines), atol=1e-4)


@pytest.mark.parametrize(
    ("budget", "plan"),
    [
        (0, Plan(("a",), ("a", "b"))),
        (3.5, Plan((), ("b",), {"a": "fine"})),
        (7, Plan((), ("b",), {"a": "bare"})),
        (99, Plan((), (), {"a": "bare", "b": "fine"})),
    ],
)
def test_a_larger_error_budget_buys_rougher_shortcuts(budget, plan):
    offers = [("a", None, 9, 2), ("a", "fine", 2, 1), ("a", "bare", 3, 5), ("b", "fine", 2, 50)]
    shortcuts = [Shortcut((layer,), curve, saving, [], damage) for layer, curve, saving, damage in offers]
    assert within_budget(shortcuts, budget) == plan


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the cap is for x86")
def test_int8_gives_the_same_scores_without_vnni(bundle):
    code = """
import sys, edgekit
from edgekit_runtime.drawn_scenes import drawn_frames
print(*edgekit.Detector(sys.argv[1], precision="int8", confidence=0.001)(next(drawn_frames(1))).confidence[:3])
"""
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"}
    native, avx2 = (np.array(python(code, bundle, env=env).stdout.split(), float) for env in (os.environ, capped))
    np.testing.assert_allclose(avx2, native, atol=0.03)
