"""The model file: one ONNX graph from encoded points to labels. See docs/model-format.md."""

import hashlib
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from pc_perception.classes import Classes
from pc_perception.cloud.encoding import BLOCK_SIZE_M, INVALID_LABEL
from pc_perception.errors import ModelError
from pc_perception.resources import DEFAULT_MODEL, MODELS
from pc_perception.runtime.geometry import BLOCK_BUDGET, BLOCK_LEVEL
from pc_perception.runtime.plan import DOMAIN, Plan, cut

FORMAT_VERSION = 2
_TILING = {"block_size_m": BLOCK_SIZE_M, "levels": BLOCK_LEVEL, "block_budget": BLOCK_BUDGET}


@dataclass(frozen=True)
class Model:
    """A loaded model file. `digest` is its SHA-256."""

    path: Path
    digest: str
    classes: Classes
    plan: Plan


def describe(proto: onnx.ModelProto, classes: Classes, about: dict[str, Any]) -> None:
    """Write what `load_model` needs, and `about`, into the file's metadata."""
    content = {"format_version": FORMAT_VERSION, "classes": classes.entries(), "tiling": _TILING}
    onnx.helper.set_model_props(proto, {DOMAIN: json.dumps(content | about)})


def model_path(file: str | PathLike[str] | None) -> Path:
    """A shipped model's by its name, unless a file has that name."""
    path = Path(file).expanduser() if file else DEFAULT_MODEL
    shipped = MODELS / f"{path}.onnx"
    return shipped if len(path.parts) == 1 and shipped.is_file() and not path.is_file() else path


def load_model(file: str | PathLike[str] | None = None) -> Model:
    """Read and check a model, the shipped one by default. It can run no code, and name no file."""
    path = model_path(file)
    try:
        content = path.read_bytes()
        proto = onnx.load_model_from_string(content)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    except DecodeError as error:
        raise ModelError(f"the model {path} is truncated, or is not an ONNX file") from error
    try:
        description = _description(proto)
        classes = _classes(description["classes"])
        if description["format_version"] == 1:
            _part_attention_from_diffconv(proto.graph)
        plan = cut(proto, len(classes.names))
    except (ValueError, LookupError, TypeError) as error:
        cause = error if isinstance(error, ValueError) else f"it is damaged ({error!r})"
        raise ModelError(f"cannot use the model {path}: {cause}") from error
    return Model(path, hashlib.sha256(content).hexdigest(), classes, plan)


def _description(proto: onnx.ModelProto) -> dict[str, Any]:
    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    if DOMAIN not in metadata:
        raise ValueError("it was not written by `pc-perception train` or `export`")
    content: dict[str, Any] = json.loads(metadata[DOMAIN])
    if (version := content["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"it has format {version}, and this release reads up to {FORMAT_VERSION}: upgrade"
        )
    if content["tiling"] != _TILING:
        raise ValueError(f"it is tiled as {content['tiling']}, and the kernels as {_TILING}")
    return content


def _part_attention_from_diffconv(graph: onnx.GraphProto) -> None:
    """In format 1, each DiffConv took the ball query's graph and worked out its own attention."""
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "DiffConv":
            name = f"attention of {node.output[0]}"
            attention = onnx.helper.make_node("Attention", node.input[:2], [name], domain=DOMAIN)
            attention.attribute.extend(node.attribute)
            node.input[0] = name
            graph.node.insert(index, attention)


def _classes(entries: list[dict[str, Any]]) -> Classes:
    if not 0 < len(entries) < INVALID_LABEL:
        raise ValueError(f"it has {len(entries)} classes")
    colours = tuple((r, g, b) for r, g, b in (bytes(entry["colour"]) for entry in entries))
    return Classes(tuple(str(entry["name"]) for entry in entries), colours)
