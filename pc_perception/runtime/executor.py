"""Runs a plan's steps in order, on any back end."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from pc_perception.arrays import Array
from pc_perception.runtime.plan import DENSE, Plan, Step

STAGES = {
    "Tile": "tile",
    "VoxelFeatures": "features",
    "BallQuery": "ball query",
    "DiffConv": "diffconv",
    "Pool": "pool",
    "Unpool": "pool",
    "Label": "label",
    DENSE: "dense",
}


class Backend(Protocol):
    """Buffers, dense stages and kernels. Tiles, graphs and tensors are in its own types.

    The modules of `runtime.cpu` document the operators.
    """

    name: str

    def running(self) -> AbstractContextManager[object]:
        """Entered around each use, from any one thread at a time."""

    def constant(self, array: Array) -> Any: ...
    def load_stage(self, step: Step) -> Callable[[list[Any], list[Any]], None]: ...
    def buffer(self, slot: Hashable, rows: int, width: int) -> Any: ...
    def tile(self, points: Array) -> Any: ...
    def voxel_features(self, tiles: Any, out: Any) -> None: ...
    def ball_query(self, tiles: Any, level: int) -> Any: ...
    def diffconv(self, graph: Any, packed: Any, directions: Any, out: Any) -> None: ...
    def pool(self, tiles: Any, level: int, fine: Any, out: Any) -> None: ...
    def unpool(self, tiles: Any, level: int, coarse: Any, skip: Any, out: Any) -> None: ...
    def label(self, tiles: Any, logits: Any) -> tuple[Array, Array]: ...

    def mark(self, stage: str) -> None:
        """Charge the work since the last mark to a stage."""

    def stage_ms(self) -> dict[str, float]:
        """The time charged to each stage since `running` was entered."""

    def counters(self) -> dict[str, int]:
        """What the last cloud cost besides time: launches, transfers and so on."""

    def close(self) -> None: ...


class Executor:
    """A plan, loaded on a back end."""

    def __init__(self, plan: Plan, backend: Backend) -> None:
        self._plan, self.backend = plan, backend
        try:
            with backend.running():
                self._constants = {name: backend.constant(a) for name, a in plan.constants.items()}
                self._stages = {s.outputs: backend.load_stage(s) for s in plan.steps if s.stage}
        except BaseException:
            backend.close()
            raise

    def run(self, points: Array) -> tuple[Array, Array, dict[str, float]]:
        """Labels, confidence and milliseconds per stage, for an encoded cloud that has points."""
        backend, plan, values = self.backend, self._plan, dict(self._constants)
        with backend.running():
            first, *steps, last = plan.steps
            tiles = values[first.outputs[0]] = backend.tile(points)
            backend.mark(STAGES[first.operator])
            for step in steps:
                rows = tiles.rows(step.level)
                for name in step.outputs:
                    if name in plan.slots:
                        values[name] = backend.buffer(plan.slots[name], rows, plan.widths[name])
                self._run_step(step, values)
                backend.mark(STAGES[step.operator])
            labels, confidence = backend.label(tiles, values[last.inputs[1]])
            backend.mark(STAGES[last.operator])
            return labels, confidence, backend.stage_ms()

    def _run_step(self, step: Step, values: dict[str, Any]) -> None:
        backend, inputs, out = self.backend, [values[name] for name in step.inputs], step.outputs[0]
        match step.operator:
            case "VoxelFeatures":
                backend.voxel_features(inputs[0], values[out])
            case "BallQuery":
                values[out] = backend.ball_query(inputs[0], step.level)
            case "DiffConv":
                backend.diffconv(inputs[0], inputs[1], inputs[2], values[out])
            case "Pool":
                backend.pool(inputs[0], step.level, inputs[1], values[out])
            case "Unpool":
                backend.unpool(inputs[0], step.level, inputs[1], inputs[2], values[out])
            case _:
                self._stages[step.outputs](inputs, [values[name] for name in step.outputs])
