"""Runs a plan's steps in order, on any back end."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Protocol

from pc_perception.arrays import Array
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.runtime.host.block_graphs import block_graph
from pc_perception.runtime.host.blocks import Blocks, sample
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.plan import DENSE, Plan, Step

STAGES = {
    "Tile": "tile",
    "VoxelFeatures": "features",
    "BallQuery": "ball query",
    **dict.fromkeys(("Attention", "DiffConv"), "diffconv"),
    "Pool": "pool",
    "Unpool": "pool",
    "Label": "label",
    DENSE: "dense",
    **dict.fromkeys(("Sample", "Coordinates", "KeyPoints"), "sample"),
    "BlockBall": "ball query",
    **dict.fromkeys(("Nearest", "BlockNearest"), "nearest"),
    "Attend": "diffconv",
    **dict.fromkeys(("EdgeMean", "EdgeMax", "EdgeMlp"), "gather"),
}


class Backend(Protocol):
    """Buffers, dense stages and kernels. Tiles, graphs and tensors are in its own types.

    The modules of `runtime.cpu` document the operators. Isolated blocks and their graphs are made
    on the `host`, and then placed.
    """

    name: str
    encodes: bool  # whether it takes a raw cloud
    host: Workspace

    def running(self) -> AbstractContextManager[object]:
        """Entered around each use, from any one thread at a time."""

    def run(
        self, cloud: Any, steps: Callable[[Any], Any], encoded: Array | None = None
    ) -> tuple[Array, Array]:
        """Labels and confidence for a cloud or its blocks. Fills `encoded` for a raw cloud.

        `steps` takes the points or the blocks in the back end's own type, and ends with `label`.
        It may be called several times, or its earlier calls repeated.
        """

    def constant(self, array: Array) -> Any: ...
    def load_stage(self, step: Step) -> Callable[[list[Any], list[Any]], None]: ...
    def buffer(self, slot: Hashable, rows: int, width: int) -> Any: ...
    def tile(self, points: Any) -> Any: ...
    def voxel_features(self, tiles: Any, out: Any) -> None: ...
    def ball_query(self, tiles: Any, level: int) -> Any: ...
    def attention(self, slot: Hashable, graph: Any, packed: Any) -> Any: ...
    def diffconv(self, attention: Any, packed: Any, directions: Any, out: Any) -> None: ...
    def pool(self, tiles: Any, level: int, fine: Any, out: Any) -> None: ...
    def unpool(self, tiles: Any, level: int, coarse: Any, skip: Any, out: Any) -> None: ...
    def label(self, tiles: Any, logits: Any) -> Any: ...
    def nearest(self, slot: Hashable, tiles: Any, level: int, limit: int, shift: Any) -> Any: ...
    def place_rows(self, slot: Hashable, rows: Array) -> Any: ...
    def place_graph(self, slot: Hashable, graph: Graph) -> Any: ...
    def attend(self, graph: Any, query: Any, key: Any, value: Any, out: Any) -> None: ...
    def edge_mean(self, graph: Any, value: Any, out: Any) -> None: ...
    def edge_max(self, graph: Any, limit: int, value: Any, out: Any) -> None: ...
    def edge_mlp(self, graph: Any, first: Any, second: Any, value: Any, out: Any) -> None: ...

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
        self._plan = plan
        self.backend = backend
        self.crew = backend.host
        self.isolated = plan.isolated
        self.encodes = backend.encodes and not plan.isolated
        try:
            with backend.running():
                self._constants = {name: backend.constant(a) for name, a in plan.constants.items()}
                self._stages = {s.outputs: backend.load_stage(s) for s in plan.steps if s.stage}
        except BaseException:
            backend.close()
            raise

    @property
    def name(self) -> str:
        """The back end's."""
        return self.backend.name

    def close(self) -> None:
        """Release the back end."""
        self.backend.close()

    def run(
        self, cloud: RawCloud | Array, encoded: Array | None = None
    ) -> tuple[Array, Array, dict[str, float]]:
        """Labels, confidence and milliseconds per stage, for an encoded cloud that has points.

        Where it `encodes`, the cloud may be raw, and `encoded` is then filled with its points.
        """
        backend = self.backend
        with backend.running():
            blocks = None
            if self.isolated:
                assert not isinstance(cloud, RawCloud)
                farthest = bool(self._plan.steps[0].settings.get("farthest"))
                blocks = sample(backend.host, cloud, farthest=farthest)
            steps = partial(self._run_steps, blocks)
            labels, confidence = backend.run(blocks or cloud, steps, encoded)
            return labels, confidence, backend.stage_ms()

    def _run_steps(self, blocks: Blocks | None, placed: Any) -> Any:
        backend = self.backend
        plan = self._plan
        first, *steps, last = plan.steps
        tiles = placed if blocks else backend.tile(placed)
        values = self._constants | {first.outputs[0]: blocks or tiles}
        backend.mark(STAGES[first.operator])
        for step in steps:
            rows = tiles.rows(step.level)
            for name in step.outputs:
                if name in plan.slots:
                    values[name] = backend.buffer(plan.slots[name], rows, plan.widths[name])
            self._run_step(step, values)
            backend.mark(STAGES[step.operator])
        result = backend.label(tiles, values[last.inputs[1]])
        backend.mark(STAGES[last.operator])
        return result

    def _run_step(self, step: Step, values: dict[str, Any]) -> None:
        backend, out, level, settings = self.backend, step.outputs[0], step.level, step.settings
        match step.operator, [values[name] for name in step.inputs]:
            case "VoxelFeatures", [tiles]:
                backend.voxel_features(tiles, values[out])
            case "BallQuery", [tiles]:
                values[out] = backend.ball_query(tiles, level)
            case "Attention", [graph, packed]:
                values[out] = backend.attention(level, graph, packed)
            case "DiffConv", [attention, packed, directions]:
                backend.diffconv(attention, packed, directions, values[out])
            case "Pool", [tiles, fine]:
                backend.pool(tiles, level, fine, values[out])
            case "Unpool", [tiles, coarse, skip]:
                backend.unpool(tiles, level, coarse, skip, values[out])
            case "Nearest", [tiles, *shift]:
                limit = settings["limit"]
                values[out] = backend.nearest(out, tiles, level, limit, next(iter(shift), None))
            case "Coordinates", [blocks]:
                values[out] = backend.place_rows(out, blocks.xyz[level].T.copy())
            case "BlockBall" | "BlockNearest" | "KeyPoints", [blocks]:
                graph = block_graph(backend.host, blocks, step.operator, level, settings)
                values[out] = backend.place_graph(out, graph)
            case "Attend", [graph, query, key, value]:
                backend.attend(graph, query, key, value, values[out])
            case "EdgeMean", [graph, value]:
                backend.edge_mean(graph, value, values[out])
            case "EdgeMax", [graph, value]:
                backend.edge_max(graph, settings["limit"], value, values[out])
            case "EdgeMlp", [graph, first, second, *value]:
                backend.edge_mlp(graph, first, second, next(iter(value), None), values[out])
            case _, inputs:
                self._stages[step.outputs](inputs, [values[name] for name in step.outputs])
