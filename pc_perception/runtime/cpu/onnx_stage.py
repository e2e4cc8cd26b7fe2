"""Any dense stage, in ONNX Runtime."""

from functools import cache

import numpy as np
import onnxruntime

from pc_perception.arrays import Array, ceil_div
from pc_perception.errors import ModelError
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.plan import Step

# Enough rows to hide the cost of a call, few enough that a stage's intermediates stay in cache.
_BYTES_PER_CALL = 1 << 23


@cache
def _share_one_arena() -> None:
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg(0, -1, -1, -1))


class OnnxStage:
    """The session has no threads of its own, which would spin against ours: we split the rows."""

    def __init__(self, space: Workspace, step: Step) -> None:
        assert step.stage is not None
        _share_one_arena()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a pattern for each number of rows
        options.log_severity_level = 4
        options.add_session_config_entry("session.use_env_allocators", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                step.stage.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # its exceptions share no base class
            raise ModelError(f"ONNX Runtime refuses a stage of the model: {error}") from error
        self._space, self._step = space, step
        self._bindings = [self._session.io_binding() for _ in range(space.threads)]

    def __call__(self, inputs: list[Array], outputs: list[Array]) -> None:
        most = max(_BYTES_PER_CALL // sum(array.strides[0] for array in inputs + outputs), 1)
        tensors = [
            (name, is_input, array.ctypes.data, array.shape[1])
            for names, arrays, is_input in (
                (self._step.inputs, inputs, True),
                (self._step.outputs, outputs, False),
            )
            for name, array in zip(names, arrays, strict=True)
        ]

        def run(part: int, start: int, end: int) -> None:
            binding, calls = self._bindings[part], ceil_div(end - start, most)
            for call in range(calls):
                first, last = (start + (end - start) * k // calls for k in (call, call + 1))
                for name, is_input, address, width in tensors:
                    bind = binding.bind_input if is_input else binding.bind_output
                    bind(
                        name,
                        "cpu",
                        0,
                        np.float32,
                        (last - first, width),
                        address + 4 * width * first,
                    )
                self._session.run_with_iobinding(binding)

        self._space.split(len(outputs[0]), run)
