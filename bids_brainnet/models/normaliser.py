"""What a training fold teaches about its inputs: how to fill gaps, remove site effects and standardise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..connectome.cohort import Traits
from ..connectome.graphs import Graphs
from .base import State
from .combat import fit_combat

STANDARDISED = ("profile", "segment_profiles", "age", "covariates")
MIN_KNOWN = 10  # an input that fewer people have is ignored: its spread is too uncertain to divide by
MIN_SITE_SIZE = 3  # smaller sites, like unseen ones, are left as they are


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Filling a profile's missing rows with the training mean keeps its exponential positive definite."""

    statistics: State
    sites: tuple[str, ...] = ()  # those that ComBat adjusts

    @classmethod
    def fit(cls, graphs: Graphs[np.ndarray], traits: Traits, rows: np.ndarray, harmonize: bool) -> Self:
        names, counts = np.unique(traits.site[rows], return_counts=True)
        large = names[(counts >= MIN_SITE_SIZE) & (names != "")].tolist()
        normaliser = cls({}, tuple(large) if harmonize and len(large) > 1 else ())
        site = normaliser._site_codes(traits.site[rows])
        for name, field in _inputs(graphs, traits).items():
            values = field[rows]
            missing = np.isnan(values)
            count = len(values) - missing.sum(axis=0)
            values[missing] = 0
            mean = (values.sum(axis=0, dtype=float) / np.maximum(count, 1)).astype(np.float32)
            values -= mean
            values[missing] = 0
            normaliser.statistics[f"{name}.mean"] = np.atleast_1d(mean)
            if normaliser.sites and name in graphs.edges():
                effects = fit_combat(values.reshape(len(values), -1)[site >= 0], site[site >= 0])
                for key, effect in zip(("shift", "gain"), effects, strict=True):
                    normaliser.statistics[f"{name}.{key}"] = effect.reshape(-1, *values.shape[1:])
                normaliser._harmonize(name, values, site)
            if name in STANDARDISED:
                spread = np.atleast_1d(np.sqrt(np.einsum("i...,i...->...", values, values) / np.maximum(count, 1)))
                usable = (spread > 1e-6) & (count >= min(MIN_KNOWN, len(rows) / 2))
                scale = np.divide(1, spread, out=np.zeros_like(spread), where=usable)
                normaliser.statistics[f"{name}.scale"] = scale.astype(np.float32)
        return normaliser

    def __call__(self, graphs: Graphs[np.ndarray], traits: Traits, rows: np.ndarray) -> Graphs[np.ndarray]:
        site = self._site_codes(traits.site[rows])
        prepared = replace(graphs, **_inputs(graphs, traits))[rows]  # a copy, changed in place from here
        np.nan_to_num(prepared.samples, copy=False)
        for name in _inputs(graphs, traits):
            values = getattr(prepared, name)
            values -= self.statistics[f"{name}.mean"]
            self._harmonize(name, values, site)
            values[np.isnan(values)] = 0
            if name in STANDARDISED:
                values *= self.statistics[f"{name}.scale"]
            else:
                values += self.statistics[f"{name}.mean"]
        return prepared

    def baseline(self, name: str) -> np.ndarray:
        """The training mean of an edge field, as the models see it."""
        mean = self.statistics[f"{name}.mean"]
        return np.zeros_like(mean) if name in STANDARDISED else mean

    def _site_codes(self, site: np.ndarray) -> np.ndarray:
        return np.array([self.sites.index(name) if name in self.sites else -1 for name in site], int)

    def _harmonize(self, name: str, values: np.ndarray, site: np.ndarray) -> None:
        for code, shift in enumerate(self.statistics.get(f"{name}.shift", ())):
            values[site == code] = values[site == code] * self.statistics[f"{name}.gain"][code] + shift


def _inputs(graphs: Graphs[np.ndarray], traits: Traits) -> State:
    return graphs.edges() | {"age": traits.age.astype(np.float32), "covariates": traits.covariates.astype(np.float32)}
