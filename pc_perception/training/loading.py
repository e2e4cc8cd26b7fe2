"""Makes batches ahead of a GPU, in loader processes."""

import pickle
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from pc_perception.arrays import ceil_div, starts_of
from pc_perception.training.batches import Batch

_MOST_LOADERS = 24
_ALIGNMENT = 64


class _Parcel(NamedTuple):
    """A pickle whose arrays lie in one tensor. That travels in shared memory, and not by pipe."""

    outline: bytes
    arrays: Tensor
    spans: list[tuple[int, int]]


def loaders_for(device: torch.device, cores: int) -> int:
    """A GPU waits for data, so it gets the cores as loaders. On a CPU they go to the network."""
    return min(cores - 1, _MOST_LOADERS) if device.type == "cuda" else 0


def in_order(batches: Dataset[Batch], indices: range, loaders: int) -> Iterator[Batch]:
    """The batches of those indices. From loaders, their arrays are page-locked for a GPU."""
    if not loaders:
        return (batches[index] for index in indices)
    parcels = DataLoader(
        batches,
        batch_size=None,
        sampler=indices,
        num_workers=loaders,
        collate_fn=_packed,  # type: ignore[arg-type]  # with no batch size, it gets one item
        pin_memory=torch.cuda.is_available(),
        multiprocessing_context="fork",
    )
    return map(_unpacked, parcels)


def _packed(batch: Batch) -> _Parcel:
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
    parts = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    rooms = np.array([ceil_div(len(part), _ALIGNMENT) * _ALIGNMENT for part in parts])
    *starts, size = starts_of(rooms).tolist()
    spans = [(start, start + len(part)) for start, part in zip(starts, parts, strict=True)]
    arrays = torch.empty(size, dtype=torch.uint8)
    for (start, end), part in zip(spans, parts, strict=True):
        arrays.numpy()[start:end] = part
    return _Parcel(outline, arrays, spans)


def _unpacked(parcel: _Parcel) -> Batch:
    arrays = parcel.arrays.numpy()
    return pickle.loads(parcel.outline, buffers=[arrays[start:end] for start, end in parcel.spans])
