"""What the scores of one target mean, in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .comparisons import ALL_SITES
from .crossval import WITH_COVARIATES

LABELS = {"auc": "AUC", "r": "r"}
VERBS = {"better": "beats", "worse": "is worse than"}


class Verdicts:
    """Does the headline model beat chance, the covariates and `linear`?"""

    def __init__(self, metrics: pd.DataFrame, comparisons: pd.DataFrame, target: str, headline: str) -> None:
        self.target, self.headline = target, headline
        self.versus = comparisons[comparisons["target"] == target].set_index(["model", "against"])
        metric = self.versus["metric"].iloc[0]
        self.scores = metrics[(metrics["target"] == target) & (metrics["metric"] == metric)].set_index("model")
        self.label = LABELS[metric]
        self.beats_chance = self.versus.loc[(headline, "chance"), "verdict"] == "better"

    def sentences(self, sites: pd.DataFrame, permutations: pd.DataFrame | None) -> Iterator[str]:
        if np.isnan(self.scores.loc[self.headline, "value"]):
            yield (
                f"{self.target} varies within no fold, so there is no {self.label}, "
                "and nothing shows that a model beats chance."
            )
            return
        yield self._against_chance()
        if permutations is not None:
            row = permutations.set_index("model").loc[self.headline]
            yield f"Against {row['permutations']:.0f} refits on labels shuffled within site, p = {row['p_value']:.3f}."
        yield self._against_covariates()
        if len(sites):
            within = sites.set_index(["model", "site"]).loc[(self.headline, ALL_SITES)]
            if np.isfinite(within["value"]):
                yield f"Among people of the same site, its {self.label} is {_span(within)}."
        for (name, other), row in self.versus.iterrows():
            if other == "linear":
                verb = VERBS.get(row["verdict"], "cannot be told apart from")
                yield f"{name} {verb} linear ({self.label} difference {_span(row, 'difference', '+')})."

    def _against_chance(self) -> str:
        claim = f"{self.target} better than chance ({self.label} {_span(self.scores.loc[self.headline])})."
        if self.beats_chance:
            return f"{self.headline} predicts {claim}"
        return f"{self.headline} does not predict {claim} Treat its predictions, trees and masks as noise."

    def _against_covariates(self) -> str:
        """A model is joined with the covariates only where it has inner held-out scores."""
        candidates = (WITH_COVARIATES + self.headline, WITH_COVARIATES + "linear", self.headline)
        joined = next(name for name in candidates if (name, "covariates") in self.versus.index)
        row, name = self.versus.loc[(joined, "covariates")], joined.removeprefix(WITH_COVARIATES)
        alone = "which are at chance"
        if self.versus.loc[("covariates", "chance"), "difference"] > 0:
            alone = f"{self.label} {self.scores.loc['covariates', 'value']:.2f} alone"
        covariates = f"the covariates ({alone}; change {_span(row, 'difference', '+')})."
        if row["verdict"] == "better":
            return f"{name} adds to {covariates}"
        warning = " What it predicts may be a confound." if self.beats_chance else ""
        return f"{name} adds nothing to {covariates}{warning}"


def at_chance(comparisons: pd.DataFrame, target: str) -> tuple[str, ...]:
    against_chance = comparisons[(comparisons["target"] == target) & (comparisons["against"] == "chance")]
    return tuple(against_chance.loc[against_chance["verdict"] != "better", "model"])


def _span(row: pd.Series, value: str = "value", sign: str = "") -> str:
    """With two decimals, or as many as show that the interval misses zero."""
    low, high = row["ci_low"], row["ci_high"]
    margin = min(abs(low), abs(high)) if low * high > 0 else 1
    style = f"{sign}z.{next((digits for digits in range(2, 6) if round(margin, digits)), 6)}f"
    return f"{row[value]:{style}}, 95% interval {low:{style}} to {high:{style}}"
