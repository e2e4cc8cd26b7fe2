"""NVIDIA's own compiler, builder and bindings, none of which needs a GPU."""

import ast
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import gpu

from pc_perception.errors import BackendError
from pc_perception.resources import SHARE
from pc_perception.runtime.gpu import builder
from pc_perception.runtime.gpu.source import compile_kernels, signatures
from pc_perception.runtime.model import load_model

# What we call on TensorRT's objects: each one's parameters after `self`, or None for a property.
MEMBERS = {
    "Builder.create_network": ["flags"],
    "Builder.create_builder_config": [],
    "Builder.create_optimization_profile": [],
    "Builder.build_serialized_network": ["network", "config"],
    "OnnxParser.parse": ["model"],
    "OnnxParser.get_error": ["index"],
    "OnnxParser.num_errors": None,
    "INetworkDefinition.get_layer": ["index"],
    "INetworkDefinition.num_layers": None,
    "ILayer.get_output": ["index"],
    "IBuilderConfig.set_memory_pool_limit": ["pool", "pool_size"],
    "IBuilderConfig.clear_flag": ["flag"],
    "IBuilderConfig.create_timing_cache": ["serialized_timing_cache"],
    "IBuilderConfig.set_timing_cache": ["cache", "ignore_mismatch"],
    "IBuilderConfig.add_optimization_profile": ["profile"],
    "IOptimizationProfile.set_shape": ["input", "min", "opt", "max"],
    "Runtime.deserialize_cuda_engine": ["serialized_engine"],
    "ICudaEngine.device_memory_size_v2": None,
    "ICudaEngine.create_execution_context": ["strategy"],
    "IExecutionContext.set_device_memory": ["memory", "size"],
    "IExecutionContext.set_input_shape": ["name", "shape"],
    "IExecutionContext.set_tensor_address": ["name", "memory"],
    "IExecutionContext.execute_async_v3": ["stream_handle"],
}
PROBE = """
import re, tensorrt_bindings as trt
for name in {names}:
    eval(name)
for member, wanted in {members}.items():
    found = eval("trt." + member)
    if wanted is not None:
        forms = re.findall(member.split(".")[1] + r"\\(self.*\\) ->", found.__doc__)
        names = [re.findall(r", (\\w+): ", form)[: len(wanted)] for form in forms]
        assert wanted in names, found.__doc__
print(trt.__version__)
"""


@pytest.mark.parametrize("architecture", ["sm_87", "sm_90", "sm_110"])
def test_kernels_compile_without_warnings_or_spills(architecture):
    cubin = compile_kernels(
        architecture, "--Werror=all-warnings", "-Xptxas=--warn-on-spills,--warning-as-error"
    )
    assert len(signatures()) == 26
    assert all(f".text.{name}".encode() in cubin for name in signatures())


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    "path", sorted((SHARE / "models").glob("*.onnx")), ids=lambda path: path.stem
)
def test_nvidias_builder_builds_every_stage(path, precision, caplog):
    build_every_stage(path, precision, caplog)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_nvidias_builder_builds_the_other_networks(other_model, precision, caplog):
    build_every_stage(other_model, precision, caplog)


def build_every_stage(path, precision, caplog):
    import tensorrt_rtx

    stages = [step for step in load_model(path).plan.steps if step.stage]
    assert len(stages) > 10
    engines = builder.EngineBuilder(tensorrt_rtx, precision)
    assert all(len(engines.build(step)) > 1000 for step in stages)
    # Any other warning is a fault: a shape that contradicts the profile gives no more than that.
    assert [text for text in caplog.messages if "CUDA" not in text] == []


def test_an_engine_in_another_precision_than_asked_for_is_refused(monkeypatch):
    import tensorrt_rtx

    monkeypatch.setattr(builder, "in_half_precision", lambda stage: stage)
    with pytest.raises(BackendError, match="not in fp16"):
        builder.EngineBuilder(tensorrt_rtx, "fp16").build(first_stage())


def first_stage():
    return next(step for step in load_model().plan.steps if step.stage)


def test_ctrl_c_within_the_logger_ends_a_build(monkeypatch, request):
    import tensorrt_rtx

    # A shell's background job inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    engines = builder.EngineBuilder(tensorrt_rtx, "fp32")
    logger = type(builder.tensorrt_logger(tensorrt_rtx))
    monkeypatch.setattr(logger, "log", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        engines.build(first_stage())


@pytest.mark.parametrize("version", ["10.3.0", "10.13.3.9", "11.4.0.106"])
def test_the_names_that_we_use_exist_in_the_real_bindings(version, tmp_path):
    nodes = [
        node
        for path in Path(builder.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
    ]
    used = {ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)}
    names = sorted(name for name in used if name.startswith("trt.") and "(" not in name)
    assert "trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED" in names
    owners = ("builder.", "network.", "parser.", "config.", "profile.", "context.", "engine.")
    owners += ("self._runtime.",)
    called = {name.rpartition(".")[2] for name in used if name.startswith(owners)}
    assert called - set(vars(builder)) <= {member.rpartition(".")[2] for member in MEMBERS}

    # The bindings import over empty libraries that export the few C symbols that they link to.
    folder = Path(sys.prefix, "bindings", version)
    symbols = gpu.undefined_symbols(
        folder / "tensorrt_bindings" / "tensorrt.so", r"(?:create|get|init)[A-Z]\w+"
    )
    (tmp_path / "empty.c").write_text(
        "".join(f"int {name}() {{ return 0; }}\n" for name in symbols)
    )
    libraries = [
        tmp_path / f"lib{name}.so.{version[:2]}"
        for name in ("nvinfer", "nvonnxparser", "nvinfer_plugin")
    ]
    for library in libraries:
        subprocess.run(["gcc", "-shared", "-fPIC", tmp_path / "empty.c", "-o", library], check=True)
    done = subprocess.run(
        [sys.executable, "-c", PROBE.format(names=names, members=MEMBERS)],
        env={"PYTHONPATH": folder, "LD_LIBRARY_PATH": tmp_path},
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == version, done.stderr
