"""A participant's results, then the quality of each of their runs."""

from functools import partial
from pathlib import Path

from ...bids import names
from ...bids.files import read_json
from ...bids.model_store import Manifest
from ...connectome.atlas import Atlas
from ..figures.labels import short
from ..figures.style import Networks
from ..methods import Methods, describe, study_settings
from ..page import Page
from ..runs import figure_path
from .explanations import Explained, add_tree
from .prediction import add_prediction
from .quality import SavedRun, add_overview, add_quality, title_of


def add_person(page: Page, folder: Path, atlases: list[Atlas], manifests: list[Manifest]) -> Methods:
    """Returns the methods of what was shown."""
    by_name = {atlas.name: atlas for atlas in atlases}
    found = {path: names.parse(path.name)["atlas"] for path in sorted(folder.rglob("sub-*_stat-mean_timeseries.json"))}
    runs = [SavedRun(path, read_json(path), by_name[name]) for path, name in found.items() if name in by_name]
    add_overview(page, folder, runs)
    if others := sorted(set(found.values()) - set(by_name)):
        page.text(f"There are also series of {', '.join(others)}. To show them, name them with --atlas.")

    applied: list[Manifest] = []
    for run in {names.stem(run.scan): run for run in runs}.values():
        applied += _add_scan(page, folder.parent, run.scan, run.atlas, manifests)
    for run in runs:
        add_quality(page, folder.parent, run)
    series = {run.atlas.name: (run.atlas, run.denoising) for run in runs}
    return describe(list(series.values()), [(one, study_settings(one)) for one in dict.fromkeys(applied)])


def _add_scan(
    page: Page, output_dir: Path, scan: names.Entities, atlas: Atlas, manifests: list[Manifest]
) -> list[Manifest]:
    """The results of one session, task and atlas. Returns the models that have some."""

    def explained(analysis: str, at_chance: tuple[str, ...] = ()) -> Explained:
        entities = scan | {"desc": names.label(analysis)}
        return Explained(
            short(names.stem(names.without(scan, "atlas")), 44),
            partial(names.func_file, output_dir, entities),
            partial(figure_path, names.figure_prefix(output_dir, entities)),
            Networks(atlas),
            at_chance,
        )

    applied = []
    has_tree = False
    for manifest in manifests:
        one = explained(manifest.name, manifest.training.at_chance)
        sidecar = one.table_path("predictions.json")
        if sidecar.is_file() and read_json(sidecar).get("ModelId") == manifest.id:
            page.section(f"Prediction of {manifest.target.name}: {title_of(scan)}")
            add_prediction(page, one, manifest)
            applied.append(manifest)
            has_tree |= one.has_tree
    plain = explained(names.PLAIN_TREE)
    if plain.has_tree and not has_tree:
        page.section(f"Brain tree: {title_of(scan)}")
        add_tree(page, plain, "absolute Pearson correlations, which needs no model")
    return applied
