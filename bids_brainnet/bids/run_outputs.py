"""The files written for one run and atlas. The series' sidecar comes last, and marks them as finished."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..connectome.atlas import Atlas
from ..connectome.connectivity import MEASURES
from . import names
from .files import read_json, remove, write_json
from .run import Run
from .tables import write_matrix, write_series, write_table

EXCLUSION_COLUMNS = ["participant_id", "file", "reason"]
ABOUT_MEASURE = {
    "pearson": "Pearson's r between region series over the kept volumes, unshrunk.",
    "partial": "Partial correlation, from the Ledoit-Wolf covariance of the kept volumes.",
}


@dataclass(frozen=True, eq=False)
class RunOutputs:
    run: Run
    atlas: Atlas
    output_dir: Path

    def path(self, ending: str, **entities: str) -> Path:
        return names.func_file(self.output_dir, self.run.source, ending, atlas=self.atlas.name, **entities)

    @property
    def series(self) -> Run:
        return Run(self.path("timeseries.tsv", stat="mean"), self.output_dir)

    @property
    def coverage(self) -> Path:
        return self.path("bold.tsv", stat="coverage")

    @property
    def figure_prefix(self) -> Path:
        return names.figure_prefix(self.output_dir, self.run.source | {"atlas": self.atlas.name})

    def matrix(self, measure: str) -> Path:
        return self.path("relmat.tsv", stat=f"{measure}correlation")

    def sidecar(self) -> dict[str, Any]:
        """Empty unless the run was finished."""
        path = names.sidecar_of(self.series.path)
        return read_json(path) if path.is_file() else {}

    def has(self, measures: Sequence[str]) -> bool:
        return all(path.is_file() for path in (self.series.path, self.coverage, *map(self.matrix, measures)))

    def clear(self) -> None:
        remove(self.series.path, self.coverage, *map(self.matrix, MEASURES))
        remove(*self.figure_prefix.parent.glob(f"{self.figure_prefix.name}_*"))

    def write(self, series: np.ndarray, coverage: np.ndarray, measures: Sequence[str], sidecar: dict[str, Any]) -> None:
        self.clear()
        source = {"Sources": [f"bids::{self.series.relative}"]}
        for measure in measures:
            matrix = MEASURES[measure](series.astype(float))
            write_matrix(
                self.matrix(measure), matrix, self.atlas.names, {"Description": ABOUT_MEASURE[measure]} | source
            )
        about = {"Description": "The share of each region's voxels that are in view, in the mask, finite and varying."}
        write_table(self.coverage, pd.DataFrame({"Node": self.atlas.names, "coverage": coverage}), about | source)
        write_series(self.series.path, series, self.atlas.names)
        write_json(names.sidecar_of(self.series.path), sidecar)

    def record_exclusion(self, reason: str) -> None:
        """An empty reason takes an earlier record back."""
        path = self.path("exclusions.tsv")
        if not reason:
            return remove(path)
        table = pd.DataFrame([(self.run.participant, self.run.relative, reason)], columns=EXCLUSION_COLUMNS)
        return write_table(path, table, {"Description": "Why this run is not used."})
