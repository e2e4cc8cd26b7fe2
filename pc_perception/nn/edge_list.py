"""The operators' definitions, in plain PyTorch. They run on any device, and train on CUDA."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pc_perception.arrays import Array
from pc_perception.nn.switches import WHOLE, Switches
from pc_perception.runtime.geometry import ATTENTION_FLOOR, KEY_WIDTH, SCORE_BOUND
from pc_perception.runtime.host.graph import Graph


def index_on(device: torch.device | str, array: Array) -> Tensor:
    """An array of rows as a tensor to index with."""
    return torch.from_numpy(array).to(device).long()


def maximum_of_ranges(rows: Tensor, firsts: Tensor) -> Tensor:
    """The maximum of the rows from each first one up to the next."""
    every = torch.arange(len(rows), device=rows.device)
    return functional.embedding_bag(every, rows, firsts, mode="max")


@dataclass(frozen=True)
class Edges:
    """Edge e runs from `centre[e]` to `neighbour[e]`, which lies `offsets[e]` away.

    `radius` is the length by which the fixed weightings measure distance. `gate` is all ones, and
    carries the gradient of whatever chose the edges.
    """

    starts: Tensor
    centre: Tensor
    neighbour: Tensor
    offsets: Tensor
    weights: Tensor
    radius: float = 1.0
    gate: Tensor | None = None

    @classmethod
    def of(cls, graph: Graph, device: torch.device | str) -> "Edges":
        """From the runtime's form."""
        starts, offsets = index_on(device, graph.starts), torch.from_numpy(graph.offsets).to(device)
        centre, neighbour = (
            torch.repeat_interleave(starts.diff()),
            index_on(device, graph.neighbours),
        )
        return cls(starts[:-1], centre, neighbour, offsets[:, :3], offsets[:, 3])

    def at_centre(self, rows: Tensor) -> Tensor:
        """Each edge's centre's row."""
        return rows.index_select(0, self.centre)

    def at_neighbour(self, rows: Tensor) -> Tensor:
        """Each edge's neighbour's row."""
        return rows.index_select(0, self.neighbour)

    def row_normalised(self, weight: Tensor) -> Tensor:
        """Weights that add up to one for each centre."""
        return weight / self.at_centre(_sum(weight, self.centre, len(self.starts)))

    def sum(self, weight: Tensor, value: Tensor) -> Tensor:
        """Each centre's weighted sum of its neighbours' rows."""
        return functional.embedding_bag(
            self.neighbour, value, self.starts, mode="sum", per_sample_weights=weight
        )

    def maximum(self, per_edge: Tensor) -> Tensor:
        """Each centre's maximum over its edges' rows."""
        return maximum_of_ranges(per_edge, self.starts)


def _sum(values: Tensor, index: Tensor, rows: int) -> Tensor:
    return values.new_zeros(rows).index_add(0, index, values)


def _mean(edges: Edges, score: Tensor, value: Tensor, switches: Switches, keys: int) -> Tensor:
    """The neighbours' mean, given their attention scores from `keys` channels."""
    if switches.weighting == "isotropic":
        return edges.sum(edges.row_normalised(torch.ones_like(score)), value)
    if switches.weighting != "attention":
        score = (-_squared_metric(edges, value, switches.weighting)).exp()
    elif not switches.balanced:
        score = score / keys**0.5
    top = edges.maximum(score.detach()[:, None])[:, 0]
    weight = edges.row_normalised((score - edges.at_centre(top)).exp())  # Eq. 10
    if switches.balanced:  # Eq. 11
        weight = (weight + ATTENTION_FLOOR).sqrt()
        weight = weight / edges.at_neighbour(_sum(weight, edges.neighbour, len(value)))
        weight = edges.row_normalised(weight)
    return edges.sum(weight, value)


def _squared_metric(edges: Edges, value: Tensor, weighting: str) -> Tensor:
    distance = (edges.offsets / edges.radius).square().sum(1)
    if weighting == "feature":  # from the nearest neighbour, which is the centre itself
        own = edges.sum(edges.row_normalised((distance == 0).to(value.dtype)), value)
        return (edges.at_neighbour(value) - edges.at_centre(own)).square().mean(1)
    if weighting == "inverse_density":
        density = edges.at_neighbour(_sum((-distance).exp(), edges.neighbour, len(value)))
        return (density / edges.at_centre(edges.maximum(density[:, None])[:, 0])).square()
    return distance


def diffconv(
    edges: Edges, packed: Tensor, directions: Tensor, switches: Switches = WHOLE
) -> Tensor:
    """DiffConv: the part of a `street` layer that looks at neighbours.

    `packed` is (n, H + 16): value, query and key. `directions` is (3, H). Returns (n, 3 H): the
    Laplacian difference, the position encoding, and the value itself.
    """
    value, query, key = packed.split([directions.shape[1], KEY_WIDTH, KEY_WIDTH], dim=1)
    # Eq. 9, with coordinates taken from the centre so that no absolute position enters.
    keys = edges.at_neighbour(key) + functional.pad(edges.offsets, (0, KEY_WIDTH - 3))
    score = (edges.at_centre(query) * keys).sum(1)
    score = score * (1 + (score / SCORE_BOUND) ** 2).rsqrt()
    difference = value - _mean(edges, score, value, switches, KEY_WIDTH)  # Eq. 3
    position = edges.maximum(torch.addmm(edges.at_neighbour(value), edges.offsets, directions))
    return torch.cat([difference, position - value, value], dim=1)  # Eq. 12


class EdgeOperators:
    """The operators over any graph, which every scene in PyTorch has."""

    def attend(
        self, edges: Edges, query: Tensor, key: Tensor, value: Tensor, switches: Switches
    ) -> Tensor:
        score = (edges.at_centre(query) * edges.at_neighbour(key)).sum(1)  # Eq. 9
        return _mean(edges, score, value, switches, key.shape[1])

    def edge_mean(self, edges: Edges, value: Tensor) -> Tensor:
        return edges.sum(edges.weights.contiguous(), value)

    def edge_max(self, edges: Edges, value: Tensor, limit: int) -> Tensor:
        place = torch.arange(len(edges.centre), device=value.device) - edges.at_centre(edges.starts)
        if edges.gate is None:
            first = place < limit
            starts = (first.cumsum(0) - 1)[edges.starts]
            return functional.embedding_bag(edges.neighbour[first], value, starts, mode="max")
        others = edges.at_neighbour(value)
        pull = (edges.gate[:, None] - 1) * (
            others - edges.at_centre(value)
        )  # zero, with a gradient
        return edges.maximum((others + pull).masked_fill(place[:, None] >= limit, -torch.inf))

    def edge_mlp(
        self, edges: Edges, first: Tensor, second: Tensor, value: Tensor | None = None
    ) -> Tensor:
        hidden = torch.addmm(first[3], edges.offsets, first[:3])
        if value is not None:
            hidden = hidden + edges.at_neighbour(value)
        return edges.maximum(hidden.relu() @ second)
