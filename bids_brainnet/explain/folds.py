"""All that is explained in one fold. Scans go a few at a time, since their gradients are as large as their graphs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..connectome.atlas import Atlas
from ..connectome.graphs import Graphs
from ..evaluation.crossval import Fold
from ..models.base import State
from ..models.predictor import Predictor
from .analyses import network_means, spectral_decay
from .checks import deletion_predictions
from .classes import ClassSums
from .importance import explain_scans

PEOPLE_RANKING_EDGES = 256  # of a training fold, for the deletion check
PAIRS_AT_ONCE = 2**21  # of regions
SCANS_FOR_DECAY = 2  # of each class


@dataclass(frozen=True, eq=False)
class FoldExplanations:
    trained: ClassSums
    untrained: ClassSums
    deletions: State
    rebuilt: State  # NeuroTree's connectivity for each test scan, by pair of networks
    decay: pd.DataFrame | None


def explain_fold(
    fold: Fold, predictor: Predictor, graphs: Graphs[np.ndarray], codes: np.ndarray, atlas: Atlas
) -> FoldExplanations:
    """`codes` are the classes of all scans."""

    def in_parts(rows: np.ndarray) -> Iterator[tuple[np.ndarray, Graphs[np.ndarray]]]:
        count = min(len(rows), math.ceil(len(rows) * graphs.static[0].size / PAIRS_AT_ONCE))
        return ((part, predictor.prepare(graphs, fold.problem.traits, part)) for part in np.array_split(rows, count))

    def sampled_sums(models: Predictor, rows: np.ndarray, inspect: bool) -> ClassSums:
        return ClassSums.pool(ClassSums.sampled(models, scans, codes[part], inspect) for part, scans in in_parts(rows))

    rankers = np.random.default_rng(predictor.seed).permutation(fold.train)[:PEOPLE_RANKING_EDGES]
    ranking = sampled_sums(predictor, rankers, inspect=False)
    trained, deletions, rebuilt = None, [], []
    for rows, scans in in_parts(fold.test):
        evidence, inner = explain_scans(predictor, scans, graphs.profile[rows])
        if "rebuilt" in inner:
            rebuilt.append({"rebuilt": network_means(inner.pop("rebuilt"), atlas)})
        sums = ClassSums.of(evidence, inner, codes[rows], predictor.target)
        trained = trained + sums if trained else sums
        deletions.append(deletion_predictions(predictor, ranking, scans))
    assert trained
    untrained = sampled_sums(predictor.untrained(), fold.test, inspect=True)
    return FoldExplanations(
        trained, untrained, _join(deletions), _join(rebuilt), _decay(fold, predictor, graphs, codes)
    )


def _decay(fold: Fold, predictor: Predictor, graphs: Graphs[np.ndarray], codes: np.ndarray) -> pd.DataFrame | None:
    if "neurotree" not in predictor.models or fold.repeat:
        return None
    test = fold.test
    rows = np.concatenate([test[codes[test] == code][:SCANS_FOR_DECAY] for code in np.unique(codes[test])])
    classes = np.array(predictor.target.classes)[codes[rows]]
    return spectral_decay(predictor.models["neurotree"], predictor.prepare(graphs, fold.problem.traits, rows), classes)


def _join(parts: list[State]) -> State:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}
