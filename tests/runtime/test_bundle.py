import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgekit import Detector, Error
from edgekit_runtime.bundle import Bundle
from edgekit_runtime.engines import ENGINES
from helpers import assert_same


@pytest.fixture
def copy(untrained, tmp_path):
    return shutil.copytree(untrained(), tmp_path / "модель ü")


def edit_manifest(path, change):
    fields = json.loads((path / "manifest.json").read_text())
    change(fields)
    (path / "manifest.json").write_text(json.dumps(fields))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_copy_runs_anywhere_and_is_not_written_to(untrained, copy, frame, engine):
    edit_manifest(copy, lambda fields: None)  # reformatting is not altering
    before = {file: file.stat().st_mtime_ns for file in copy.iterdir()}
    assert_same(*(Detector(path, engine, confidence=0.001)(frame) for path in (copy, untrained())))
    assert before == {file: file.stat().st_mtime_ns for file in copy.iterdir()}


@pytest.mark.parametrize(
    ("engine", "name"),
    [("openvino", "fp32.bin"), ("openvino", "bn.safetensors"), ("onnxruntime", "fp32.weights")],
)
def test_altered_and_missing_files(copy, engine, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-1] + b"!")
    with pytest.raises(Error, match=f"{name} was altered"):
        Detector(copy, engine)
    (copy / name).unlink()
    with pytest.raises(Error, match=f"{name} is missing"):
        Detector(copy, engine)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda fields: fields.update(format=99), "upgrade edgekit"),
        (lambda fields: fields["files"].update({"../outside": "0"}), "files"),
        (lambda fields: fields["graphs"][0].update(files=["/outside"]), "graphs"),
        (lambda fields: fields["head"]["strides"].reverse(), "altered"),
        (lambda fields: fields.pop("names"), "names"),
    ],
)
def test_bad_manifests(copy, change, cause):
    edit_manifest(copy, change)
    with pytest.raises(Error, match=cause):
        Detector(copy)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 1), st.binary(max_size=4), st.integers(0, 6))
def test_a_mangled_manifest_is_refused_or_means_the_same(untrained, copy, place, inserted, removed):
    text = (untrained() / "manifest.json").read_bytes()
    at = int(place * len(text))
    (copy / "manifest.json").write_bytes(text[:at] + inserted + text[at + removed :])
    try:
        manifest = Bundle(copy).manifest
    except Error:
        return
    assert manifest == Bundle(untrained()).manifest
