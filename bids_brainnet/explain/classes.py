"""Explanations of classes, from held-out people only."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..connectome.graphs import Graphs
from ..connectome.target import Target
from ..evaluation.metrics import ratio
from ..models.base import State
from ..models.predictor import Predictor
from .importance import Explanation, attribute


@dataclass(frozen=True, eq=False)
class ClassSums:
    """Sums over some scans, by their true class. Folds are pooled by adding them."""

    counts: np.ndarray  # (classes,)
    evidence: State  # for each model, (classes, outputs, regions, regions)
    inner: State  # (classes, 2, ...): the sums, and how many scans each has

    @classmethod
    def of(cls, evidence: State, inner: State, codes: np.ndarray, target: Target) -> "ClassSums":
        members = [codes == code for code in range(len(target.classes))]
        return cls(
            np.sum(members, axis=1),
            {name: np.stack([values[:, rows].sum(axis=1) for rows in members]) for name, values in evidence.items()},
            {name: np.stack([_sum_and_count(values[rows]) for rows in members]) for name, values in inner.items()},
        )

    @classmethod
    def pool(cls, parts: Sequence["ClassSums"]) -> "ClassSums":
        def total(states: list[State]) -> State:
            return {name: np.sum([state[name] for state in states], axis=0) for name in states[0]}

        counts = np.sum([part.counts for part in parts], axis=0)
        return cls(counts, total([part.evidence for part in parts]), total([part.inner for part in parts]))

    def can_explain(self, target: Target, index: int) -> bool:
        return bool(self.counts[index] and self.counts[target.references(index)].sum())

    def explain(self, target: Target, index: int) -> Explanation:
        """Importance is the mean evidence for the class in its members, less that in its references."""
        others = target.references(index)

        def contrast(sums: np.ndarray) -> np.ndarray:
            members = ratio(sums[index], self.counts[index])
            references = ratio(sums[others].sum(axis=0), self.counts[others].sum())
            return np.tensordot(target.contrast(index), members - references, 1)

        return Explanation(
            {name: contrast(sums) for name, sums in self.evidence.items()},
            {name: ratio(*sums[index]) for name, sums in self.inner.items()},
        )


def _sum_and_count(values: np.ndarray) -> np.ndarray:
    return np.stack([np.nansum(values, axis=0), np.isfinite(values).sum(axis=0)])


def untrained_sums(predictor: Predictor, prepared: Graphs[np.ndarray], codes: np.ndarray) -> ClassSums:
    """What models with random weights make of the same scans."""
    twin = predictor.untrained()
    evidence = {name: attribute(twin, name, prepared, sampled=True)[0] for name in twin.models}
    inner: State = {}
    for model in twin.models.values():
        inner |= model.inspect(prepared, sampled=True)
    return ClassSums.of(evidence, inner, codes, predictor.target)
