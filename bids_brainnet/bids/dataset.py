"""The files at the root of the output. Every job writes the same content, so jobs may run side by side."""

from collections.abc import Iterable
from pathlib import Path

from .. import __version__
from ..connectome.atlas import Atlas
from ..errors import WrongUsage
from .files import read_json, write_json, write_text
from .tables import write_table

NAME = "bids_brainnet"
# Only what BIDS does not define yet: connectivity derivatives, predictions, and reports.
IGNORED = (
    *("/group", "figures", "/*.html", "*_timeseries.*", "*_relmat.*", "*_stat-coverage_bold.*"),
    *("*_predictions.*", "*_brainage.*", "*_tree.*", "*_nodes.*", "*_edges.*", "*_networks.*", "*_exclusions.*"),
    *("*_statmap.*", "*_importance.node", "*_importance.edge"),
)


def is_ours(folder: Path) -> bool:
    description = folder / "dataset_description.json"
    return description.is_file() and NAME in str(read_json(description).get("GeneratedBy"))


def check_output(output_dir: Path, root: Path) -> None:
    occupied = (output_dir / "dataset_description.json").exists() or output_dir.resolve() == root.resolve()
    if occupied and not is_ours(output_dir):
        raise WrongUsage(f"{output_dir} holds another dataset. Give OUTPUT_DIR a folder of its own.")


def describe(output_dir: Path, atlases: Iterable[Atlas]) -> None:
    description = {
        "Name": f"{NAME} connectomes and predictions",
        "BIDSVersion": "1.11.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": NAME, "Version": __version__}],
    }
    write_json(output_dir / "dataset_description.json", description)
    write_text(output_dir / ".bidsignore", "\n".join([*IGNORED, ""]))
    for atlas in atlases:
        # Not at the root: there the validator calls it an orphan, since it skips the files that name the atlas.
        folder = output_dir / "sourcedata" / "atlases" / f"atlas-{atlas.name}"
        about = {key: atlas.about[key] for key in ("Description", "License") if key in atlas.about}
        write_json(folder / f"atlas-{atlas.name}_description.json", {"Name": atlas.name, "License": "n/a"} | about)
        if not atlas.is_named:  # a user's own regions, so that these series can be imported with their networks
            path = folder / f"atlas-{atlas.name}_dseg.tsv"
            write_table(path, atlas.regions, {"Description": "The regions of this atlas, in the order of the series."})
