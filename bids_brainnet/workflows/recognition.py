"""Recognising the people that a model was trained on, so that only the folds that held them out score them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import pandas as pd

from ..bids.model_store import Manifest, read_manifest, saved_models
from ..connectome.cohort import Scan
from ..console import log
from ..errors import BrainnetError

HeldOut = Mapping[int, int]  # for each repeat, the fold that held a training person out; empty for a new person


class TrainingPeople:
    """They are known by name in the model's own output folder, and elsewhere by their series."""

    def __init__(self, folds: pd.DataFrame | None, same_study: bool) -> None:
        self.known: dict[str, dict[int, int]] = defaultdict(dict)
        for row in () if folds is None else folds.itertuples():
            for series_hash in row.series_hash.split("+"):
                self.known[series_hash][row.repeat] = row.fold_index
            if same_study:
                self.known[row.participant_id][row.repeat] = row.fold_index

    @classmethod
    def of(cls, model: Manifest, output_dir: Path) -> Self:
        """A copy or a mount of a model that was trained into this output folder is still this study's."""
        for folder in saved_models(output_dir):
            with suppress(BrainnetError):
                own = read_manifest(folder)
                if own.id == model.id and (folds := own.study_folds()) is not None:
                    return cls(folds, same_study=True)
        if (folds := model.study_folds()) is None:
            log.info("%s has no folds.tsv beside it, so everyone counts as new to it.", model.folder)
        return cls(folds, same_study=False)

    def held_out(self, scans: Sequence[Scan]) -> list[HeldOut]:
        """One recognised scan vouches for all of that participant's."""
        found = {
            scan.participant: self.known[key]
            for scan in scans
            for key in (scan.participant, *scan.hashes)
            if key in self.known
        }
        return [found.get(scan.participant, {}) for scan in scans]
