"""What can be checked of the GPU's set-up without one."""

import subprocess
from pathlib import Path

import onnxruntime
import pytest

from inference.errors import SetupError
from inference.runtime import gpu
from inference.runtime.device import Runtime
from inference.runtime.graph import Graph
from inference.settings import InferenceSettings
from tests.support import need


def test_every_library_that_the_cuda_provider_loads_is_installed_but_the_driver():
    package = Path(onnxruntime.__file__).parent
    if not (provider := package / "capi" / "libonnxruntime_providers_cuda.so").exists():
        pytest.skip("needs onnxruntime-gpu, which is for Linux on x86-64")
    folders = ":".join(map(str, package.parent.glob("nvidia/*/lib")))
    listed = subprocess.run([need("ldd"), provider], env={"LD_LIBRARY_PATH": folders}, capture_output=True, text=True)
    assert "libcublas" in listed.stdout
    assert {line.split()[0] for line in listed.stdout.splitlines() if "not found" in line} <= {"libcuda.so.1"}


def test_a_graph_that_does_not_open_gives_the_cause(tmp_path):
    (tmp_path / "broken.onnx").write_bytes(b"not a graph")
    with pytest.raises(SetupError, match=r"broken\.onnx.*(?i:protobuf)"):
        Graph(tmp_path / "broken.onnx")


def test_auto_says_why_it_leaves_a_gpu_unused(bundle, monkeypatch, caplog):
    monkeypatch.setattr(gpu, "is_present", lambda: True)
    monkeypatch.setattr(gpu, "missing_for", lambda device: ["libcurand.so.10 (CUDA 13)"])
    assert Runtime(bundle, InferenceSettings(device="auto")).device == "cpu" and "libcurand" in caplog.text
