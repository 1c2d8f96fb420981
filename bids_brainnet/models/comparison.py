"""The papers' comparison models, from torch-geometric's layers: Pearson rows as node features, and a mean readout."""

from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv, MixHopConv, PNAConv

from .module import Module, Separately
from .network import Network

NEIGHBOURS = 10


class Convolutions(nn.Module):
    def __init__(self, model: "Comparison", regions: int) -> None:
        super().__init__()
        self.complete, self.dropout, hidden = model.complete, model.options.dropout, model.options.hidden
        self.embed = nn.Linear(regions, hidden)
        self.layers = nn.ModuleList(model.layer(hidden) for _ in range(model.options.layers))
        self.merges = nn.ModuleList(nn.Linear(hidden * model.widening, hidden) for _ in self.layers)
        self.output = nn.Linear(hidden, len(model.target.code))

    def forward(self, static: Tensor) -> Tensor:
        weights = static.abs() * (1 - torch.eye(static.shape[-1], device=static.device))
        if not self.complete:
            nearest = weights >= weights.topk(min(NEIGHBOURS, len(static[0]) - 1)).values[..., -1:]
            weights = weights * (nearest | nearest.mT)
        scan, source, target = weights.nonzero().T
        edges, strengths = torch.stack([source, target]) + scan * static.shape[-1], weights[scan, source, target]
        nodes = self.embed(static).flatten(0, 1)
        for layer, merge in zip(self.layers, self.merges, strict=True):
            attributes = strengths if isinstance(layer, GCNConv | MixHopConv) else strengths[:, None]
            nodes = functional.dropout(merge(layer(nodes, edges, attributes).relu()), self.dropout, self.training)
        outputs: Tensor = self.output(nodes.unflatten(0, static.shape[:2]).mean(dim=1))
        return outputs


class Comparison(Network):
    complete = False  # else each region keeps its strongest neighbours
    widening = 1  # a layer's outputs for each input

    @abstractmethod
    def layer(self, width: int) -> nn.Module: ...

    def build(self, members: int, regions: int, volumes: int) -> Module:
        return Separately(Convolutions(self, regions) for _ in range(members))


class KnnGcn(Comparison):
    def layer(self, width: int) -> nn.Module:
        return GCNConv(width, width)


class Gcn(KnnGcn):
    complete = True


class Gat(Comparison):
    widening = 2

    def layer(self, width: int) -> nn.Module:
        return GATConv(width, width, heads=2, edge_dim=1)


class MixHop(Comparison):
    widening = 3

    def layer(self, width: int) -> nn.Module:
        return MixHopConv(width, width, powers=[0, 1, 2])


class Pna(Comparison):
    def layer(self, width: int) -> nn.Module:
        typical_degrees = torch.bincount(torch.tensor([NEIGHBOURS]))
        scalers = ["identity", "amplification", "attenuation"]
        return PNAConv(width, width, ["mean", "min", "max", "std"], scalers, typical_degrees, edge_dim=1)
