"""A stand-in for TensorRT's module. An engine is its ONNX file, run by ONNX Runtime on the host. It
enforces TensorRT's rules on profiles and alignment, and over the stand-in driver on streams and
contexts."""

import ctypes
import enum
import json
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pycuda.driver as cuda

__version__ = "10.3.0"
NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", "STRONGLY_TYPED")
ExecutionContextAllocationStrategy = enum.Enum("ExecutionContextAllocationStrategy", "USER_MANAGED")
MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")
BuilderFlag = enum.Enum("BuilderFlag", "TF32")
float16, float32 = np.float16, np.float32
driver = ctypes.CDLL("libcuda.so.1")
_Work = ctypes.CFUNCTYPE(ctypes.c_int)
IS_ON_GPU = not hasattr(driver, "stand_in_holds")
if not IS_ON_GPU:
    driver.stand_in_holds.argtypes = [ctypes.c_uint64, ctypes.c_size_t]
    driver.stand_in_enqueue.argtypes = [ctypes.c_void_p, _Work]
# For tests: what has been made and set, and whether engines give wrong results. `wrong` may also
# be the number of rows from which they do. While `idle`, they do nothing.
control = SimpleNamespace(
    built=0, builders=0, timing_caches=0, shapes_set=0, wrong=False, idle=False
)


class ILogger:
    Severity = enum.Enum("Severity", "INTERNAL_ERROR ERROR WARNING")


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network.model = model
        return True


class _Profile(dict):
    def set_shape(self, name, least, usual, most):
        self[name] = (least, most)


class _Config:
    def set_memory_pool_limit(self, pool, size):
        pass

    def clear_flag(self, flag):
        pass

    def create_timing_cache(self, serialised):
        control.timing_caches += 1
        return object()

    def set_timing_cache(self, cache, ignore_mismatch):
        return True

    def add_optimization_profile(self, profile):
        self.profile = profile


class Builder:
    create_builder_config, create_optimization_profile = _Config, _Profile

    def __init__(self, logger):
        assert IS_ON_GPU or driver.stand_in_is_current()
        control.builders += 1

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return SimpleNamespace(num_layers=0, get_layer=None)

    def build_serialized_network(self, network, config):
        control.built += 1
        return json.dumps([__version__, config.profile]).encode() + b"\n" + network.model


class Runtime:
    def __init__(self, logger):
        self._logger = logger

    def deserialize_cuda_engine(self, engine):
        head, _, model = engine.partition(b"\n")
        if not head.startswith(f'["{__version__}"'.encode()):
            self._logger.log(ILogger.Severity.ERROR, "the engine is of another version")
            return None
        return SimpleNamespace(
            device_memory_size_v2=4096,
            create_execution_context=lambda strategy: _Context(json.loads(head)[1], model),
        )


class _Context:
    def __init__(self, profile, model):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options)
        self._profile, self._shapes, self._addresses, self._scratch = profile, {}, {}, (0, 0)
        self._element = np.dtype("f2" if "16" in self._session.get_inputs()[0].type else "f4")
        self._waiting = []
        self._work = _Work(self._run_next)

    def set_device_memory(self, address, size):
        self._scratch = (address, size)

    def set_input_shape(self, name, shape):
        control.shapes_set += 1
        least, most = self._profile[name]
        self._shapes[name] = shape
        return least[0] <= shape[0] <= most[0] and shape[1] == least[1]

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return address % 256 == 0

    def execute_async_v3(self, stream):
        if control.idle:
            return True
        self._waiting.append((dict(self._shapes), dict(self._addresses)))
        if IS_ON_GPU:
            assert driver.cuStreamSynchronize(ctypes.c_void_p(stream)) == 0
            return self._run_next()
        assert stream and driver.stand_in_is_current()
        assert self._scratch[1] >= 4096 and driver.stand_in_holds(*self._scratch)
        driver.stand_in_enqueue(stream, self._work)
        return True

    def _run_next(self):
        shapes, addresses = self._waiting.pop(0)
        feed = {name: np.empty(shape, self._element) for name, shape in shapes.items()}
        for name, rows in feed.items():
            _read(rows, addresses[name])
        results = self._session.run(None, feed)
        for output, result in zip(self._session.get_outputs(), results, strict=True):
            is_wrong = control.wrong and len(result) >= control.wrong
            _write(addresses[output.name], result * 0.7 if is_wrong else result)
        return True


def _read(rows, address):
    if IS_ON_GPU:
        cuda.memcpy_dtoh(rows, address)
    else:
        assert driver.stand_in_holds(address, rows.nbytes)
        ctypes.memmove(rows.ctypes.data, address, rows.nbytes)


def _write(address, rows):
    if IS_ON_GPU:
        cuda.memcpy_htod(address, rows)
        cuda.Context.synchronize()
    else:
        assert driver.stand_in_holds(address, rows.nbytes)
        ctypes.memmove(address, rows.ctypes.data, rows.nbytes)
