"""What an analysis was made from, so that a rerun repeats no work and replaces no other analysis."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from ..bids.files import digest, read_json, write_json
from ..bids.model_store import read_manifest
from ..connectome.cohort import Cohort
from ..errors import BrainnetError, WrongUsage
from ..settings import Options
from .training import recipe_of

Record = dict[str, Any]
RECORD = "analysis.json"
DESIGN_OPTIONS = ("preset", "folds", "repeats", "seed", "permutations", "harmonize", "tune", "no_brain_age")


def describe_analysis(cohort: Cohort, exclusions: pd.DataFrame, options: Options) -> Record:
    first, traits = cohort.scans[0], cohort.traits
    settings = {key: getattr(options, key) for key in DESIGN_OPTIONS} | {
        "participants": sorted({label.removeprefix("sub-") for label in options.participant_label}),
        "sessions": sorted({label.removeprefix("ses-") for label in options.session_label}),
        "filters": options.bids_filter_file and read_json(options.bids_filter_file),
        "models": options.networks,
        "model_settings": asdict(recipe_of(options).settings),
        "atlas": cohort.atlas.name,
        "task": first.task,
        "denoising": first.denoising and asdict(first.denoising),
        "min_seconds": options.min_seconds,
        "target": cohort.target.name,
        "target_type": cohort.target.kind,
        "control": cohort.target.control,
        "covariates": [covariate.name for covariate in cohort.columns.covariates],
        "columns": [cohort.columns.age, cohort.columns.site, options.family_column],
    }
    tables = [table.to_numpy().tolist() for table in (cohort.ids, exclusions)]
    arrays = [cohort.observed, cohort.family, cohort.given_folds, traits.age, traits.site, traits.covariates]
    arrays += [scan.series for scan in cohort.scans]
    details = [(scan.repetition_times, scan.mean_fd) for scan in cohort.scans]
    inputs = digest(__version__, cohort.atlas.regions.to_json(), *tables, *arrays, details)
    return {"Settings": settings, "InputDigest": inputs}


def _read(folder: Path) -> Record:
    return read_json(folder / RECORD) if (folder / RECORD).is_file() else {}


def refuse_other_settings(folder: Path, record: Record) -> None:
    before = _read(folder).get("Settings") or record["Settings"]
    if changed := [key for key, value in record["Settings"].items() if digest(value) != digest(before.get(key))]:
        raise WrongUsage(
            f"{folder} holds an analysis with other settings ({', '.join(changed)}). "
            "Choose another --analysis-name, or replace it with --force."
        )


@contextmanager
def recording(folder: Path, record: Record) -> Iterator[None]:
    """The analysis counts as unfinished while its files are written."""
    write_json(folder / RECORD, record | {"InputDigest": None})
    yield
    write_json(folder / RECORD, record | {"Files": sorted(path.name for path in folder.glob("[!.]*.tsv"))})


def is_finished(folder: Path, record: Record) -> bool:
    before = _read(folder)
    if before.get("InputDigest") != record["InputDigest"]:
        return False
    try:
        manifest = read_manifest(folder)
        manifest.check_weights()
        manifest.study_folds()
    except BrainnetError:
        return False
    return all((folder / name).is_file() for name in before["Files"])
